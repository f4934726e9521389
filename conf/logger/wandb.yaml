# Online if you are logged in, else offline. WANDB_MODE overrides both.
name: wandb
project: watermark_lab
entity: null
