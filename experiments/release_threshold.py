"""Sets the shipped detector's threshold on the held-out photos as they are; see docs/models.md.

Validation's clean pictures include pages and small photos, which are easier than those that people bring.
"""

import argparse

import numpy as np
import torch

import watermark_lab
from watermark_lab.datasets.backgrounds import folder_photos
from watermark_lab.detection.metrics import Outcome, threshold_for
from watermark_lab.images import upright_size
from watermark_lab.nn.weights import SHIPPED, read_weights, save_weights

LEAST_SIDE = 400
FALSE_ALARMS = 0.02

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", help="the data.root that the detector was trained on")
    splits = folder_photos(parser.parse_args().photos, longest_side=512).paths
    paths = [path for path in splits["val"] + splits["test"] if max(upright_size(path)) >= LEAST_SIDE]
    found = watermark_lab.detect(paths, min_score=0)
    threshold = threshold_for([Outcome(np.zeros((0, 4)), one.boxes, one.scores) for one in found], FALSE_ALARMS)
    spec, state = read_weights("detection")
    save_weights(SHIPPED / "detection.safetensors", "detection", spec, state | {"threshold": torch.tensor(threshold)})
    print(f"threshold {threshold:.3f}, from {len(paths)} photos")
