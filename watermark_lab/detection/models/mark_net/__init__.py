"""The shipped detector: an anchor-free first stage, box voting, and an RoI head."""

from watermark_lab.detection.models.mark_net.model import MarkNet

build = MarkNet
