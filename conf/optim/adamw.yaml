# Weight decay is decoupled, so at 0 this is Adam.
method: adamw # or muon
_target_: null # any other optimiser's class, in place of `method`
betas: [0.9, 0.99]
