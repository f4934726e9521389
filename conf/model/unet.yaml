family: unet
width: 16 # 64 in the paper
skips: true
residual: true # predict a correction to the input; the paper predicts the picture
batch_norm: true
