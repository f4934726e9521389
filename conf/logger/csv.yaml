# Only the CSV history, which every job writes to its folder.
_target_: pytorch_lightning.loggers.CSVLogger
name: history
