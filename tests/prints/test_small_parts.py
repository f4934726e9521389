"""Serial numbers on small everyday parts."""

import shutil

import numpy as np
import pytest
import trimesh
from trimesh.transformations import rotation_matrix

from watermark_lab import InputError, emboss
from watermark_lab.prints.decoding import decode
from watermark_lab.prints.paper_layout import as_matrix

from . import ordinary_parts as parts
from .feeling import extrusions, felt_bits, printed_heights, surface

TOP = [0, 0, 1]


@pytest.fixture
def mark(tmp_path):
    def run(mesh, text="000481", **options):
        mesh.export(tmp_path / "part.stl")
        done = emboss(tmp_path / "part.stl", out=tmp_path / "marked.stl", text=text, overwrite=True, **options)
        return done, trimesh.load_mesh(done.path)

    return run


@pytest.mark.parametrize(
    ("part", "text", "pitch", "on_top"),
    [
        (parts.cube, "000481", 1.65, True),
        (parts.cube, "000000481", 1.5, True),
        (lambda: parts.cube().apply_transform(rotation_matrix(0.3, TOP)), "000000481", 1.5, True),
        (lambda: parts.slab(30, 30, 3), "SN-2027-000481", 1.65, True),
        (lambda: parts.slab(20, 45, 3), "SN-2027-000481", 1.5, True),
        (lambda: parts.slab(35, 35, 3), "SN-2027-000481", 1.9, True),
        (parts.bracket, "000481", 1.65, True),
        (parts.knob, "000481", 1.6, True),
        (parts.rod, "000481", 1.85, True),
        (parts.tube, "000481", 1.9, False),
        (parts.lid, "000481", 1.5, False),
    ],
)
def test_the_largest_pitch_that_fits_on_a_face_that_is_seen(mark, part, text, pitch, on_top):
    blank = part()
    done, marked = mark(blank, text)
    assert (done.pitch_mm, done.normal == TOP, done.notes) == (pitch, on_top, [])
    assert (marked.is_volume, marked.body_count) == (True, 1)
    raised = np.linalg.norm(surface(marked, done)[0] - surface(blank, done)[0], axis=-1) > 0.3
    assert np.array_equal(raised, as_matrix(done.bits))
    assert decode(np.where(raised, 0.9, -0.9)).text == text


def test_a_lid_is_marked_inside_only_if_there_is_no_other_room_and_then_says_so(mark):
    done, _ = mark(parts.lid(7))
    assert done.centre == [0, 0, 2]
    assert "inside the part" in done.notes[0]
    done, _ = mark(parts.lid(7).apply_transform(rotation_matrix(np.pi, [1, 0, 0])))
    assert (done.centre, done.notes) == ([0, 0, 0], [])


def test_the_pitch_follows_the_nozzle(mark):
    assert mark(parts.slab(60, 60, 3), nozzle=0.6)[0].pitch_mm == 3
    assert mark(parts.slab(16, 10, 3), nozzle=0.2)[0].pitch_mm == 1
    assert "needs a pitch of 1.5" in mark(parts.cube(), pitch=1.2)[0].notes[0]
    with pytest.raises(InputError, match=r"--pitch 1\.7, for a nozzle of up to 0\.45"):
        mark(parts.cube(), nozzle=0.6)


@pytest.mark.parametrize("part", [parts.cube, parts.tube, lambda: parts.slab(30, 30, 3)])
def test_a_label_stands_clear_of_the_code_on_the_same_solid(mark, part):
    blank = part()
    done, marked = mark(blank, label=True)
    assert (marked.is_volume, marked.body_count, done.notes) == (True, 1, [])
    feet = surface(blank, done)[0].reshape(-1, 3)
    gaps = np.linalg.norm(marked.vertices[:, None] - feet, axis=-1).min(1) / done.pitch_mm
    is_new = np.linalg.norm(marked.vertices[:, None] - blank.vertices, axis=-1).min(1) > 1e-4
    assert not (is_new & (gaps > 0.6) & (gaps < 1.8)).any()
    letters = marked.vertices[is_new & (gaps > 0.6)]
    assert np.linalg.norm(letters - done.label_centre, axis=1).max() < 11 < np.ptp(letters, axis=0).max()


def test_a_label_reads_from_the_left_and_is_not_mirrored(tmp_path):
    done = emboss(out=tmp_path / "tag.stl", text="L.", label=True)
    tag = trimesh.load_mesh(done.path)
    x, y, z = (tag.triangles_center - done.label_centre).T
    tops = (np.abs(z - 0.6) < 1e-4) & (np.abs(y) < 3)
    stem, foot = x[tops & (y > 0)], x[tops & (y < -1) & (x < 0)]
    assert stem.max() < -1.5 < foot.max() and (tops & (x > 0)).any()


@pytest.mark.parametrize(
    ("part", "text", "cause"), [(parts.knob, "000481", "it needs a smooth 17 × 6 mm"), (parts.cube, "序", "the font")]
)
def test_a_label_that_cannot_be_made_is_named_and_the_code_stays(mark, part, text, cause):
    done, marked = mark(part(), text, label=True)
    assert done.label_centre is None and f"no label: {cause}" in done.notes[0]
    assert np.array_equal(felt_bits(marked, done), as_matrix(done.bits))


@pytest.mark.skipif(not shutil.which("prusa-slicer"), reason="needs PrusaSlicer")
@pytest.mark.parametrize("part", [lambda: parts.slab(20, 20, 1), parts.lid], ids=["top", "wall"])
def test_prusaslicer_prints_each_bump_at_the_finest_pitch(mark, part):
    blank = part().apply_translation([50, 50, 0])
    done, _ = mark(blank, pitch=1.5)
    heights, bits = printed_heights(blank, done, extrusions(done.path)), as_matrix(done.bits)
    assert heights[bits].min() > heights[~bits].max() + 0.4
