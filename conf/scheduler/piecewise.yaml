# Straight lines between the points of optim.schedule, stretched over the job's steps or time.
_target_: watermark_lab.training.schedule.PiecewiseLinearLR
points: ${optim.schedule}
