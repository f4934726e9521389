"""Fitting a known mark to one picture: its exact place and strength, and how much of it is left afterwards."""

from __future__ import annotations

import math
from dataclasses import replace

import cv2
import numpy as np

from watermark_lab.marks.blending import Layer
from watermark_lab.removal.same_mark.compression import colour_under, opponents, without_ringing
from watermark_lab.removal.same_mark.integration import steps
from watermark_lab.removal.same_mark.matching import channel_sum
from watermark_lab.removal.same_mark.matte import LEAST_TRANSMISSION, unblended
from watermark_lab.removal.same_mark.placement import Placement, fine_detail

_STEPS = 5
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_SETTLED = 0.06  # pixels
_STRENGTHS, _STRETCHES, _SHARPENINGS = (0.4, 2.5), (0.88, 1.12), (-1, 1)
_NOISE_ENERGY = 12.0
_STEPS_FITTED = 6000


def refined(pixels: np.ndarray, start: Placement, layer: Layer) -> tuple[Placement, float]:
    """The placement that leaves the least of the mark in a crop, and the share that is then left."""
    fitted = start
    for _ in range(_STEPS):
        across, down, widening, heightening, strength, sharpening = _correction(pixels, fitted, layer)
        fitted = fitted.zoomed(1 + widening, layer.shape)
        fitted = replace(
            fitted,
            x=fitted.x + across,
            y=fitted.y + down,
            strength=float(np.clip(fitted.strength * (1 + strength), *_STRENGTHS)),
            stretch=float(np.clip(fitted.stretch * (1 + heightening - widening), *_STRETCHES)),
            sharpening=float(np.clip(fitted.sharpening + sharpening, *_SHARPENINGS)),
        )
        moves = across, down, widening * layer.shape[1] / 2, heightening * layer.shape[0] / 4, sharpening / 2
        if max(map(abs, moves)) < _SETTLED:
            break

    # Most batches use one strength and whole pixels. Those values are exact, so they win unless they fit worse.
    plainer = [] if start.is_artwork else [replace(fitted, strength=1.0)]
    if abs(fitted.scale - 1) * max(layer.shape) < 1:
        whole = fitted.zoomed(1 / fitted.scale, layer.shape).on_whole_pixels()
        plainer = [whole] if start.is_artwork else [replace(whole, strength=1.0), whole, *plainer]
    least = leftover_at(pixels, fitted, layer)
    for placement in plainer:
        if (left := leftover_at(pixels, placement, layer)) ** 2 < 1.25 * least**2 + 0.003:
            return placement, left
    return fitted, least


def leftover_at(pixels: np.ndarray, placement: Placement, layer: Layer) -> float:
    """The share of the mark's edge contrast that unblending leaves. It is about 1 where the mark never was."""
    window = placement.window(layer.shape, pixels.shape)
    crop, laid = pixels[window], placement.within(window).lay(layer, pixels[window].shape)
    return unexplained(crop, laid) if placement.is_artwork else math.sqrt(max(_Ghost(crop, laid).excess, 0))


def fitted_strength(pixels: np.ndarray, laid: Layer, blur: float, colour_blur: float) -> float:
    """The factor for a laid mark that leaves no trace of its edges, trusting the photo's smooth parts most.

    Both are blurred first, so that the shape of those edges, which resizing and compression change, does not count.
    """

    def slopes(values: np.ndarray) -> np.ndarray:
        planes = cv2.split(values)
        blurred = (cv2.GaussianBlur(plane, (0, 0), sigma) for plane, sigma in zip(planes, sigmas, strict=True))
        return np.array([[cv2.Sobel(one, -1, *order, ksize=1) for order in ((1, 0), (0, 1))] for one in blurred])

    sigmas, strength = np.array([blur, colour_blur, colour_blur], np.float32), 1.0
    of_colour, of_alpha = slopes(opponents(255 * laid[..., :3])), slopes(cv2.merge([laid[..., 3]] * 3))
    for _ in range(_STEPS):
        transmission = np.maximum(1 - strength * laid[..., 3], LEAST_TRANSMISSION)
        photo = unblended(pixels, laid * np.float32(strength))
        ground = opponents(_weighted_mean(photo, transmission**2, 2).clip(0, 255)).transpose(2, 0, 1)
        expected, left = of_colour - of_alpha * ground[:, None], slopes(opponents(photo)) * transmission
        texture = np.array([cv2.blur(plane, (5, 5)) for plane in np.square(left).sum(axis=1)])
        weighted = expected / ((1 + texture) * sigmas[:, None, None] ** 2)[:, None]
        change = float(np.vdot(weighted, left) / (np.vdot(weighted, expected) + 1e-9))
        strength = float(np.clip(strength + change, 0.01, 1 / max(laid[..., 3].max(), 0.01)))
        if abs(change) < 0.005 * strength or strength == 0.01:
            break
    return strength


