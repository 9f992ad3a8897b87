"""Adding a batch of rows to one component's sums, which are taken about a point, its *anchor*.

A component with a share of most rows, in few features, takes them straight from the panels. Any
other lists the rows that it has a share of, and takes those with features in the lanes.

Products of two features are kept by *strips*: strip s holds a row for each feature g from s x lanes
on, and in it the products of g with the features s x lanes + lane. That is little over a triangle.
"""

from typing import NamedTuple

import numpy as np

from .._engine.endings import AddToSums
from .._engine.jit import inline
from .._engine.memory import append_bits, item_at, lanes_of, load, load_first, load_wide, store
from .._engine.metrics import Products
from .._engine.simd import bits, convert, fma, full_like, sum_lanes, sum_of_each, where
from .._engine.tile import scan

FIRSTS, SQUARES, COUNT = range(3)


class Tally(NamedTuple):
    """The first axis of the sums is that of the copies."""

    anchors: np.ndarray  # Empty if nothing is to be summed.
    sums: np.ndarray  # (k, 3, features in whole strips). The count is the first item of its row.
    products: np.ndarray  # (k or 1 if pooled, rows of all strips or 0 if unwanted, lanes).
    strip_rows: np.ndarray  # Feature g of strip s has row `strip_rows[s] + g`.
    most_listed: float  # The share of a batch up to which listing its rows is faster.


class ScatterSpace(NamedTuple):
    """One worker's."""

    counting: np.ndarray
    listed: np.ndarray
    strip: np.ndarray  # The listed rows less the anchor, in one strip's features.
    weighted: np.ndarray  # The same times their shares, in all features.


@inline
def _add_powers(
    panels: np.ndarray, shares: np.ndarray, anchor: np.ndarray, sums: np.ndarray
) -> None:
    """Two features at a time, or the multiply-adds would wait on one another."""
    d, lanes, stride = len(anchor), lanes_of(panels), panels.shape[1] * lanes_of(panels)
    for f in range(0, d, 2):
        g = min(f + 1, d - 1)
        f_firsts = f_squares = g_firsts = g_squares = full_like(load_wide(shares, 0), 0.0)
        for p in range(len(panels)):
            x = load_wide(panels, p * stride + f * lanes) - item_at(anchor, f)
            y = load_wide(panels, p * stride + g * lanes) - item_at(anchor, g)
            x_pull, y_pull = x * load_wide(shares, p * lanes), y * load_wide(shares, p * lanes)
            f_firsts, f_squares = f_firsts + x_pull, fma(x_pull, x, f_squares)
            g_firsts, g_squares = g_firsts + y_pull, fma(y_pull, y, g_squares)
        # After an odd last feature comes padding.
        store(sums[FIRSTS], f, load(sums[FIRSTS], f, 2) + sum_of_each((f_firsts, g_firsts)))
        store(sums[SQUARES], f, load(sums[SQUARES], f, 2) + sum_of_each((f_squares, g_squares)))


@inline
def _add_products(
    panels: np.ndarray,
    shares: np.ndarray,
    anchor: np.ndarray,
    products: np.ndarray,
    strip_rows: np.ndarray,
    pulls: np.ndarray,
) -> None:
    d, lanes, stride = len(anchor), lanes_of(panels), panels.shape[1] * lanes_of(panels)
    for f in range(d - 1):
        offset = item_at(anchor, f)
        for p in range(len(panels)):
            x = load_wide(panels, p * stride + f * lanes) - offset
            store(pulls, p * lanes, x * load_wide(shares, p * lanes))
        for g in range(f + 1, d):
            total = full_like(load_wide(shares, 0), 0.0)
            for p in range(len(panels)):
                y = load_wide(panels, p * stride + g * lanes) - item_at(anchor, g)
                total = fma(load_wide(pulls, p * lanes), y, total)
            products[strip_rows[f // lanes] + g, f % lanes] += sum_lanes(total)


@inline
def _add_listed(
    X: np.ndarray,
    listed: np.ndarray,
    shares: np.ndarray,
    anchor: np.ndarray,
    sums: np.ndarray,
    products: np.ndarray,
    strip_rows: np.ndarray,
    space: ScatterSpace,
) -> None:
    d, lanes, like = len(anchor), lanes_of(shares), load_wide(shares, 0)
    for s in range(len(strip_rows) - 1, -1, -1):  # A strip needs the later features weighted.
        f = s * lanes
        offset = load_first(anchor, f, d - f, like)
        firsts, squares = load_wide(sums[FIRSTS], f), load_wide(sums[SQUARES], f)
        for at in range(len(listed)):
            x = convert(load_first(X, listed[at] * d + f, d - f, like), like) - offset
            pull = x * item_at(shares, listed[at])
            firsts, squares = firsts + pull, fma(pull, x, squares)
            if len(products):
                store(space.strip, at * lanes, x)
                store(space.weighted, at * space.weighted.shape[1] + f, pull)
        store(sums[FIRSTS], f, firsts)
        store(sums[SQUARES], f, squares)
        if len(products):
            ending = AddToSums(products, strip_rows[s] * lanes)
            by_feature = space.weighted[: len(listed)].T
            scan(Products(0.0), ending, 0, space.strip, by_feature, space.counting[f:d])


@inline
def _scale(shares: np.ndarray, factors: np.ndarray, n_rows: int) -> tuple[float, float]:
    """Multiply the shares by the factors. Returns their sum, and how many are positive."""
    total = n_positive = zero = full_like(load_wide(shares, 0), 0.0)
    for at in range(0, n_rows, lanes_of(shares)):
        scaled = load_wide(shares, at) * load_wide(factors, at)
        store(shares, at, scaled)
        total, n_positive = total + scaled, where(scaled > zero, n_positive + 1.0, n_positive)
    return sum_lanes(total), sum_lanes(n_positive)


@inline
def add_batch(
    X: np.ndarray,
    panels: np.ndarray,
    table: np.ndarray,
    factors: np.ndarray,
    tally: Tally,
    copy: int,
    space: ScatterSpace,
) -> None:
    """Component j's share of row i is `table[j, i] * factors[i]`. `panels` hold X."""
    lanes = lanes_of(table)
    for j in range(len(table)):
        shares, anchor, sums = table[j], tally.anchors[j], tally.sums[copy, j]
        products = tally.products[copy, min(j, tally.products.shape[1] - 1)]
        total, n_positive = _scale(shares, factors, len(X))
        sums[COUNT, 0] += total
        if n_positive > tally.most_listed * len(X):
            _add_powers(panels, shares, anchor, sums)
            if len(products):
                _add_products(panels, shares, anchor, products, tally.strip_rows, space.weighted)
        elif n_positive:
            count = 0
            for first in range(0, len(X), 64):  # Whole words: each costs a mispredicted branch.
                word = 0
                for at in range(first, min(first + 64, len(X)), lanes):
                    word |= bits(load_wide(shares, at) > 0.0) << (at - first)
                count = append_bits(space.listed, count, first, word)
            _add_listed(
                X, space.listed[:count], shares, anchor, sums, products, tally.strip_rows, space
            )
