# Marked pictures and their clean originals, matched by name. Masks are optional.
_target_: watermark_lab.datasets.folders.folder_pairs
root: ???
marked: marked # folders in root, or in its train/, val/ and test/
clean: clean
masks: mask
longest_side: 640
sizes: {val: 128, test: null} # null: all
