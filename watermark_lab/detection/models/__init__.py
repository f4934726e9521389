"""Each network is a `watermark_lab.detection.network.DetectionNetwork`."""
