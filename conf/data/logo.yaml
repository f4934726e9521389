# LOGO-L, LOGO-H or LOGO-Gray.
defaults: [lvw, _self_]
layout: logo
