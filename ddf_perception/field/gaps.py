"""Missing seedlings: sites in a row's rhythm that were sown, were seen well, and hold no plant."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.special import ndtr

from ddf_perception.arrays import Array
from ddf_perception.field.pairing import UNPAIRED, pair_nearest
from ddf_perception.field.rows import NO_ROW, Rows
from ddf_perception.field.sown import SownGround

MISS_SPACINGS = 1.5
_ROOM_FOR_A_ROW = 0.55
_ON_SITE_SPACINGS = 0.3
_SHORTEST_OPEN_M = 1.0  # a stretch without a plant at each end must be this long to be a gap

Seen = Callable[[Array], Array]


@dataclass(frozen=True)
class Gaps:
    """In block coordinates, (u, v)."""

    ends_uv: Array  # (gap, 2, 2)
    sites_uv: Array
    site_row: Array
    site_gap: Array
    site_confidence: Array
    # For each plant, the distance to the next in its row; NaN if that ground is unknown or unsown.
    plant_to_next_m: Array


def find_gaps(
    rows: Rows,
    plants_uv: Array,
    plant_row: Array,
    holes_uv: Array,
    spacing_m: float,
    closest_rows_m: float,
    seen: Seen,
) -> Gaps:
    """Plants are sorted by row, then along it."""
    row, v, real = _with_row_ends(rows, plant_row, plants_uv[:, 1], spacing_m)
    same_row = row[1:] == row[:-1]
    closed = same_row & real[1:] & real[:-1]
    lengths_m = np.hypot(np.diff(v), np.nan_to_num(np.diff(rows.u_at(row, v))))
    spacings = np.where(closed, lengths_m, np.diff(v)) * same_row / spacing_m
    counts = np.maximum(np.rint(spacings).astype(np.int32) - 1, 0)
    # Short of a miss by rhythm alone, an empty hole in the middle can still prove one.
    doubtful = closed & (spacings > 1.3) & (counts == 0)
    counts[doubtful] = 1

    stretch = np.repeat(np.arange(len(counts)), counts)
    place = np.arange(len(stretch)) - (np.cumsum(counts) - counts)[stretch] + 1
    step_v = (v[stretch + 1] - v[stretch]) / (counts[stretch] + 1)
    site_v, site_row = v[stretch] + place * step_v, row[stretch]
    sites_uv = np.column_stack([rows.u_at(site_row, site_v), site_v])
    valid = np.isfinite(sites_uv[:, 0])
    valid[valid] = seen(sites_uv[valid])

    hole = np.full(len(stretch), UNPAIRED)
    reach_m = spacing_m * np.where(closed[stretch], _ON_SITE_SPACINGS, 0.5)
    hole[valid] = pair_nearest(sites_uv[valid], holes_uv, 0.5 * spacing_m)
    has_hole = hole != UNPAIRED
    has_hole[has_hole] = (
        np.hypot(*(holes_uv[hole[has_hole]] - sites_uv[has_hole]).T) < reach_m[has_hole]
    )
    valid &= has_hole | ~doubtful[stretch]

    ground = SownGround(rows, plant_row, plants_uv[:, 1], spacing_m, seen)
    holes_in, sites_in = (np.bincount(stretch, one)[stretch] for one in (has_hole, valid))
    proven = closed[stretch] & (holes_in >= 3) & (holes_in > 0.3 * sites_in)
    outermost = ~(np.roll(closed, 1) & np.roll(closed, -1))  # its end may be a weed in the headland
    tested = valid & (~closed | outermost | (lengths_m > ground.long_m))[stretch]
    sown = ground.sown(site_row[tested], site_v[tested], closed[stretch[tested]])
    valid[tested] = sown | proven[tested]
    # A row that was traced twice runs empty beside itself, where no planter could have put one.
    if (tested := tested & valid).any():
        reach = _ROOM_FOR_A_ROW * closest_rows_m
        near = KDTree(plants_uv, balanced_tree=False).query(
            sites_uv[tested], 4, distance_upper_bound=reach
        )[1]
        theirs = np.append(plant_row, NO_ROW)[near]
        valid[tested] = ((theirs == NO_ROW) | (theirs == site_row[tested, None])).all(1)

    first = valid & ((place == 1) | ~np.roll(valid, 1))
    run = np.cumsum(first) - 1
    run_sites, run_stretch = np.bincount(run[valid], minlength=first.sum()), stretch[first]
    whole = closed[run_stretch] & (run_sites == counts[run_stretch])
    kept = whole | (run_sites * spacing_m >= _SHORTEST_OPEN_M)
    valid[valid] = kept[run[valid]]
    ends_v = site_v[first, None] + step_v[first, None] * np.column_stack(
        [-np.ones(len(kept)), run_sites]
    )
    ends_u = rows.u_at(site_row[first, None], ends_v)
    ends_u = np.where(np.isnan(ends_u), sites_uv[first, :1], ends_u)

    measured = closed & ((counts == 0) | doubtful)
    measured[run_stretch[whole]] = True
    to_next_m = np.append(np.where(measured, lengths_m, np.nan), np.nan)[real]
    confidence = _confidence(spacings[stretch], has_hole, closed[stretch], to_next_m / spacing_m)
    sites_uv[has_hole] = holes_uv[hole[has_hole]]
    return Gaps(
        np.stack([ends_u, ends_v], -1)[kept],
        sites_uv[valid],
        site_row[valid],
        (np.cumsum(kept) - 1)[run[valid]],
        confidence[valid],
        to_next_m,
    )


def standing_on_sites(
    gaps: Gaps, spots_uv: Array, holes_uv: Array, spacing_m: float, regular: bool
) -> tuple[Array, Array]:
    """The spots that lie on an empty site, with no hole to prove it empty; and the sites."""
    # Drilled seed falls anywhere along its row, and all of a gap is that close to some site.
    reach_m = spacing_m * (_ON_SITE_SPACINGS if regular else 2 * _ON_SITE_SPACINGS)
    site = pair_nearest(spots_uv, gaps.sites_uv, reach_m)
    spots = np.flatnonzero(site != UNPAIRED)
    spots = spots[pair_nearest(spots_uv[spots], holes_uv, 0.5 * spacing_m) == UNPAIRED]
    return spots, site[spots]


def _with_row_ends(
    rows: Rows, row: Array, v: Array, spacing_m: float
) -> tuple[Array, Array, Array]:
    """Adds a mark at both ends of every row, a whole number of spacings from its outer plants."""
    numbers = np.arange(len(rows))
    runs = np.isfinite(rows.course_u)
    low_v, high_v = rows.knots_v[runs.argmax(0)], rows.knots_v[::-1][runs[::-1].argmax(0)]
    start, end = np.searchsorted(row, numbers), np.searchsorted(row, numbers, "right")
    first_v = np.where(end > start, v[np.minimum(start, len(v) - 1)], low_v)
    last_v = np.where(end > start, v[end - 1], low_v)
    before_v = first_v - spacing_m * np.ceil((first_v - low_v) / spacing_m)
    after_v = last_v + spacing_m * np.ceil((high_v - last_v) / spacing_m)
    at, marks_v = (
        np.column_stack([start, end]).ravel(),
        np.column_stack([before_v, after_v]).ravel(),
    )
    real = np.insert(np.ones(len(v), bool), at, False)
    return np.insert(row, at, np.repeat(numbers, 2)), np.insert(v, at, marks_v), real


def _confidence(spacings: Array, has_hole: Array, closed: Array, all_spacings: Array) -> Array:
    """How far the stretch is past a miss, given how much this stand scatters; a hole adds to it."""
    usual = all_spacings[all_spacings < MISS_SPACINGS]
    scatter = max(0.1, float(usual.std())) if len(usual) else 0.3
    by_rhythm = np.where(closed, 0.97, 0.8) * ndtr((spacings - MISS_SPACINGS) / scatter)
    return 1 - (1 - by_rhythm) * np.where(has_hole, 0.2, 1.0)
