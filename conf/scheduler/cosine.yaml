# A linear warm-up and half a cosine, stretched over the job's steps or time.
_target_: watermark_lab.training.schedule.CosineLR
warmup: 0.05 # share of the budget
final: 0.01 # share of lr
