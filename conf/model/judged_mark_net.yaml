defaults: [mark_net, _self_]
judge: true
