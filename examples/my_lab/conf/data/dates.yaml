_target_: my_lab.DatedPhotos
count: 200
