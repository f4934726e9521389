# The shipped detector. Needs data.root=PHOTOS, data.recipe.fonts=FONTS and data.recipe.logos=LOGOS; see docs/models.md.
# With the photos that it names, add data.difficult=experiments/release_difficult_photos.txt.
defaults:
  - override /task: detection
  - override /model: judged_mark_net
  - override /data: folder
  - override /data/recipe: wild

model:
  pretrained: shipped # the shipped remover's encoder
task:
  # Large enough to show an object of the scene whole. Their sides end at every place within a cell, as pictures' do.
  canvases: [[256, 512], [379, 331], [283, 449], [337, 380], [246, 506], [360, 350], [299, 427], [325, 389], [268, 480], [386, 327], [303, 416]]
  marks_per_photo:
    train: [0.16, 0.06, 0.04, 0.04, 0.1, 0.15, 0.15, 0.15, 0.15]
    test: [0.4, 0.5, 0.1]
  default_steps: 7000
data:
  longest_side: 640 # so that, as in use, most pictures are shrunk after they were marked
  recipe: {restage: 0.6}
  sizes: {val: 600, test: 200}
loader:
  batch_size: 5
optim:
  method: muon
  lr: 5.0e-4
  weight_decay: 0.05
  schedule: [[0, 0.02], [0.02, 1], [0.2, 1], [1, 0.01]]
trainer:
  val_check_interval: 4000
