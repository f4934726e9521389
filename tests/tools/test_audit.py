import shlex
from pathlib import Path

import lxml.html
import numpy as np
from PIL import Image

from watermark_lab import audit, stamp
from watermark_lab.images import read_rgb
from watermark_lab.stamping.style import Style
from watermark_lab.tools.audit import variations
from watermark_lab.tools.audit_results import Audit, Variant

TEXT = """<b>A&amp;"B'$(c)"""


def test_the_page_holds_the_figures_and_a_command_that_works(tool, scenes):
    Path("my photos").mkdir()
    for number, scene in enumerate(scenes[:2]):
        Image.fromarray(scene).save(f"my photos/{number}.png")
    Path("my photos/cut.jpg").write_bytes(b"\xff\xd8")
    done = tool("audit 'my photos' --out out --json --size 0.7 --text", TEXT)
    failed, figures = done.rows
    assert (done.exit_code, failed["path"]) == (1, "my photos/cut.jpg")
    assert [(row["photos"], row["same_mark_error"]) for row in figures["variants"]] == [(2, None)] * 7

    page = lxml.html.parse("out/audit.html").getroot()
    assert page.find(".//main")[0].text == figures["verdict"]
    assert page.get_element_by_id("mark").text == TEXT and page.find(".//b") is None
    assert "stronger attack is missing" in page.text_content() and "Stronger ones may exist" in page.text_content()
    assert page.xpath("//tbody/tr/td[last()]/text()") == [f"{row['survives']:.0%}" for row in figures["variants"]]
    assert {link[:10] for _, _, link, _ in page.iterlinks()} == {"data:image"}

    tool("", *shlex.split(page.get_element_by_id("command").text)[1:])
    (best,) = (row for row in figures["variants"] if row["name"] == figures["best"])
    assert np.array_equal(read_rgb("stamped/0.png"), stamp(scenes[0], text=TEXT, **best["style"]).pixels)
    assert tool("audit 'my photos' --out out --text Ada").exit_code == 2


def test_a_plain_mark_is_removable_and_hardening_leaves_three_times_the_error(scenes, monkeypatch):
    pair = {"as given": Style(size=0.6), "hardened": Style(size=0.6, harden=True)}
    monkeypatch.setattr("watermark_lab.tools.audit.variations", lambda given: pair)
    result = audit(scenes, text="Ada Lovel")
    plain, hardened = result.variants
    assert plain.survives < 0.1 and "without a trace" in result.verdict
    assert hardened.survives * hardened.stamped_error > 3 * plain.same_mark_error
    assert hardened.visibility < 1.15 * plain.visibility
    assert result.best is hardened


def test_no_variant_is_measured_twice():
    styles = variations(Style(opacity=1, tile=True, harden=True))
    assert list(styles) == ["as given", "fainter", "over detail"]


def test_a_variant_that_leaves_less_error_is_not_the_best():
    errors = {"as given": (60, 30), "fainter": (30, 20), "hardened": (60, 36)}
    variants = [
        Variant(name, Style(), 3, before / 9, 1, before, after, None, None) for name, (before, after) in errors.items()
    ]
    assert Audit(None, 640, variants).best.name == "hardened"
