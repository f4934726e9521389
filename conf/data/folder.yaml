# Any folder of clean photos, searched recursively. A tenth validates and a tenth tests.
defaults: [builtin, _self_]
root: ???
longest_side: 512
difficult: null # a text file that names photos within root, one a line; training draws them four times as often
photos:
  _target_: watermark_lab.datasets.backgrounds.folder_photos
  root: ${data.root}
  longest_side: ${data.longest_side}
  difficult: ${data.difficult}
