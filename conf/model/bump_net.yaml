family: bump_net
widths: [16, 48, 64, 96] # at strides 2, 4, 8 and 16
depths: [1, 2, 1] # residual blocks at strides 4, 8 and 16
