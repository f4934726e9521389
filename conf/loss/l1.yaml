defaults: [l1+perceptual, _self_]
alpha: 0.0
