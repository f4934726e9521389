import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from watermark_lab import InputError
from watermark_lab.prints import code
from watermark_lab.prints.decoding import decode
from watermark_lab.prints.paper_layout import as_matrix, as_rows

from . import specification

GOLDEN = json.loads(Path(__file__).with_name("golden_codes.json").read_text(encoding="utf-8"))


def soft_bits_of(bits):
    return np.where(bits, 0.9, -0.9)


@pytest.mark.parametrize("vector", GOLDEN, ids=lambda vector: str(len(vector["rows"])))
def test_golden_codes_never_change(vector):
    text, rows = vector["text"], vector["rows"]
    assert as_rows(code.encode(text)) == rows
    assert decode(soft_bits_of(as_matrix(rows))).text == text
    assert specification.version_1(text, len(rows), vector["capacity"]) == rows


def test_every_size_has_a_golden_code():
    assert {len(vector["rows"]): vector["capacity"] for vector in GOLDEN} == code.CAPACITIES


def test_the_specification_shows_a_golden_code():
    page = (Path(__file__).parents[2] / "docs/code-format.md").read_text(encoding="utf-8")
    assert "\n".join(GOLDEN[2]["rows"]) in page


@settings(max_examples=60, deadline=None, derandomize=True, phases=[Phase.generate])
@given(st.text(st.characters(codec="utf-8"), min_size=1, max_size=24), st.integers(0, 2**32))
def test_any_text_survives_a_twentieth_of_its_cells_flipped(text, seed):
    bits = code.encode(text)
    flipped = np.random.default_rng(seed).permutation(bits.size).reshape(bits.shape) < np.ceil(0.05 * bits.size)
    assert code.decode(soft_bits_of(bits ^ flipped)) == text


def test_confidence_corrects_what_hard_bits_cannot():
    bits = code.encode("SN-2027-000481")
    unseen = np.random.default_rng(0).random(bits.shape) < 0.4
    assert code.decode(soft_bits_of(bits & ~unseen)) is None
    assert code.decode(np.where(unseen, -0.05, soft_bits_of(bits))) == "SN-2027-000481"


@pytest.mark.parametrize(
    ("damage", "unread"),
    [
        (lambda bits, chance: soft_bits_of(bits ^ (chance < 0.11)), {5, 12, 13, 16, 22, 28}),
        (lambda bits, chance: np.where(chance < 0.58, 0, np.where(bits, 1.0, -1)), {5, 11, 22}),
    ],
    ids=["flipped", "hidden"],
)
def test_damage_near_the_limit_is_corrected_as_well_as_by_the_ldpc_package(damage, unread):
    """`unread` are the seeds at which its BpOsdDecoder fails. Most hidden cases need ordered statistics."""
    bits = code.encode("SN-2027-000481")
    for seed in set(range(30)) - unread:
        assert code.decode(damage(bits, np.random.default_rng(seed).random(bits.shape))) == "SN-2027-000481"


@pytest.mark.parametrize("text", ["\0" * 16, "A" * 16, "0" * 96, "a"])
def test_repetitive_text_leaves_no_empty_area(text):
    bits = code.encode(text)
    assert 0.4 < bits.mean() < 0.6
    assert np.lib.stride_tricks.sliding_window_view(bits, (5, 5)).any((2, 3)).all()


def test_noise_and_blanks_give_no_text():
    rng = np.random.default_rng(0)
    grids = [np.zeros((22, 22), bool), np.ones((22, 22), bool), *(rng.random((20, 16, 16)) < 0.5)]
    assert [code.decode(soft_bits_of(grid)) for grid in grids] == [None] * len(grids)


def test_the_parity_score_singles_out_the_upright_grid():
    soft_bits = soft_bits_of(code.encode("which way up"))
    scores = code.structure(22).parity_score(np.stack([np.rot90(soft_bits, turns) for turns in range(4)]))
    assert scores[0] > 15
    assert np.abs(scores[1:]).max() < 4


def test_a_later_version_asks_for_an_upgrade(monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(code, "VERSION", 2)
        bits = code.encode("hello")
    with pytest.raises(InputError, match="version 2"):
        code.decode(soft_bits_of(bits))


@pytest.mark.parametrize(("text", "cause"), [("", "empty"), ("é" * 49, "98 bytes.*holds 96"), ("\udcff", "Unicode")])
def test_text_that_cannot_be_stored_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        code.encode(text)
