import shlex
from pathlib import Path
from types import SimpleNamespace

import lxml.html
import numpy as np
import pytest
from PIL import Image

from watermark_lab import InputError, audit, stamp
from watermark_lab.images import read_rgb
from watermark_lab.stamping.mark import Mark
from watermark_lab.stamping.style import Style
from watermark_lab.tools.audit import Trial, variations
from watermark_lab.tools.audit_results import Audit, Example, Variant
from watermark_lab.tools.remove import RemovalPipeline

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
    shown = [int(cell.rstrip("%")) / 100 for cell in page.xpath("//tbody/tr/td[last()]/text()")]
    assert shown == pytest.approx([row["survives"] for row in figures["variants"]], abs=0.006)  # both are rounded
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


def variant(name, stamped, blind, same_mark=None, trace=0.1, visibility=None):
    example = Example(*np.zeros((4, 8, 8, 3), np.uint8))
    return Variant(name, Style(), 12, visibility or stamped / 9, 1, stamped, blind, same_mark, trace, example)


def audit_of(*variants):
    return Audit(Mark(text="Ada"), 640, list(variants))


def test_a_variant_that_leaves_less_error_is_not_the_best():
    result = audit_of(variant("as given", 60, 30), variant("fainter", 30, 20), variant("hardened", 60, 36))
    assert result.best.name == "hardened"


def test_a_mark_too_faint_to_see_does_not_resist(tool, scenes):
    Image.fromarray(scenes[0]).save("a.png")
    lines = tool("audit a.png --out out --opacity 0.02 --size 0.7 --text Ada").stdout.splitlines()
    assert lines[0] == "Your mark is too faint or too small to protect a picture."
    assert [line.rpartition(": ")[2] for line in lines if "survives" in line] == ["stronger"]
    assert "--opacity 0.3 " in lines[-2]
    page = lxml.html.parse("out/audit.html").getroot()
    assert page.xpath("//tbody/tr/td[last()]/text()").count("not ranked") == 6


@pytest.mark.parametrize(
    ("given", "verdict"),
    [
        (variant("", 50, 45, 40, trace=0.7), "mostly resists these removers."),
        (variant("", 50, 45, trace=0.7), "mostly resists blind removal; the stronger attack could not run."),
        (variant("", 14, 14, 14, trace=0.7), "can be weakened, but traces of it stay."),
        (variant("", 50, 45, 40, trace=0.1), "is mostly removable, although that leaves smudges."),
        (variant("", 50, 45, 10, trace=0.1), "is mostly removable."),
        (variant("", 50, 50, 50, trace=1, visibility=0.1), "is too faint or too small to protect a picture."),
    ],
)
def test_only_a_visible_mark_whose_shape_stays_resists(given, verdict, tmp_path):
    assert audit_of(given).verdict == f"Your mark {verdict}"
    audit_of(given).save(tmp_path / "audit.html")
    assert verdict in (tmp_path / "audit.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_the_trace_counts_the_mark_and_not_a_removers_damage(scenes, share):
    clean = scenes[0] // 2 + 64
    damage = np.random.default_rng(0).choice([-30, 30], clean.shape)

    def restore(stamped, boxes):
        return SimpleNamespace(pixels=np.uint8(np.round(share * stamped + (1 - share) * clean) + damage))

    pipeline = RemovalPipeline()
    pipeline.remover = SimpleNamespace(restore=restore)
    trial = Trial("as given", Style(opacity=0.3, size=0.8), Mark(text="Ada").artwork(), pipeline)
    trial.measure(clean)
    assert trial.result().survives > 0.7 and trial.result().trace == pytest.approx(share, abs=0.03)


@pytest.mark.parametrize("spared", ["as given", "tiled"])
def test_a_variant_spared_the_same_mark_attack_is_not_ranked_with_the_others(spared, tmp_path):
    attacked = {"as given": 3, "tiled": 4, "hardened": 15} | {spared: None}
    result = audit_of(*(variant(name, 60, 30, same_mark) for name, same_mark in attacked.items()))
    assert result.best.name == "hardened"
    assert [row["name"] for row in result.figures()["variants"] if not row["ranked"]] == [spared]
    result.save(tmp_path / "audit.html")
    page = lxml.html.parse(tmp_path / "audit.html").getroot()
    assert f"{spared}: not ranked, as the same-mark attack could not run on it" in page.text_content()
    assert spared not in page.xpath("//svg//title/text()") and len(page.xpath("//svg//title")) == 2


def test_the_command_spells_a_colour_that_was_given_as_numbers():
    assert "--colour '#ff0010'" in Audit(Mark(text="Ada", colour=(255, 0, 16)), 640, [variant("", 60, 30)]).command()


@pytest.mark.parametrize(
    ("name", "value"), [("side", "640"), ("side", 0), ("weights", 3), ("detector_weights", b"a"), ("progress", True)]
)
def test_a_wrong_argument_is_refused_by_its_name(scenes, name, value):
    with pytest.raises(InputError, match=f"^{name} must be"):
        audit(scenes, text="Ada", **{name: value})