def unexplained(pixels: np.ndarray, laid: Layer) -> float:
    """How far the steps across a laid mark's edges are from those it would make: 0 if it is there, and 1 if not."""
    photo, transmission = unblended(pixels, laid).clip(0, 255), np.maximum(1 - laid[..., 3], 0) ** 2
    ground = _weighted_mean(photo, transmission, 1)
    texture = _NOISE_ENERGY + cv2.blur(_edge_energy(photo) * transmission, (7, 7))
    missed = total = 0.0
    for first, second in ((np.s_[2:], np.s_[:-2]), (np.s_[:, 2:], np.s_[:, :-2])):
        expected = _effect(laid[first] - laid[second], (ground[first] + ground[second]) / 2)
        energy = channel_sum(expected * expected)
        on_edge = energy > 0.05 * energy.max()
        seen = pixels[first][on_edge].astype(np.float32) - pixels[second][on_edge]
        share = (seen * expected[on_edge]).sum(axis=1) / energy[on_edge]
        weight = np.sqrt(energy[on_edge] / (texture[first][on_edge] + texture[second][on_edge]))
        missed, total = missed + float(weight @ np.abs(1 - share).clip(max=1)), total + float(weight.sum())
    return missed / total if total else 1


def roughness(pixels: np.ndarray, laid: Layer) -> float:
    """Of the unblended crop. Among guesses at one mark, the right one gives the least."""
    # Unblending enlarges the photo's own texture too, which must not count against a high opacity.
    energy = _edge_energy(unblended(pixels, laid)) * np.maximum(1 - laid[..., 3], LEAST_TRANSMISSION)
    return float(np.log(_NOISE_ENERGY + energy).sum(dtype=float))


