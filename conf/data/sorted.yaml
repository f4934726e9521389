# For a detector: a folder of marked pictures and one of other, clean pictures. No boxes are needed.
_target_: watermark_lab.detection.labelled.sorted_pictures
root: ???
marked: marked # folders in root, or in its train/, val/ and test/
clean: clean
teacher: shipped # or a job's folder: the detector whose boxes stand in for the missing ones
sizes: {val: 128, test: null} # null: all
monitor: val/auc # There is no AP without true boxes.
headline: [auc, recall, false_alarms]
