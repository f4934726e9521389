# For a detector: pictures with boxes in COCO's JSON format.
_target_: watermark_lab.detection.labelled.boxed_pictures
file_format: coco
root: ???
classes: null # the names or numbers of the classes that are marks; null: all
sizes: {val: 128, test: null} # null: all
