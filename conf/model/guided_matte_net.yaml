# It is also told where the mark's box is.
defaults: [refined_matte_net, _self_]
guided: true
