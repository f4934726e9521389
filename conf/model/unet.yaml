family: unet
width: 16 # Cheng et al. use 64
skips: true
residual: true # predict a correction to the input; Cheng et al. predict the picture
batch_norm: true
