# The keys are Lightning's. Add any other with a plus: +trainer.deterministic=warn
accelerator: auto
strategy: auto
devices: 1
num_nodes: 1
precision: auto # bf16 where the hardware has it, fp16 on older GPUs, else fp32
max_steps: null # with none of these three limits, the task's default_steps
max_epochs: null # of loader.steps_per_epoch steps each
max_time: null # DD:HH:MM:SS
val_check_interval: 500
log_every_n_steps: 20
gradient_clip_val: 5.0
accumulate_grad_batches: 1
