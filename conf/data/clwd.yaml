# CLWD.
defaults: [lvw, _self_]
layout: clwd
