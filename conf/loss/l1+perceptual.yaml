# Every loss has these keys, so that a sweep can vary any of them. A weight of 0 leaves its term out.
l1: 1.0
perceptual: true
alpha: 1.0e-6 # weight of the VGG-16 relu2_2 distance, on the 0–255 scale of the original VGG
log_mse: 0.0
matte: ${oc.select:task.matte_weights.${oc.select:model.family,none},0.0}
pretrained: true # false gives VGG random weights
