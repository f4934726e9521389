# @package _global_
# Each job of the sweep gets this allocation, with one task for each GPU. hydra.launcher has SLURM's other options.
defaults:
  - override /hydra/launcher: submitit_slurm

cluster:
  nodes: 1
  gpus: 1 # on each node; 0 trains on CPUs, with one task on each node
  cpus: 4 # for each task
  memory_gb: null # on each node; null is the cluster's default
  minutes: 240 # the time limit, after which the job is requeued
  partition: null
  account: null

trainer:
  accelerator: ${if:${cluster.gpus},gpu,cpu}
  devices: ${if:${cluster.gpus},${cluster.gpus},1}
  num_nodes: ${cluster.nodes}

hydra:
  mode: MULTIRUN
  launcher:
    name: watermark_lab
    nodes: ${cluster.nodes}
    tasks_per_node: ${if:${cluster.gpus},${cluster.gpus},1}
    gpus_per_node: ${if:${cluster.gpus},${cluster.gpus},null}
    cpus_per_task: ${cluster.cpus}
    mem_gb: ${cluster.memory_gb}
    timeout_min: ${cluster.minutes}
    partition: ${cluster.partition}
    account: ${cluster.account}
