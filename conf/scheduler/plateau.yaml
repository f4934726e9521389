# Lowers the rate when task.monitor stops improving.
_target_: torch.optim.lr_scheduler.ReduceLROnPlateau
mode: ${task.monitor.mode}
factor: 0.3
patience: 2 # validations
