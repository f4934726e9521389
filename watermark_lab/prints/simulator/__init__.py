"""A fast renderer of embossed surfaces, randomised widely enough to stand in for real photos.

A scene is a height map on a bent sheet. Lengths are in units of the bump pitch.
"""

from watermark_lab.prints.simulator.scenes import Scene, Simulator

__all__ = ["Scene", "Simulator"]
