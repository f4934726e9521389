# The U-Net with every skip cut, the one from input to output too.
defaults: [unet, _self_]
skips: false
residual: false
