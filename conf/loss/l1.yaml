defaults: [l1+perceptual, _self_]
perceptual: false # whatever a sweep sets alpha to
