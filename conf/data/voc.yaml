# PASCAL VOC2012 as backgrounds, as in the paper.
defaults: [folder, _self_]
download: true # 2 GB, unless data.root already holds VOCdevkit/VOC2012
photos:
  _target_: watermark_lab.marks.photos.voc_photos
  download: ${data.download}
