"""The functions behind the `watermark-lab` commands."""