def restored(pixels: np.ndarray, laid: Layer, most_leftover: float) -> np.ndarray:
    """The crop without the mark, as float32.

    What unblending leaves, such as the ringing of a JPEG, is smoothed as far as it outweighs the photo's own texture.
    """
    ghost = _Ghost(pixels, laid)
    error = np.clip(ghost.excess, 0, most_leftover**2).item() * ghost.mark_energy

    def smoothed(values: np.ndarray, caution: float, sigma: float) -> np.ndarray:
        spread = caution * cv2.GaussianBlur(error, (0, 0), sigma / 2)
        doubt = spread / (spread + ghost.texture)
        return values + doubt[..., None] * (_weighted_mean(values, (1.02 - doubt) ** 2, sigma) - values)

    # Photos hold little fine detail in colour, and JPEG does most of its damage there.
    brightness = cv2.cvtColor(cv2.cvtColor(ghost.photo, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    return smoothed(brightness, caution=0.4, sigma=1.1) + smoothed(ghost.photo - brightness, caution=15, sigma=2)


def restored_from_lossy(pixels: np.ndarray, laid: Layer) -> np.ndarray:
    """The same for an exact mark, in a file that has smeared its colours."""
    ghost = _Ghost(pixels, laid)
    brightness = without_ringing(cv2.cvtColor(ghost.photo, cv2.COLOR_RGB2GRAY), ghost.mark_energy, laid)
    return brightness[..., None] + colour_under(pixels, laid)


class _Ghost:
    """Fits the unblended crop's edge energy as `texture + excess · mark_energy`, trusting its smooth parts most."""

    def __init__(self, pixels: np.ndarray, laid: Layer) -> None:
        self.photo = unblended(pixels, laid)
        magnification = 1 / np.maximum(1 - laid[..., 3], 0.3)
        self.mark_energy = _edge_energy(_effect(laid, cv2.blur(self.photo, (5, 5)))) * magnification**2
        energy = _edge_energy(self.photo) + _NOISE_ENERGY
        # The texture is read a little away from the mark's edges, where a misplaced ghost would lie.
        edges = _edge_energy(laid[..., :3] - laid[..., 3:] / 2) + 0.1 * _edge_energy(cv2.merge([laid[..., 3]] * 3))
        is_plain = np.exp(-cv2.dilate(edges, _NEIGHBOURS) / (0.01 * edges.max() + 1e-9))
        self.texture = _weighted_mean(energy, is_plain, 5)
        weight = (1 - is_plain) / (self.texture + 0.01 * cv2.blur(self.mark_energy, (9, 9)))
        # A ghost is no stronger than its mark; more than that is an edge of the photo.
        surplus = np.minimum(energy - self.texture, cv2.dilate(self.mark_energy, _NEIGHBOURS))
        self.excess = float((weight * surplus).sum() / ((weight * self.mark_energy).sum() + 1e-9))


def _correction(pixels: np.ndarray, placement: Placement, layer: Layer) -> list[float]:
    laid = placement.lay(layer, pixels.shape)
    photo = unblended(pixels, laid)
    ground = cv2.blur(photo, (5, 5))
    effect = _effect(laid, ground)
    transmission = np.maximum(1 - laid[..., 3], LEAST_TRANSMISSION)
    detail = fine_detail(effect)
    by_x, by_y = (-cv2.Sobel(effect, cv2.CV_32F, *order, ksize=1) / 2 for order in ((1, 0), (0, 1)))
    centre_x, centre_y = placement.centre(layer.shape)

    normal, target = np.zeros((6, 6)), np.zeros(6)
    for axis in (0, 1):
        contrast = channel_sum(np.abs(steps(effect, axis)))
        rows, columns = np.nonzero(cv2.blur(contrast, (3, 3)) > 0.08 * contrast.max())
        stride = len(rows) // _STEPS_FITTED + 1
        here = rows[::stride], columns[::stride]
        there = here[0] + 1 - axis, here[1] + axis
        step = steps(photo, axis)
        residual = step[here] * (transmission[here] + transmission[there])[:, None] / 2
        energy = channel_sum(step * step)
        weight = 1 / (_NOISE_ENERGY + 0.3 * energy + cv2.blur(energy, (9, 9)))[here]
        dx, dy, *others = (values[there] - values[here] for values in (by_x, by_y, effect, detail))
        if placement.is_artwork:  # or the photo's own steps, which are in the residual too, would lower the strength
            others[0] += (ground[there] - ground[here]) * (laid[here][:, 3:] + laid[there][:, 3:]) / 2
        widening, heightening = dx * (here[1][:, None] - centre_x), dy * (here[0][:, None] - centre_y)
        design = (np.stack([dx, dy, widening, heightening, *others]) * np.sqrt(weight)[:, None]).reshape(6, -1)
        normal += design @ design.T
        target += design @ (residual * np.sqrt(weight)[:, None]).ravel()
    limits = np.array([placement.scale, placement.scale, 2 / layer.shape[1], 2 / layer.shape[0], 0.5, 0.5])
    # Central differences understate the slope of a sharp edge, so a whole step in place would overshoot.
    damping = [0.6, 0.6, 0.6, 0.6, 1, 1]
    return np.clip(np.linalg.solve(normal + np.diag(limits**-2), target) * damping, -limits, limits).tolist()


def _effect(laid: Layer, photo: np.ndarray) -> np.ndarray:
    """What the mark adds to a photo."""
    return 255 * cv2.cvtColor(laid, cv2.COLOR_RGBA2RGB) - cv2.merge([laid[..., 3]] * 3) * photo


def _edge_energy(values: np.ndarray) -> np.ndarray:
    """The squared steps from each pixel to its four neighbours."""
    down, across = (channel_sum(np.square(steps(values, axis))) for axis in (0, 1))
    down, across = np.pad(down, ((1, 1), (0, 0))), np.pad(across, ((0, 0), (1, 1)))
    return (down[1:] + down[:-1] + across[:, 1:] + across[:, :-1]) / 4


def _weighted_mean(values: np.ndarray, weights: np.ndarray, sigma: float) -> np.ndarray:
    weights = cv2.merge([weights + 1e-4] * (values.shape[2] if values.ndim == 3 else 1))
    return cv2.GaussianBlur(values * weights, (0, 0), sigma) / cv2.GaussianBlur(weights, (0, 0), sigma)
