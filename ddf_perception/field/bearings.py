"""Which way the rows run, and how close the nearest two are."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import KDTree

from ddf_perception.arrays import Array
from ddf_perception.field.peaks import peaks, prominences

FEWEST_PLANTS = 25
_NEIGHBOURS = FEWEST_PLANTS - 1
_BINS = 90
_SAMPLED = 1500
_WIDEST_HALF_ROW_M = 0.09


class Block(NamedTuple):
    """Plants whose rows run one way."""

    members: Array
    angle_rad: float  # from east toward north
    half_row_m: float  # how far from its row's line a plant may stand
    step_m: float  # the usual distance to the next plant


def find_blocks(plants_xy: Array) -> list[Block]:
    if len(plants_xy) < FEWEST_PLANTS:
        return []
    tree = KDTree(plants_xy, balanced_tree=False)
    everyone = np.arange(len(plants_xy), dtype=np.int32)
    angles = _modes(_directions(tree, _sample(everyone))[0])
    labels = _labels(tree, angles) if len(angles) > 1 else np.zeros(len(everyone), int)
    blocks = []
    for label, angle in enumerate(angles):
        members = everyone[labels == label]
        if len(members) >= FEWEST_PLANTS:
            directions, offsets = _directions(tree, _sample(members))
            in_row = offsets * np.exp(-1j * directions)[:, None]
            half_row_m = _half_row_m(np.abs(in_row.imag).ravel())
            ahead = np.where((np.abs(in_row.imag) < half_row_m) & (in_row.real > 0), in_row.real, 9)
            blocks.append(Block(members, float(angle), half_row_m, float(np.median(ahead.min(1)))))
    return blocks


def _sample(indices: Array) -> Array:
    return indices[:: 1 + len(indices) // _SAMPLED]


def _directions(tree: KDTree, chosen: Array) -> tuple[Array, Array]:
    """For each chosen plant, the direction in which most neighbours line up; and their offsets."""
    neighbours = tree.query(tree.data[chosen], k=_NEIGHBOURS + 1)[1][:, 1:]
    offsets = (tree.data[neighbours] - tree.data[chosen, None]) @ [1, 1j]
    bins = (np.angle(offsets) / np.pi * _BINS // 1).astype(int) % _BINS
    cells = (bins + _BINS * np.arange(len(chosen))[:, None]).ravel()
    votes = np.bincount(cells, minlength=_BINS * len(chosen)).reshape(-1, _BINS).astype(np.float32)
    rough = (gaussian_filter1d(votes, 1.5, mode="wrap").argmax(1) + 0.5) * np.pi / _BINS
    turned = (offsets * np.exp(-1j * rough)[:, None]) ** 2
    aligned = np.where(np.abs(np.angle(turned)) < 0.2, turned, 0)
    return rough + np.angle(aligned.sum(1)) / 2, offsets


def _modes(directions: Array) -> Array:
    counts = np.histogram(directions % np.pi, _BINS, (0, np.pi))[0]
    smooth = gaussian_filter1d(counts / counts.sum(), 2.0, mode="wrap")
    thrice = np.tile(smooth, 3)
    found = peaks(thrice, least=0.004, apart=8)
    distinct = (prominences(thrice, found) > 0.6 * thrice[found]) & (found // _BINS == 1)
    return (found[distinct] % _BINS + 0.5) * np.pi / _BINS


def _labels(tree: KDTree, angles: Array) -> Array:
    """Each plant goes with the bearing that most of its neighbours have."""
    chunks = np.array_split(np.arange(tree.n), 1 + tree.n // 20_000)
    own = np.concatenate(
        [np.cos(2 * (_directions(tree, chunk)[0][:, None] - angles)).argmax(1) for chunk in chunks]
    )
    around = (own[tree.query(tree.data[chunk], k=_NEIGHBOURS)[1]] for chunk in chunks)
    choices = np.arange(len(angles))
    return np.concatenate([(votes[..., None] == choices).sum(1).argmax(1) for votes in around])


def _half_row_m(sideways_m: Array) -> float:
    """Nearly half the way to a twin row, which shows as a second peak of sideways offsets."""
    step_m = 0.005
    counts = np.histogram(sideways_m, np.arange(0, 2.5 * _WIDEST_HALF_ROW_M, step_m))[0]
    smooth = gaussian_filter1d(counts.astype(float), 2.0)
    twins = peaks(smooth)
    twins = twins[prominences(smooth, twins) >= 0.08 * smooth.max()]
    twins_m = (twins[twins * step_m > 0.05] + 0.5) * step_m
    return float(min([_WIDEST_HALF_ROW_M, *0.45 * twins_m]))
