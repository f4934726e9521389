"""Estimating a mark's colour and opacity from aligned pictures.

A marked pixel is J = T·I + C, for the photo I, the mark's transmission T = 1 - alpha and its premultiplied colour C.
Neighbouring pixels of a photo are mostly alike. So across the pictures, the step in J between two neighbours is a
straight line in their mean brightness: its slope gives the step in log T, and its height the step in C. Each line is
fitted with most weight on the pictures that are smooth just there, and the steps are then integrated. Repeating this
on the unblended pictures corrects what is left, until they share no edge.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import cv2
import numpy as np

from watermark_lab.marks.blending import Layer
from watermark_lab.removal.same_mark.integration import integrate, integrate_within, steps
from watermark_lab.removal.same_mark.matching import channel_sum

LEAST_TRANSMISSION = 0.1  # below this, too little of the photo is left to divide out

_NOISE_VARIANCE = 1.5  # of a step in the smoothest picture, in grey levels squared
_SLOPE_PRIOR = 30.0  # holds the slope at zero where the pictures have one brightness
_CHANCE = 7.0  # a squared step, over its variance
_MID_GREY = 120.0
_SUPPORT_MARGIN = 2


@dataclass(frozen=True)
class View:
    """One picture on the canvas, with the current estimate divided out."""

    pixels: np.ndarray  # float32 RGB in [0, 255]
    inside: np.ndarray  # 1 where the picture has pixels, else 0


@dataclass
class _Lines:
    """A line for each step along one axis."""

    weight: np.ndarray  # the precision of the mean step
    level: np.ndarray  # the mean brightness
    step: np.ndarray  # the mean step
    leverage: np.ndarray  # the precision of the slope
    slope: np.ndarray


def unblended(pixels: np.ndarray, layer: Layer) -> np.ndarray:
    transmission = np.maximum(1 - layer[..., 3], LEAST_TRANSMISSION)
    photo = (pixels - 255 * cv2.cvtColor(layer, cv2.COLOR_RGBA2RGB)) / cv2.merge([transmission] * 3)
    return photo.clip(-64, 320, out=photo)


def improved(layer: Layer, views: list[View], support: np.ndarray | None) -> Layer:
    """One correction of `layer`, which stays zero outside `support` once that is known."""
    transmission = np.maximum(1 - layer[..., 3:], LEAST_TRANSMISSION)
    # Corrections add up in these two maps: log T, and what the mark adds to mid-grey.
    log_transmission, shift = np.log(transmission), 255 * layer[..., :3] - _MID_GREY * layer[..., 3:]

    log_steps, shift_steps, levels, beliefs, log_precisions, shift_precisions = [], [], [], [], [], []
    for axis in (0, 1):
        passing = _means(transmission[..., 0], axis)
        lines = _fitted_lines(views, passing, axis, refit=support is None)
        log_steps.append(steps(log_transmission, axis) + lines.slope.clip(-1.5, 1.5)[..., None])
        shift_steps.append(steps(shift, axis) + _thrice(passing) * lines.step)
        levels.append(_thrice(passing) * (lines.level - _MID_GREY))
        log_precisions.append(lines.leverage)
        shift_precisions.append(lines.weight / passing**2)
        evidence = log_steps[-1][..., 0] ** 2 * lines.leverage
        beliefs.append(_belief_in_edges(evidence + channel_sum(shift_steps[-1] ** 2) / 3 * shift_precisions[-1]))

    def integrated(measured: list[np.ndarray], precisions: list[np.ndarray]) -> np.ndarray:
        # A mark is flat but for its edges: where none is seen, the step is nearly zero and nearly certain.
        likely = [measured[axis] * beliefs[axis][..., None] for axis in (0, 1)]
        if support is None:
            return integrate(likely)
        return integrate_within(support, likely, [precisions[axis] / beliefs[axis] for axis in (0, 1)])

    new_log = integrated(log_steps, log_precisions)
    # Each line was measured at its pictures' mean brightness; follow its slope to mid-grey.
    at_grey = [shift_steps[axis] - steps(new_log - log_transmission, axis) * levels[axis] for axis in (0, 1)]
    alpha = 1 - np.exp(new_log.clip(np.log(LEAST_TRANSMISSION), 1))
    return np.dstack([(integrated(at_grey, shift_precisions) + _MID_GREY * alpha) / 255, alpha]).astype(np.float32)


def with_zero_background(layer: Layer) -> Layer:
    """Steps fix a layer only up to a constant. Choose it so that the clearest large area is wholly clear."""
    alpha = cv2.blur(layer[..., 3], (3, 3))
    low = np.quantile(alpha, 0.05)
    background = np.median(layer[alpha < low + 0.25 * (np.quantile(alpha, 0.995) - low) + 1e-6], axis=0)
    transmission = (1 - layer[..., 3:]) / (1 - background[3])
    return np.dstack([layer[..., :3] - transmission * background[:3], 1 - transmission])


def support_of(layer: Layer) -> np.ndarray:
    """Where the mark may be: faint parts count if they touch strong ones, as a shadow does."""
    shift = np.abs(layer[..., :3] - layer[..., 3:] * (_MID_GREY / 255)).max(axis=2)
    presence = cv2.blur(np.maximum(layer[..., 3] - 0.02, 2 * shift), (3, 3))
    peak = max(float(np.quantile(presence, 0.995)), 0.05)
    count, parts = cv2.connectedComponents((presence > max(0.025, 0.08 * peak)).view(np.uint8))
    is_strong = np.bincount(parts[presence > 0.3 * peak], minlength=count) >= 2
    is_strong[0] = False
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * _SUPPORT_MARGIN + 1,) * 2)
    return cv2.dilate(is_strong[parts].view(np.uint8), disc).view(bool)


def _belief_in_edges(evidence: np.ndarray) -> np.ndarray:
    """From 0.1 to 1, given each step's square over its variance."""
    evidence = evidence / max(1, 2 * np.quantile(evidence, 0.25))  # few pictures overstate their own precision
    evidence = np.maximum(evidence, cv2.blur(evidence.clip(max=4 * _CHANCE), (5, 5)))
    return (evidence**2 + 0.1 * _CHANCE**2) / (evidence**2 + _CHANCE**2)


