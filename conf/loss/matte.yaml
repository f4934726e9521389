# For model=matte_net: PSNR itself, and the coverage, opacity and colour of the mark.
defaults: [l1+perceptual, _self_]
l1: 10.0
perceptual: false # whatever a sweep sets alpha to
log_mse: 0.5
matte: 1.0
