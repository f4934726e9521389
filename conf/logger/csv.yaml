# Only the CSV history and the figures, which every job writes to its folder.
name: csv
