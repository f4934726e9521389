family: mark_net
pretrained: true # or the job folder of a matte_net, or `shipped`, to start from that remover's encoder
width: 64
working_side: 512 # larger pictures are shrunk to this
