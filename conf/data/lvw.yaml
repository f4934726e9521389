# LVW, or what `watermark-lab dataset` wrote.
_target_: watermark_lab.datasets.stored.StoredSource
layout: lvw
root: ???
sizes: {val: 128, test: null} # null: all
