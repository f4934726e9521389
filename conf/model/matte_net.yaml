family: matte_net
width: 32
pretrained: true
