# To view a job or a whole sweep: tensorboard --logdir FOLDER
_target_: pytorch_lightning.loggers.TensorBoardLogger
name: tensorboard
version: "" # so that a resumed job continues its curves
default_hp_metric: false
