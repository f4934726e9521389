import base64
import io
import re
from pathlib import Path

import lxml.html
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from watermark_lab.tools.detect_shards import COLUMNS
from watermark_lab.tools.threshold import OperatingPoint


@pytest.fixture
def folders(tool, jpegs):
    for number, content in enumerate(jpegs):
        (folder := Path("clean" if number < 6 else "marked")).mkdir(exist_ok=True)
        (folder / f"{number}.jpg").write_bytes(content)


def test_a_threshold_applies_to_the_scores_as_printed(tool, folders):
    for cut in [row["score"] for row in tool("detect marked --json").rows][:3]:
        rows = tool("detect marked --json --threshold", cut).rows
        assert all(row["watermarked"] == (row["score"] >= cut) == bool(row["boxes"]) for row in rows)


@pytest.mark.parametrize(("wanted", "threshold", "recall"), [(0, 0.9901, 0), (0.01, 0.9801, 0.25), (0.29, 0.7001, 0.5)])
def test_the_lowest_threshold_within_the_rate_is_chosen(wanted, threshold, recall):
    figures = OperatingPoint([0.005, 0.505, 0.905, 0.985], np.arange(100) / 100, wanted).figures()
    assert (figures["threshold"], figures["recall"], figures["false_alarms"]) == (threshold, recall, wanted)
    assert figures["auc"] == (1 + 51 + 91 + 99) / 400 and figures["false_alarms_at_most"] > wanted + 0.02


def test_detect_does_what_the_threshold_command_promised(tool, folders):
    Path("clean/bad.jpg").write_bytes(b"")
    done = tool("threshold --marked marked --clean clean --false-alarms 0.2 --json")
    (figures,) = done.rows
    assert done.exit_code == 1 and "bad.jpg" in done.stderr and (figures["marked"], figures["clean"]) == (6, 6)
    for side, name in (("marked", "recall"), ("clean", "false_alarms")):
        rows = tool(f"detect {side} --json --threshold {figures['threshold']}").rows
        assert sum(row.get("watermarked", 0) for row in rows) / 6 == pytest.approx(figures[name], abs=1e-4)
    assert figures["false_alarms"] <= 0.2 and Image.open("threshold.png").size == (1200, 480)
    for wrong, cause in (("", "exists"), ("--out clean/0.png --overwrite", "among the pictures")):
        assert cause in tool(f"threshold --marked marked --clean clean {wrong}").stderr


def test_the_page_shows_each_band_its_own_pictures(tool, write_tar):
    members, rows = {}, [{"path": "a.tar", "key": "bad", "error": "cut"}]
    for level in range(0, 250, 5):  # A picture's brightness tells its score.
        Image.new("L", (32, 32), level).save(file := io.BytesIO(), "PNG")
        members[f"<i>{level}.png"] = file.getvalue()
        rows.append({"path": "a.tar", "key": f"<i>{level}", "score": level / 250, "watermarked": False, "boxes": []})
    write_tar("a.tar", members)
    Path("scores").mkdir()
    pq.write_table(pa.Table.from_pylist(rows, COLUMNS), "scores/a.parquet")
    assert tool("review scores --per-band 2").stdout == "review.html: 20 of 50 pictures\n"
    page = lxml.html.parse("review.html").getroot()
    assert not page.xpath("//i | //script") and all(link.startswith(("data:", "#")) for *_, link, _ in page.iterlinks())
    for band, section in zip(range(9, -1, -1), page.xpath("//section"), strict=True):
        assert f"2 of 5. A cut at {band / 10} flags {100 - 10 * band}.0%" in " ".join(section.text_content().split())
        for source, score in zip(section.xpath(".//img/@src"), section.xpath(".//b/text()"), strict=True):
            level = np.mean(Image.open(io.BytesIO(base64.b64decode(source.partition(",")[2]))))
            assert level == pytest.approx(250 * float(score), abs=2) and int(10 * float(score)) == band


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_json_lines_are_reviewed_and_a_lost_picture_is_named(tool, folders, encoding):
    Path("found.jsonl").write_text(tool("detect marked --json").stdout, encoding)
    Path("marked/6.jpg").unlink()
    done = tool("review found.jsonl")
    assert done.exit_code == 1 and "marked/6.jpg: No such file" in done.stderr
    assert len(re.findall("<img", Path("review.html").read_text())) == 5
    assert "not the --json output" in tool("review marked/7.jpg --overwrite").stderr
