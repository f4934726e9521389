# @package model
defaults: [paper_unet]
