import numpy as np
import pytest

from watermark_lab.retrieval.metrics import PhotoScore, confusion, match_bumps, pooled_metrics, rates

TRUTH = np.array([1, 1, 1, 1, 0, 0, 0, 0, 0, 0], bool)


def test_rates_of_a_known_answer():
    read = np.array([1, 1, 1, 0, 1, 1, 0, 0, 0, 0], bool)
    expected = {"tpr": 3 / 4, "spc": 4 / 6, "ppv": 3 / 5, "npv": 4 / 5, "bit_error": 0.3}
    assert rates(confusion(TRUTH, read)) == pytest.approx(expected)


def test_an_unread_photo_counts_against_its_groups():
    good = PhotoScore(("light/natural",), (0.1, 0.01), (4, 4, 4), confusion(TRUTH, TRUTH), False)
    unread = PhotoScore(("light/harsh",), (0.3, 0.03), (0, 0, 4), confusion(TRUTH, None), True)
    scores = pooled_metrics([good, unread])
    assert (scores["bit_error"], scores["tpr"], scores["unread"]) == (0.25, 0.75, 1)
    assert (scores["light/natural/bit_error"], scores["light/harsh/bit_error"]) == (0, 0.5)
    assert (scores["density_mae"], scores["bump_f1"]) == pytest.approx((0.2, 2 / 3))


def test_a_bump_found_twice_matches_once():
    labelled = np.array([[10, 10, 10], [30, 10, 10]])
    assert match_bumps(labelled, np.array([[10, 11], [11, 10], [36, 10]])) == (1, 3, 2)
