# The U-Net without the skips between its encoder and decoder. Nothing else differs.
defaults: [unet, _self_]
skips: false
