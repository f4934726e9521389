# The shipped remover: a last look at the ghost corrects coverage, opacity and colour at full resolution.
defaults: [guided_matte_net, _self_]
detail: true
