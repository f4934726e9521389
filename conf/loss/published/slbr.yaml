published: slbr
l1: 0.0
perceptual: false
