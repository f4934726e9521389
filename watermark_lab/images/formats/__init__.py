"""One writer for each file format. Each keeps as much of the source file as the format allows."""
