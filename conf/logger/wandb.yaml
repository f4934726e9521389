# Online if you are logged in, else offline. WANDB_MODE overrides both.
_target_: pytorch_lightning.loggers.WandbLogger
project: watermark_lab
entity: null
name: null # by default, what sets the job apart in its sweep
group: null # by default, one for each sweep
tags: null # such as [ablation,unet]
notes: null
