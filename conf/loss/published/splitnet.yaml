published: splitnet
l1: 0.0
perceptual: false
