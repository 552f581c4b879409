"""Reads a crop from points: which are plants in rows, and where the rows have gaps."""

from dataclasses import dataclass, fields, replace
from operator import getitem
from typing import NamedTuple

import numpy as np
import shapely
from scipy.spatial import KDTree

from ddf_perception.arrays import Array
from ddf_perception.field.bearings import Block, find_blocks
from ddf_perception.field.gaps import Seen, find_gaps, standing_on_sites
from ddf_perception.field.layout import Layout
from ddf_perception.field.rows import NO_ROW, Rows
from ddf_perception.field.spacing import (
    PatternFit,
    estimate_pattern,
    fit_pattern,
    measure_plant_spacing,
)
from ddf_perception.field.tracing import trace_rows

_FEWEST_IN_ROWS = 0.5  # of a block's plants; with fewer it is a patch of weeds


class Spots(NamedTuple):
    plants_xy: Array
    holes_xy: Array
    doubted_xy: Array = np.empty((0, 2))  # weeds, unless the planter put a seed just there


@dataclass(frozen=True)
class Planting:
    """One block, as measured."""

    bearing_deg: float
    rows: int
    plants: int
    plant_spacing_m: float
    row_spacing_m: tuple[float, ...]
    stated_fit: PatternFit | None  # of the field file's pattern, if the pictures bear it out
    disagreements: tuple[str, ...]
    sample: int = 0  # the patch of ground that it is in, on a sampling flight


@dataclass(frozen=True)
class Stand:
    """Rows are numbered from 0 across each block in turn."""

    blocks: list[Planting]
    plant_index: Array  # into the plants given, and then the doubted; the rest are weeds
    plant_row: Array
    plant_to_next_m: Array
    missing_xy: Array
    missing_row: Array
    missing_gap: Array
    missing_confidence: Array
    gap_ends_xy: Array

    @property
    def gap_lengths_m(self) -> Array:
        return np.hypot(*(self.gap_ends_xy[:, 1] - self.gap_ends_xy[:, 0]).T)

    @classmethod
    def joined(cls, parts: "list[Stand]") -> "Stand":
        parts = [empty_stand(), *parts]
        rows = np.cumsum([0, *(sum(block.rows for block in part.blocks) for part in parts)])
        gaps = np.cumsum([0, *(len(part.gap_ends_xy) for part in parts)])
        shifts = {"plant_row": rows, "missing_row": rows, "missing_gap": gaps}
        arrays = {}
        for name in (field.name for field in fields(cls)[1:]):
            pairs = zip(parts, shifts.get(name, 0 * rows), strict=False)
            arrays[name] = np.concatenate([getattr(part, name) + shift for part, shift in pairs])
        return cls([block for part in parts for block in part.blocks], **arrays)


def empty_stand() -> Stand:
    whole, real = np.empty(0, int), np.empty(0)
    return Stand([], whole, whole, real, np.empty((0, 2)), whole, whole, real, np.empty((0, 2, 2)))


def read_stand(spots: Spots, seen: shapely.Geometry, layout: Layout) -> Stand:
    blocks = find_blocks(spots.plants_xy)
    return Stand.joined([_read_block(one, spots, seen, layout) for one in blocks])


def read_samples(spots: Spots, patches: Array, layout: Layout) -> Stand:
    """Patches that no picture ties together are read one by one: their rows need not line up."""
    parts, trees = [], [KDTree(xy, balanced_tree=False) for xy in spots]
    for number, patch in enumerate(patches):
        plants, _, doubted = chosen = [_on(patch, tree) for tree in trees]
        part = read_stand(Spots(*map(getitem, spots, chosen)), patch, layout)
        blocks = [replace(block, sample=number) for block in part.blocks]
        index = np.append(plants, len(spots.plants_xy) + doubted)[part.plant_index]
        parts.append(replace(part, blocks=blocks, plant_index=index))
    return Stand.joined(parts)


def _on(patch: shapely.Geometry, points: KDTree) -> Array:
    middle, reach_m = patch.envelope.centroid.coords[0], patch.envelope.length / 4
    near = np.array(points.query_ball_point(middle, reach_m), int)
    return near[shapely.contains_xy(patch, points.data[near])]


