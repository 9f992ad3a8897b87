"""The online steps of each rule, one row after another.

A rule is a named tuple whose `step(book, x, label, rate)` learns from one row.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .._engine.jit import inline, kernel, method, subroutine
from .._engine.memory import load, load_first, store
from .._engine.simd import convert, fma, splat, sum_lanes
from .codebook import (
    NO_CLASS,
    WIDTH,
    Codebook,
    measure_sq_distances,
    move_towards,
    multiply,
    nearest,
    subtract,
)

step = method("step")
_LARGEST_PULL = 0.5  # The gradient has no bound where two prototypes and the row nearly meet.


@inline
def _tamed(rate: float, sq_distance: float, sq_reach: float) -> float:
    """The rate at which a row beyond the reach moves a prototype no further than one at it."""
    return rate if sq_distance <= sq_reach else rate * math.sqrt(sq_reach / sq_distance)


class Lvq1(NamedTuple):
    sq_reach: float

    def step(self, book: Codebook, x: np.ndarray, label: float, rate: float) -> None:
        measure_sq_distances(book.prototypes, x, book.sq_distances)
        winner, least = nearest(book, NO_CLASS, False)
        rate = _tamed(rate, least, self.sq_reach)
        move_towards(book.prototypes[winner], x, rate if book.classes[winner] == label else -rate)


class Lvq3(NamedTuple):
    """With an epsilon of 0 it is LVQ2.1."""

    sq_reach: float
    least_sq_ratio: float  # Of the two least distances, for the row to be in the window.
    epsilon: float

    def step(self, book: Codebook, x: np.ndarray, label: float, rate: float) -> None:
        measure_sq_distances(book.prototypes, x, book.sq_distances)
        first, least = nearest(book, NO_CLASS, False)
        book.sq_distances[first] = np.inf
        second, runner_up = nearest(book, NO_CLASS, False)
        is_first_right, is_second_right = (
            book.classes[first] == label,
            book.classes[second] == label,
        )
        if runner_up == np.inf:
            return
        rate = _tamed(rate, least, self.sq_reach)
        if is_first_right != is_second_right and least > self.least_sq_ratio * runner_up:
            move_towards(book.prototypes[first], x, rate if is_first_right else -rate)
            move_towards(book.prototypes[second], x, rate if is_second_right else -rate)
        elif is_first_right and is_second_right and self.epsilon:
            move_towards(book.prototypes[first], x, rate * self.epsilon)
            move_towards(book.prototypes[second], x, rate * self.epsilon)


@inline
def _pulls(rule: Any, book: Codebook, label: float, rate: float) -> tuple[int, float, int, float]:
    """The nearest right and wrong prototypes, each with its fraction of the way towards the row."""
    right, near = nearest(book, label, True)
    wrong, far = nearest(book, label, False)
    total = near + far
    if not 0 < total < np.inf:
        return right, 0.0, wrong, 0.0
    decay = math.exp(-rule.beta * abs(near - far) / total)
    slope = 4 * decay / ((1 + decay) * (1 + decay))  # Of the sigmoid, over its steepest.
    pull = min(rate * slope * rule.typical_total / total, _LARGEST_PULL)
    return right, pull * (far / total), wrong, -pull * (near / total)


class Glvq(NamedTuple):
    beta: float
    typical_total: float  # Of a row's two squared distances. It frees the rate of the data's units.

    def step(self, book: Codebook, x: np.ndarray, label: float, rate: float) -> None:
        measure_sq_distances(book.prototypes, x, book.sq_distances)
        right, attraction, wrong, repulsion = _pulls(self, book, label, rate)
        move_towards(book.prototypes[right], x, attraction)
        move_towards(book.prototypes[wrong], x, repulsion)


@subroutine
def project_prototypes(rule: Any, book: Codebook) -> None:
    """Give the projection a norm of 1, and take the prototypes' images afresh."""
    omega, scale = rule.omega, 1 / math.sqrt(rule.sq_norm[0])
    for at in range(0, omega.size, WIDTH):
        store(omega, at, load(omega, at, WIDTH) * scale)
    rule.sq_norm[0] = 1
    for j in range(len(book.prototypes)):
        multiply(omega, book.prototypes[j], rule.images[j])


