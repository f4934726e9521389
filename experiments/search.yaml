# @package _global_
# Optuna looks for the α and the learning rate with the best validation score.
defaults:
  - override /task: removal
  - override /hydra/sweeper: optuna

task:
  default_steps: 120
  headline: [val/psnr, psnr, dssim]
data:
  sizes: {test: 64}

hydra:
  mode: MULTIRUN
  sweeper:
    direction: maximize
    n_trials: 8
    # One at a time from a fixed seed, the trials repeat, so a search resumes like any sweep.
    n_jobs: 1
    sampler: {seed: 0, n_startup_trials: 4}
    params:
      loss.alpha: tag(log, interval(1e-8, 1e-4))
      optim.lr: tag(log, interval(1e-4, 3e-2))
