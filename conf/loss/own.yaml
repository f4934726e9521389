# The model's own loss where published/ has one, and otherwise Cheng et al.'s.
defaults:
  - l1+perceptual
  - optional published@_here_: ${model}
