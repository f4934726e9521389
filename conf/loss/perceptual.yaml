defaults: [l1+perceptual, _self_]
l1: 0.0
