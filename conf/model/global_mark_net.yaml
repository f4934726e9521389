# The shipped detector: both of its stages also see the picture as a whole.
defaults: [judged_mark_net, _self_]
global_context: true
