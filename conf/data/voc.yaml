# PASCAL VOC2012 as backgrounds, as in Cheng et al.
defaults: [builtin, _self_]
root: ???
longest_side: 512
download: true # 2 GB, unless data.root already holds VOCdevkit/VOC2012
photos:
  _target_: watermark_lab.datasets.backgrounds.voc_photos
  root: ${data.root}
  longest_side: ${data.longest_side}
  download: ${data.download}
