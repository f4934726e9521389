# Muon for hidden weight matrices and AdamW for the rest, at one learning rate.
defaults: [adamw, _self_]
method: muon
