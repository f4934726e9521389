import os
import subprocess
import sys
import unicodedata
from pathlib import Path

import cv2
import matplotlib
import numpy as np
import pytest
from fontTools import subset
from fontTools.ttLib import TTFont
from PIL import Image

from watermark_lab import InputError, stamp
from watermark_lab.stamping.lettering import Lettering

FONTS = Path(matplotlib.get_data_path(), "fonts/ttf")
pytestmark = pytest.mark.filterwarnings("error:Glyph")  # how Matplotlib reports a character that it could not draw


def ink(text, font=None):
    """The letters at a size of 100 pixels."""
    return Lettering(text, (255, 255, 255), font)._coverage(100)


def place(part, line):
    """The (x, y) at which the line shows exactly this part."""
    scores = cv2.matchTemplate(*(cv2.blur(image, (3, 3)) for image in (np.pad(line, 8), part)), cv2.TM_CCOEFF_NORMED)
    _, best, _, position = cv2.minMaxLoc(scores)
    assert best > 0.95
    return position


@pytest.mark.parametrize(("text", "foreign"), [("Anna ★ Studio", "★"), ("Anna 사진 Studio", "사진")])
def test_only_the_characters_that_the_owners_font_lacks_come_from_another(text, foreign):
    own = FONTS / "cmr10.ttf"
    parts = ink("Anna", own), ink(foreign), ink("Studio", own)
    lefts = [place(part, ink(text, own))[0] for part in parts]
    assert lefts == sorted(lefts)
    assert parts[0].sum() < 0.6 * ink("Anna").sum()  # it is far lighter than the default font


def test_a_subset_of_a_packaged_font_is_not_confused_with_it(tmp_path):
    font, subsetter = TTFont(FONTS / "DejaVuSans-Bold.ttf"), subset.Subsetter()
    subsetter.populate(text="Z")
    subsetter.subset(font)
    font.save(tmp_path / "한 letter.ttf")
    assert np.array_equal(ink("Z!#", tmp_path / "한 letter.ttf"), ink("Z!#"))


@pytest.mark.parametrize(
    ("text", "from_the_left"),
    [
        ("שלום 写真 עולם 2027", ["2027", "עולם", "写真", "שלום"]),
        ("Anna مرحبا بالعالم 사진", ["Anna", "بالعالم", "مرحبا", "사진"]),
        ("© استوديو Anna ไทย", ["Anna", "ไทย", "استوديو", "©"]),
    ],
)
def test_words_of_mixed_scripts_stand_in_reading_order(text, from_the_left):
    lefts = [place(ink(word), ink(text))[0] for word in from_the_left]
    assert lefts == sorted(lefts)


def test_letters_are_shaped():
    assert cv2.connectedComponents((ink("محمد") > 128).astype(np.uint8))[0] == 2  # one stroke, and the background
    assert ink("क्ष").shape[1] < 0.7 * ink("कष").shape[1]  # a conjunct
    assert ink("👩‍👩‍👧").shape[1] < 1.5 * ink("👩").shape[1]


@pytest.mark.parametrize("word", ["摄影", "攝影", "사진", "かな", "ไทย", "বাংলা", "தமிழ்", "ሰላም", "ہے", "📷❤️", "Việt"])
def test_every_script_has_its_own_letters_however_they_are_composed(word):
    assert not np.array_equal(ink(word), ink(word[0] * len(word)))
    assert np.array_equal(ink(word), ink(unicodedata.normalize("NFD", word)))


def test_a_chinese_character_takes_the_form_of_its_language():
    place(ink("直"), ink("直 摄"))
    with pytest.raises(AssertionError):
        place(ink("直"), ink("直 か"))


def test_lines_are_centred_on_evenly_spaced_baselines():
    lines = ink("xÅx\n\nzgz\nv")
    (_, first), (_, third), (left, fourth) = (place(ink(letter), lines) for letter in "xzv")
    assert (third - first, fourth - third) == pytest.approx((250, 125), abs=1)
    assert left - 8 == pytest.approx((lines.shape[1] - ink("v").shape[1]) / 2, abs=1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("a\x1b[0m", r"U\+001B"), ("caf\udce9", "not UTF-8"), ("\u200b", "blank"), ("写\u0bcd", "U.0BCD")],
)
def test_text_that_cannot_be_set_is_an_error(text, cause):
    with pytest.raises(InputError, match=cause):
        stamp(np.zeros((50, 50, 3), np.uint8), text=text)


def test_the_command_needs_no_system_font(tmp_path):
    text = "© 摄影 사진 שלום हिन्दी"
    Image.new("RGB", (600, 200), "navy").save(tmp_path / "a.png")
    bare = {"MPL_IGNORE_SYSTEM_FONTS": "1", "MPLCONFIGDIR": str(tmp_path / "cache")}
    command = [sys.executable, "-c", "from watermark_lab.cli.main import main; main()", "stamp", "a.png"]
    subprocess.run([*command, "--out", "out", "--text", text], cwd=tmp_path, env=os.environ | bare, check=True)
    assert np.array_equal(Image.open(tmp_path / "out/a.png"), stamp(tmp_path / "a.png", text=text).pixels)
