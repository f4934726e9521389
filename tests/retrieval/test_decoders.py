"""The decoders on ideal density maps, so that no network is involved."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from watermark_lab.prints import code, small_code
from watermark_lab.prints.paper_layout import bump_offsets, landmark_dots
from watermark_lab.prints.simulator.camera import Camera
from watermark_lab.prints.simulator.draws import direction, rotation
from watermark_lab.retrieval.density import DensityMap, draw_density
from watermark_lab.retrieval.grids import Grid
from watermark_lab.retrieval.kmeans_decoder import decode_with_kmeans
from watermark_lab.retrieval.lattice import find_lattices
from watermark_lab.retrieval.plate_decoder import decode_plate, lattice_between_landmarks
from watermark_lab.retrieval.text_decoder import decode_text

SIZE = 900
TEXT = "SN-2027-000481"
BITS = np.random.default_rng(0).random((20, 20)) < 0.5
seeded = settings(max_examples=25, deadline=None, derandomize=True, phases=[Phase.generate])


def camera(rng, cells, tilt, curvature=(0, 0), mirrored=False):
    """A function from a code's (right, down) offsets to rows of x, y and pitch."""
    camera = Camera(SIZE, SIZE * 0.5 / cells, direction(tilt, rng.uniform(0, 7)), cells * 2.3, np.diag(curvature))
    turn = rotation(rng.uniform(0, 7)) * [-1 if mirrored else 1, 1]

    def project(offsets):
        points = (offsets + rng.normal(0, 0.04, offsets.shape)) @ turn.T
        return np.column_stack([camera.project(points), camera.spacing(points)])

    return project


def density_of(points):
    return DensityMap(draw_density(points, (SIZE, SIZE), 2)[None], np.zeros(2), np.full(2, 2.0))


def texts_in(points, bridging=True):
    density = density_of(points)
    found = (decode_text(Grid.sample(density, lattice)) for lattice in find_lattices(density.peaks()[:, :2], bridging))
    return sorted({result[0].text for result in found if result})


def strays(rng, count):
    return np.column_stack([rng.uniform(0, SIZE, (count, 2)), np.full(count, 15)])


def test_peaks_are_found_to_a_fraction_of_a_pixel():
    points = np.array([[100.3, 50.8, 12], [112.1, 51.0, 12], [400.0, 301.0, 60]])
    found = density_of(points).peaks()
    assert np.abs(found[found[:, 0].argsort(), :2] - points[:, :2]).max() < 0.25


@seeded
@given(st.integers(0, 2**32), st.sampled_from(list(code.CAPACITIES.values())), st.floats(0, 48), st.booleans())
def test_any_size_is_read_at_any_angle_and_mirrored(seed, length, tilt, mirrored):
    rng, text = np.random.default_rng(seed), "x" * length
    bits = code.encode(text)
    points = camera(rng, len(bits), tilt, mirrored=mirrored)(bump_offsets(bits))
    assert texts_in(np.vstack([points, strays(rng, 25)])) == [text]


@pytest.mark.parametrize("shape", small_code.SHAPES)
def test_every_small_shape_is_read_at_any_angle_and_mirrored(shape):
    for seed, tilt in enumerate([0, 20, 35, 45, 48]):
        rng, text = np.random.default_rng([seed, *shape]), f"00048{seed}"
        points = camera(rng, shape[1], tilt, mirrored=seed % 2)(bump_offsets(small_code.encode(text, shape)))
        assert texts_in(np.vstack([points, strays(rng, 10)])) == [text]


def test_thirty_codes_that_are_three_cells_apart():
    texts = [f"{number:06}" for number in range(30)]
    places = (np.argwhere(np.ones((6, 5))) - [2.5, 2]) * 13
    offsets = [bump_offsets(small_code.encode(text, (11, 11))) + at for text, at in zip(texts, places, strict=True)]
    assert texts_in(camera(np.random.default_rng(0), 55, 15)(np.vstack(offsets)), bridging=False) == texts


@seeded
@given(st.integers(0, 2**32), st.sampled_from([(1 / 16, 0), (1 / 25, 1 / 25), (-1 / 18, 0)]), st.floats(0, 25))
def test_curved_faces(seed, curvature, tilt):
    project = camera(np.random.default_rng(seed), 22, tilt, curvature)
    assert texts_in(project(bump_offsets(code.encode(TEXT)))) == [TEXT]


