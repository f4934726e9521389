# @package model
width: 64
residual: false
batch_norm: false
