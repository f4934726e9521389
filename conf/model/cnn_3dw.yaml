# The sizes are a reconstruction: the first column of the crowd-counting network that Zhang et al. follow.
family: cnn_3dw
widths: [16, 32, 16, 8]
kernels: [9, 7, 7, 7]
