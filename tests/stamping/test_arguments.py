import json
from dataclasses import asdict

import numpy as np
import pytest

from watermark_lab import InputError, audit, stamp
from watermark_lab.stamping.style import Style

BLACK = np.zeros((100, 200, 3), np.uint8)
WRONG = {
    "text": [481, b"Ada", ["Ada"]],
    "logo": [481, ["logo.png"]],
    "colour": [0, 255, "", "reddish", "rgb(300, 0, 0)", "#ff000080", (255, 0), (1.0, 0.0, 0.0), (256, 0, 0), b"red"],
    "font": [12, b"a.ttf", "a\0.ttf", ".", "missing.ttf"],
    "opacity": ["0.5", None, True, [0.5], float("nan")],
    "size": ["large", (10, 10)],
    "angle": ["30", 1j],
    "place": [(10, 10), None, np.zeros(2)],
    "tile": ["no", 3, np.ones(2)],
    "harden": ["false", 0.5],
    "seed": ["1", 1.5, None],
}


@pytest.mark.parametrize("tool", [stamp, audit])
@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_argument_is_refused_by_its_name(tool, name):
    for value in WRONG[name]:
        with pytest.raises(InputError, match=name):
            tool(BLACK, **({} if name == "logo" else {"text": "Ada"}) | {name: value})


@pytest.mark.parametrize("colour", [(255, 0, 0), [255, 0, 0, 255], np.uint8([255, 0, 0]), "#f00"])
def test_a_colour_may_be_given_as_numbers(colour):
    assert np.array_equal(stamp(BLACK, text="Ada", colour=colour).pixels, stamp(BLACK, text="Ada", colour="red").pixels)


def test_numpy_scalars_are_numbers():
    style = Style(opacity=np.float32(0.5), angle=np.int64(30), tile=np.True_, seed=np.uint8(3))
    assert json.dumps(asdict(style)) == json.dumps(asdict(Style(opacity=0.5, angle=30, tile=True, seed=3)))