def _read_block(block: Block, spots: Spots, seen_ground: shapely.Geometry, layout: Layout) -> Stand:
    points_xy = spots.plants_xy
    sin, cos = np.sin(block.angle_rad), np.cos(block.angle_rad)
    block_from_map = np.array([[sin, -cos], [cos, sin]])
    members = block.members[np.argsort(points_xy[block.members] @ block_from_map[1])]
    u, v = block_from_map @ points_xy[members].T
    # At the very edge of the seen ground, a site's plant may stand just outside.
    inner = seen_ground.buffer(-block.half_row_m, quad_segs=1)
    shapely.prepare(inner)

    def seen(uv: Array) -> Array:
        return shapely.contains_xy(inner, uv @ block_from_map)

    rows = _crop_rows(u, v, block, seen)
    row = rows.assign(u, v, block.half_row_m)
    if (row != NO_ROW).mean() < _FEWEST_IN_ROWS:
        return empty_stand()
    spacings_m = rows.spacings_m(rows.totals(v[row != NO_ROW], row[row != NO_ROW]) > 0)
    fit, stated_fit, complaints = _row_pattern(spacings_m, layout)
    if fit and fit.dead_rows:
        rows = rows.with_rows_between(fit.dead_rows)
        row = rows.assign(u, v, block.half_row_m)

    order = np.argsort(row, kind="stable")[(row == NO_ROW).sum() :]
    members, plants_uv, row = members[order], np.column_stack([u[order], v[order]]), row[order]
    del u, v, order  # finding the gaps of a large field is the peak of all memory use
    scale = stated_fit.scale if stated_fit else 1.0
    measured_m, regular = measure_plant_spacing(_steps_m(rows, row, plants_uv[:, 1]))
    spacing_m, complaint = _plant_spacing(measured_m, regular, layout, scale)
    closest_m = fit.scale * fit.pattern_m.min() if fit else 0.0
    holes_uv, doubted_uv = (xy @ block_from_map.T for xy in (spots.holes_xy, spots.doubted_xy))
    gaps = find_gaps(rows, plants_uv, row, holes_uv, spacing_m, closest_m, seen)
    doubted, site = standing_on_sites(gaps, doubted_uv, holes_uv, spacing_m, regular)
    if len(doubted):
        members = np.append(members, len(points_xy) + doubted.astype(np.int32))
        plants_uv = np.vstack([plants_uv, doubted_uv[doubted]])
        row = np.append(row, gaps.site_row[site])
        order = np.lexsort([plants_uv[:, 1], row])
        members, plants_uv, row = members[order], plants_uv[order], row[order]
        del gaps, order
        gaps = find_gaps(rows, plants_uv, row, holes_uv, spacing_m, closest_m, seen)
    planting = Planting(
        bearing_deg=float(90 - np.degrees(block.angle_rad) + _mean_turn_deg(rows)) % 180,
        rows=len(rows),
        plants=len(row),
        plant_spacing_m=spacing_m,
        row_spacing_m=tuple((fit.pattern_m * fit.scale).tolist())
        if fit
        else layout.row_spacing_m or (),
        stated_fit=stated_fit,
        disagreements=(*complaints, *complaint),
    )
    return Stand(
        [planting],
        members,
        row,
        gaps.plant_to_next_m,
        gaps.sites_uv @ block_from_map,
        gaps.site_row,
        gaps.site_gap,
        gaps.site_confidence,
        gaps.ends_uv @ block_from_map,
    )


def _crop_rows(u: Array, v: Array, block: Block, seen: Seen) -> Rows:
    """The traced rows, less those that are only weeds which happened to line up."""
    rows = trace_rows(u, v, block)
    row = rows.assign(u, v, block.half_row_m)
    on_row = row != NO_ROW
    if not on_row.any():
        return rows[np.empty(0, int)]
    rows = rows.centred_on(u[on_row], v[on_row], row[on_row])
    knot, number = np.nonzero(np.isfinite(rows.course_u))
    visible = seen(np.column_stack([rows.course_u[knot, number], rows.knots_v[knot]]))
    plants = np.bincount(row[on_row], minlength=len(rows))
    density = plants / np.maximum(np.bincount(number, visible, len(rows)), 1)
    return rows[density >= 0.25 * np.median(density[row[on_row]])].in_order(block.half_row_m)


def _steps_m(rows: Rows, row: Array, v: Array) -> Array:
    return np.hypot(np.diff(rows.u_at(row, v)), np.diff(v))[row[1:] == row[:-1]]


def _mean_turn_deg(rows: Rows) -> float:
    slopes = np.diff(rows.course_u, axis=0) / (rows.knots_v[1] - rows.knots_v[0])
    return float(np.degrees(np.arctan(np.nanmedian(slopes))))


def _row_pattern(
    spacings_m: Array, layout: Layout
) -> tuple[PatternFit | None, PatternFit | None, list[str]]:
    """The pattern to go by; the field file's, if that is the one; and any complaint about it."""
    if not np.isfinite(spacings_m).any():
        return None, None, []
    if layout.row_spacing_m:
        stated = fit_pattern(spacings_m, np.array(layout.row_spacing_m))
        if stated.matched_share >= 0.6:
            return stated, stated, []
    pattern_m = estimate_pattern(spacings_m)
    found = ", ".join(f"{step:.2f}" for step in pattern_m)
    complaint = f"The field file's row_spacing_m does not fit the pictures; using [{found}]."
    return fit_pattern(spacings_m, pattern_m), None, [complaint] if layout.row_spacing_m else []


def _plant_spacing(
    measured_m: float, regular: bool, layout: Layout, scale: float
) -> tuple[float, list[str]]:
    if layout.plant_spacing_m is None:
        return measured_m, []
    stated_m = layout.plant_spacing_m * scale
    ratio = measured_m / stated_m
    # A poor stand shows longer distances than were sown, never shorter; drilled seed scatters.
    agrees = 0.87 < ratio < 1.15 if regular else 0.6 < ratio < 2.5
    if agrees:
        return measured_m if regular else stated_m, []
    stated = f"The field file's plant_spacing_m of {layout.plant_spacing_m:g}"
    return measured_m, [f"{stated} does not fit the pictures; using {measured_m:.3f}."]
