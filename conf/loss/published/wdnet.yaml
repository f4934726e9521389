published: wdnet
l1: 0.0
perceptual: false
