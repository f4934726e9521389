import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from watermark_lab import InputError
from watermark_lab.prints import code, decoding, packing, small_code
from watermark_lab.prints.decoding import decode
from watermark_lab.prints.paper_layout import as_matrix, as_rows

from . import specification

GOLDEN = json.loads(Path(__file__).with_name("golden_small_codes.json").read_text(encoding="utf-8"))
SHAPES = list(small_code.SHAPES)
seeded = settings(max_examples=40, deadline=None, derandomize=True, phases=[Phase.generate])
seeds = st.integers(0, 2**32)


@st.composite
def codes(draw):
    shape, alphabet = draw(st.sampled_from(SHAPES)), draw(st.sampled_from(["0123456789", "09AZ-./ ", "az\0~_"]))
    text = draw(st.text(alphabet, min_size=1, max_size=small_code.capacity(shape, alphabet)))
    return text, small_code.encode(text, shape)


def seen(bits, margin=0):
    return np.pad(np.where(bits, 0.9, -0.9), margin, constant_values=-0.1)


def share(rng, shape, fraction):
    return rng.permutation(np.prod(shape)).reshape(shape) < fraction * np.prod(shape)


@pytest.mark.parametrize("vector", GOLDEN, ids=lambda vector: vector["text"])
def test_golden_codes_never_change(vector):
    text, rows = vector["text"], vector["rows"]
    bits = as_matrix(rows)
    assert as_rows(small_code.encode(text, bits.shape)) == rows
    variants = specification.version_2(text, *bits.shape, *vector["size"])
    assert rows in variants
    assert {decode(seen(as_matrix(variant))).text for variant in variants} == {text}


def test_every_shape_has_a_golden_code_and_the_specification_shows_one():
    assert [as_matrix(vector["rows"]).shape for vector in GOLDEN] == SHAPES
    assert "\n".join(GOLDEN[0]["rows"]) in (Path(__file__).parents[2] / "docs/code-format.md").read_text("utf-8")


@seeded
@given(codes(), seeds)
def test_any_text_is_found_in_any_turn_with_a_twentieth_of_its_cells_flipped(made, seed):
    (text, bits), rng = made, np.random.default_rng(seed)
    damaged = bits ^ share(rng, bits.shape, 0.05)
    soft_bits = np.rot90(seen(damaged, rng.integers(0, 7, (2, 2))), seed % 4)[:: rng.choice([-1, 1])]
    found = decode(soft_bits)
    assert found.text == text
    assert np.array_equal(found.bits, bits)
    assert np.array_equal(soft_bits[found.cells] > 0, damaged)


@seeded
@given(codes(), st.integers(0, 3))
def test_a_thumb_over_a_quarter_of_the_code(made, side):
    text, bits = made
    soft_bits = np.rot90(seen(bits), side)
    soft_bits[: len(soft_bits) // 4] = -0.1
    assert decode(np.pad(soft_bits, 5, constant_values=-0.1)).text == text


@seeded
@given(codes())
def test_about_half_of_the_cells_have_a_bump_and_every_edge_shows(made):
    bits = made[1]
    assert 0.42 < bits.mean() < 0.58
    assert min(edge.sum() for edge in (bits[0], bits[-1], bits[:, 0], bits[:, -1])) >= 2


@pytest.mark.parametrize(
    ("shape", "lengths"),
    [((11, 11), [6, 4, 2]), ((12, 12), [9, 6, 3]), ((14, 14), [14, 9, 6]), ((17, 17), [24, 15, 10])],
)
def test_capacities(shape, lengths):
    for last, length in zip("9 \x7f", lengths, strict=True):
        assert decode(seen(small_code.encode(last * length, shape))).text == last * length
        with pytest.raises(InputError, match="too long"):
            small_code.encode(last * (length + 1), shape)


def test_leading_zeros_are_kept():
    texts = ["0", "00", "481", "0481", "000000481"]
    assert [decode(seen(small_code.encode(text, (12, 12)))).text for text in texts] == texts


def test_the_spare_mode_asks_for_an_upgrade():
    with pytest.raises(InputError, match="upgrade"):
        packing.unpack(0b111)


def test_a_code_is_not_read_if_just_the_cells_that_tell_it_from_its_neighbour_are_hidden():
    neighbours = [small_code.encode(f"SN-2027-{number:06}", (17, 17)) for number in range(40)]
    other = min(neighbours[1:], key=lambda bits: (bits != neighbours[0]).sum())
    soft_bits = np.where(other == neighbours[0], seen(other), 0)
    assert small_code.best_match(soft_bits).margin > decoding.LEAST_MARGIN + 8
    assert decode(soft_bits) is None


def test_margins_of_what_is_no_such_code_keep_to_their_bound():
    """Noise, parts of larger codes of both versions, and the right code turned."""
    rng, margins = np.random.default_rng(0), []
    for number in range(75):
        large, medium = code.encode(f"{number}"), small_code.encode(f"{number}", (17, 17))
        turned = np.rot90(small_code.encode(f"{number}", (11, 11)), number % 3 + 1)
        for bits in (rng.random((11, 11)) < 0.5, large[:11, :11], medium[:11, :11], turned):
            # Soft bits this unsure suit the best wrong word, and so come nearest to the bound.
            margins.append(small_code.best_match(seen(bits) * 0.55).margin)
    assert np.mean(np.array(margins) > 0) < 0.1
    assert max(margins) < np.log2(len(margins))


def test_a_photo_keeps_under_one_wrong_text_in_ten_million():
    assert decoding.MOST_CALLS * 2.0**-decoding.LEAST_MARGIN < 1e-7


@pytest.mark.parametrize("soft_bits", [np.zeros((3, 3)), np.ones((20, 20)), -np.ones((20, 20)), np.zeros((12, 12))])
def test_blanks_give_no_text(soft_bits):
    assert decode(soft_bits) is None
