"""The `watermark-lab` command: arguments, progress and printing."""
