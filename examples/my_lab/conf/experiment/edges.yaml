# @package _global_
defaults:
  - override /model: three_convs
  - override /loss: l1+edges
  - override /data: dates
  - override /callbacks: early_stopping

trainer: {max_steps: 400, val_check_interval: 50}
logger: {tags: [edges]}
hydra:
  sweeper:
    params:
      loss.edges.weight: 0,0.5
