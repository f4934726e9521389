# Photos that installed packages ship, and generated scenes. Needs no download.
defaults:
  - recipe: paper
  - _self_
_target_: watermark_lab.datasets.generated.GeneratedSource
sizes: {val: 64, test: 256}
photos:
  _target_: watermark_lab.datasets.backgrounds.BuiltinPhotos
