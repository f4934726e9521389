# The paper's decoder with its affine map and with a homography. Needs weights=JOB_FOLDER or weights=shipped.
defaults:
  - override /task: retrieval

train: false
task: {decoder: paper}

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      task.registration: affine,homography
