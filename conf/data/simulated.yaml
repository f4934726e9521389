# @package _global_
data:
  _target_: watermark_lab.retrieval.simulated.Simulated
  root: null # optional: a folder of any photos, used as backdrops and as scenes without bumps
  pitch: [8, 66] # pixels between bumps, which are then about 5 to 40 px wide
  max_tilt: 50 # degrees
  plate_size: 800 # side of the evaluation photos
  sizes: {val: 32, test: 96}

task:
  headline: [tpr, spc, ppv, npv, bit_error, unread]
