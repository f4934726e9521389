"""Removing a mark that many pictures share, after Dekel et al., "On the Effectiveness of Visible Watermarks" (2017).

`consensus` lines the pictures up, `matte` estimates the mark from them, and `shared_mark` divides it out of each.
"""

from watermark_lab.removal.same_mark.consensus import PREVIEW_SIDE, Preview
from watermark_lab.removal.same_mark.learning import MOST_PICTURES, Hint, NoSharedMarkError, learn_shared_mark
from watermark_lab.removal.same_mark.shared_mark import MOST_LEFTOVER, SharedMark

__all__ = [
    "MOST_LEFTOVER",
    "MOST_PICTURES",
    "PREVIEW_SIDE",
    "Hint",
    "NoSharedMarkError",
    "Preview",
    "SharedMark",
    "learn_shared_mark",
]
