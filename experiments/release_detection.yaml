# The shipped detector. Needs data.root=PHOTOS and data.recipe.fonts=FONTS; see docs/models.md.
defaults:
  - override /task: detection
  - override /model: mark_net
  - override /data: folder
  - override /data/recipe: wild

model:
  pretrained: shipped # the shipped remover's encoder
task:
  canvases: [[128, 512], [288, 224]]
  marks_per_photo:
    train: [0.15, 0.1, 0.15, 0.3, 0.3]
    test: [0.4, 0.5, 0.1]
  default_steps: 3600
data:
  sizes: {val: 400, test: 400}
loader:
  batch_size: 6
optim:
  lr: 1.0e-3
  schedule: [[0, 0.02], [0.02, 1], [0.3, 1], [1, 0.01]]
trainer:
  val_check_interval: 1200
