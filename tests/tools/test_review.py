from pathlib import Path

import pytest
import torch
from PIL import Image
from skimage import data

from watermark_lab import detect, remove, stamp
from watermark_lab.nn.weights import build_network, read_weights, save_weights

UNET = {"family": "unet", "width": 2, "skips": True, "residual": True}


@pytest.fixture
def marked(tmp_path):
    Image.fromarray(stamp(data.chelsea(), text="© Ada Lovel", size=0.5, opacity=0.5).pixels).save(tmp_path / "a.png")
    return tmp_path / "a.png"


def test_a_mark_that_came_off_needs_no_review(tool, marked):
    (row,) = tool("remove a.png --out out --json").rows
    assert (row["changed"], row["review"], row["reason"]) == (True, False, None)


@pytest.mark.parametrize(("shift", "reason"), [(0, "nothing was found to remove"), (0.01, "a mark is still seen")])
def test_a_mark_that_is_still_there_is_not_counted_as_removed(tool, marked, shift, reason):
    network = build_network("removal", UNET)
    network.last.bias.data.fill_(shift)
    save_weights(Path("idle.safetensors"), "removal", UNET, network.state_dict())
    done = tool("remove a.png --out out --weights idle.safetensors")
    assert done.stdout == f"a.png: review: {reason}\n" and "removed" not in done.stderr
    (row,) = tool("remove a.png --out again --weights idle.safetensors --json").rows
    assert (row["watermarked"], row["changed"], row["review"], row["reason"]) == (True, bool(shift), True, reason)


def test_a_flagged_picture_is_left_as_it_is_below_the_threshold_for_removal(tool, marked):
    spec, state = read_weights("detection")
    spec = {**spec, "global_context": True}
    state = build_network("detection", spec).state_dict() | state | {"removal_threshold": torch.tensor(1.1)}
    save_weights(Path("strict.safetensors"), "detection", spec, state)
    assert detect(marked, weights="strict.safetensors").watermarked
    (row,) = tool("remove a.png --out out --detector-weights strict.safetensors --json").rows
    assert (row["watermarked"], row["changed"], row["review"]) == (True, False, True) and "doubtful" in row["reason"]
    assert Path("out/a.png").read_bytes() == marked.read_bytes()


def test_a_mark_outside_the_mask_was_meant_to_stay():
    both = stamp(data.chelsea(), text="© Ada Lovel", size=0.4, opacity=0.5, place="bottom-right").pixels
    mask = (both[..., 0] * 0).astype(bool)
    mask[20:45, 90:200] = True
    both[mask] = (20, 60, 200)  # A block is filled whole, so no ghost of it can be the reason for a review.
    result = remove(both, mask=mask)
    assert result.changed and not result.review and detect(result.pixels).watermarked