def _fitted_lines(views: list[View], passing: np.ndarray, axis: int, *, refit: bool) -> _Lines:
    """While the views still show the mark, its edges pass for texture: `refit` weighs again without them."""
    noise = _NOISE_VARIANCE / passing**2  # unblending enlarges rounding errors too

    def fit(earlier: _Lines | None) -> _Lines:
        return _least_squares(views, _capped([_weight(view, axis, earlier, noise) for view in views]), axis)

    return fit(fit(None) if refit else None)


def _weight(view: View, axis: int, lines: _Lines | None, noise: np.ndarray) -> np.ndarray:
    residual = steps(view.pixels, axis)
    if lines:
        residual -= lines.step + _thrice(lines.slope) * (_means(view.pixels, axis) - lines.level)
    energy = channel_sum(residual * residual) / 3
    return np.floor(_means(view.inside, axis)) / (noise + 0.3 * energy + 0.7 * cv2.blur(energy, (5, 5)))


def _capped(weights: list[np.ndarray]) -> list[np.ndarray]:
    """No weight above the third largest. A line can pass through any two pictures, and would then trust them more."""
    largest = [np.zeros_like(weights[0]) for _ in range(3)]
    for weight in weights:
        for rank, held in enumerate(largest):
            largest[rank], weight = np.maximum(held, weight), np.minimum(held, weight)
    return [np.minimum(weight, largest[-1]) for weight in weights]


def _least_squares(views: list[View], weights: list[np.ndarray], axis: int) -> _Lines:
    """One slope for the three channels, and a height for each."""
    sums = np.zeros((4, *weights[0].shape, 3), np.float32)
    for view, weight in zip(views, weights, strict=True):
        level, step, weight = _means(view.pixels, axis), steps(view.pixels, axis), _thrice(weight)
        weighted_level = weight * level
        for total, (a, b) in zip(sums, itertools.product((weight, weighted_level), (level, step)), strict=True):
            cv2.accumulateProduct(a, b, total)
    weight = sum(weights, np.full_like(weights[0], 1e-4))
    level, step = sums[0] / _thrice(weight), sums[1] / _thrice(weight)
    leverage = np.maximum(channel_sum(sums[2] - sums[0] * level), 0) + _SLOPE_PRIOR
    return _Lines(weight, level, step, leverage, channel_sum(sums[3] - sums[0] * step) / leverage)


def _means(values: np.ndarray, axis: int) -> np.ndarray:
    first, second = (values[:-1], values[1:]) if axis == 0 else (values[:, :-1], values[:, 1:])
    return cv2.addWeighted(first, 0.5, second, 0.5, 0)


def _thrice(values: np.ndarray) -> np.ndarray:
    """OpenCV repeats a channel several times faster than NumPy broadcasts over it."""
    return cv2.cvtColor(values, cv2.COLOR_GRAY2RGB)
