defaults: [auto, _self_]
strategy: ddp
devices: auto # every GPU, or two CPU processes
