early_stopping:
  _target_: pytorch_lightning.callbacks.EarlyStopping
  monitor: ${task.monitor.metric}
  mode: ${task.monitor.mode}
  patience: 3 # validations
  min_delta: 0.0
