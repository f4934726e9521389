# A second stage sees the ghost that the first matte leaves, and corrects the matte.
defaults: [matte_net, _self_]
refine: true