@seeded
@given(
    st.integers(0, 2**32), st.sampled_from([0, 0.3, 0.5, 1]), st.sampled_from([0, 0.5, 1]), st.sampled_from([1, 3, 40])
)
def test_a_thumb_over_a_seventh_of_the_code(seed, x, y, elongation):
    bits = code.encode(TEXT)
    row, column = np.indices(bits.shape) / 21
    distance = np.hypot((column - x) / elongation, row - y)
    visible = distance > np.quantile(distance, 0.15)
    assert texts_in(camera(np.random.default_rng(seed), 22, 30)(bump_offsets(bits & visible))) == [TEXT]


@seeded
@given(st.integers(0, 2**32))
def test_flipped_cells_do_not_hide_the_orientation(seed):
    rng, bits = np.random.default_rng(seed), code.encode(TEXT)
    flipped = rng.permutation(bits.size).reshape(bits.shape) < 25
    assert texts_in(camera(rng, 22, 30)(bump_offsets(bits ^ flipped))) == [TEXT]


def test_other_dots_give_no_text():
    rng = np.random.default_rng(0)
    assert texts_in(strays(rng, 600)) == []
    assert texts_in(camera(rng, 22, 10)(bump_offsets(rng.random((22, 22)) < 0.5))) == []
    assert texts_in(camera(rng, 22, 10)(bump_offsets(np.ones((22, 22))))) == []


def test_a_field_larger_than_any_code_is_no_lattice():
    sheet = np.argwhere(np.random.default_rng(0).random((120, 120)) < 0.5) * 10.0
    assert list(find_lattices(sheet)) == []


def test_a_code_that_fades_into_shadow():
    points = camera(np.random.default_rng(0), 11, 10)(bump_offsets(small_code.encode("000481", (11, 11))))
    clear = density_of(points)
    faded = replace(clear, maps=clear.maps * np.interp(np.arange(SIZE // 2), [150, 260], [1, 0.2]).astype("f4"))
    (lattice,) = find_lattices(clear.peaks()[:, :2])
    assert decode_text(Grid.sample(faded, lattice))[0].text == "000481"


def plate(bits, seed, tilt=35, margin=2.0, landmarks=slice(None), mirrored=False):
    project = camera(np.random.default_rng(seed), 26, tilt, mirrored=mirrored)
    dots = project(np.vstack(landmark_dots(9.5 + margin, 1.1)[landmarks]))
    return density_of(project(bump_offsets(bits))), np.column_stack([dots[:, :2], np.ones(len(dots))])


def read_plate(density, dots):
    found = decode_plate(density, next(find_lattices(density.peaks()[:, :2])), dots)
    return found and found[0].bits


@seeded
@given(st.integers(0, 2**32), st.sampled_from([[], [0], [19], [7, 8], [0, 1, 10]]), st.floats(1.6, 4), st.booleans())
def test_a_plate_with_empty_rows_and_any_margin(seed, empty, margin, mirrored):
    bits = BITS.copy()
    bits[empty] = bits[:, empty] = False
    assert np.array_equal(read_plate(*plate(bits, seed, margin=margin, mirrored=mirrored)), bits)


def test_three_landmarks_are_enough_and_two_are_not():
    assert np.array_equal(read_plate(*plate(BITS, 1, landmarks=slice(3))), BITS)
    assert read_plate(*plate(BITS, 1, landmarks=slice(2))) is None


@pytest.mark.parametrize("bits", [np.indices((20, 20)).sum(0) % 2 == 0, np.eye(20, k=3) > 0, np.zeros((20, 20), bool)])
def test_regular_or_sparse_bits_are_placed_by_the_landmarks(bits):
    density, dots = plate(bits, 2)
    grid, _ = decode_plate(density, lattice_between_landmarks(density.peaks(), dots), dots)
    assert np.array_equal(grid.bits, bits)


@pytest.mark.parametrize(
    ("registration", "tilt", "exact"), [("homography", 35, True), ("affine", 0, True), ("affine", 35, False)]
)
def test_the_papers_affine_map_cannot_undo_perspective(registration, tilt, exact):
    density, dots = plate(BITS, 3, tilt)
    picture = np.full((SIZE, SIZE, 3), (40, 140, 60), np.uint8)
    for dot in dots[:, :2].round().astype(int).tolist():
        cv2.circle(picture, dot, 5, (240, 240, 240), -1)
    bits = decode_with_kmeans(picture, density, registration)
    assert bits is not None
    assert np.array_equal(bits, BITS) == exact
