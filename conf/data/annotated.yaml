# @package _global_
data:
  _target_: watermark_lab.retrieval.annotated.Annotated
  root: ??? # a folder of photos with LabelMe .json files or a .jsonl file
  val: 0.2 # shares of the objects, never of the photos
  test: 0.2 # 1 with train=false scores a model on all of them
  simulated_share: 0.5 # of the training patches; keeps a fine-tuned model from forgetting
  pitch: [11, 32] # patches are scaled to this many pixels between bumps; null keeps the photos' scale

task:
  headline: [bump_f1, density_mae, unread] # true bits are optional