@inline
def _add_two(row: np.ndarray, a: float, u: np.ndarray, b: float, v: np.ndarray) -> None:
    for f in range(0, len(row), WIDTH):
        store(row, f, fma(load(u, f, WIDTH), a, fma(load(v, f, WIDTH), b, load(row, f, WIDTH))))


class Gmlvq(NamedTuple):
    """The metric is |Ω(x - w)|² / |Ω|². Ω changes by two outer products in a step, and so do the
    prototypes' images Ωw, which makes a step cost (k + d) d and not k d².
    """

    beta: float
    typical_total: float
    metric_rate: float  # As a multiple of the prototypes' rate.
    omega: np.ndarray
    sq_norm: np.ndarray  # One number. Dividing by it where it matters saves a pass over Ω.
    images: np.ndarray
    vectors: np.ndarray  # Scratch: 5 rows as wide as a prototype.
    overlaps: np.ndarray  # Scratch: 2 rows with an item for each prototype.

    def step(self, book: Codebook, x: np.ndarray, label: float, rate: float) -> None:
        omega, images, prototypes, work = self.omega, self.images, book.prototypes, self.vectors
        image, gain = work[0], 1 / self.sq_norm[0]
        multiply(omega, x, image)
        measure_sq_distances(images, image, book.sq_distances)
        scaled = Glvq(self.beta, self.typical_total * self.sq_norm[0])
        right, attraction, wrong, repulsion = _pulls(scaled, book, label, rate)
        if attraction == 0 and repulsion == 0:
            return
        to_right, to_wrong, right_image, wrong_image = work[1], work[2], work[3], work[4]
        subtract(x, prototypes[right], to_right)
        subtract(x, prototypes[wrong], to_wrong)
        subtract(image, images[right], right_image)
        subtract(image, images[wrong], wrong_image)
        stretch = -self.metric_rate / self.typical_total
        multiply(prototypes, to_right, self.overlaps[0])
        multiply(prototypes, to_wrong, self.overlaps[1])
        for j in range(len(images)):
            a, b = attraction * self.overlaps[0, j], repulsion * self.overlaps[1, j]
            _add_two(images[j], stretch * a, right_image, stretch * b, wrong_image)

        squares, winner, loser = splat(0.0, WIDTH), prototypes[right], prototypes[wrong]
        for r in range(len(omega)):
            a, b = attraction * right_image[r], repulsion * wrong_image[r]
            for f in range(0, len(omega), WIDTH):
                old = load(omega, r * len(omega) + f, WIDTH)
                store(winner, f, fma(old, a * gain, load(winner, f, WIDTH)))
                store(loser, f, fma(old, b * gain, load(loser, f, WIDTH)))
                new = fma(load(to_wrong, f, WIDTH), stretch * b, old)
                new = fma(load(to_right, f, WIDTH), stretch * a, new)
                store(omega, r * len(omega) + f, new)
                squares = fma(new, new, squares)
        self.sq_norm[0] = sum_lanes(squares)
        multiply(omega, winner, images[right])
        multiply(omega, loser, images[wrong])
        if self.sq_norm[0] > 4:  # It never shrinks: the gradient is at right angles to Ω.
            project_prototypes(self, book)


@kernel
def refresh_images(rule: Gmlvq, book: Codebook) -> None:
    project_prototypes(rule, book)


@kernel
def learn(
    rule: Any, book: Codebook, X: np.ndarray, labels: np.ndarray, rates: np.ndarray, x: np.ndarray
) -> None:
    """Take a step for each row of X, in order. `x` is scratch for one row."""
    for i in range(len(X)):
        _widen(X, i, x)
        step(rule, book, x, float(labels[i]), rates[i])


@kernel
def measure_totals(
    book: Codebook, X: np.ndarray, labels: np.ndarray, x: np.ndarray, totals: np.ndarray
) -> None:
    """Each row's squared distance to the nearest right prototype plus that to the nearest wrong."""
    for i in range(len(X)):
        _widen(X, i, x)
        measure_sq_distances(book.prototypes, x, book.sq_distances)
        label = float(labels[i])
        totals[i] = nearest(book, label, True)[1] + nearest(book, label, False)[1]


@inline
def _widen(X: np.ndarray, i: int, x: np.ndarray) -> None:
    d = X.shape[1]
    for f in range(0, d, WIDTH):
        store(x, f, convert(load_first(X, i * d + f, d - f, WIDTH), np.float64))
