"""The courses of a block's rows. Block coordinates: v along the rows, u across, in metres."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ddf_perception.arrays import Array

NO_ROW = -1


def nearest_row(u: Array, rows_u: Array, reach_m: float) -> tuple[Array, Array]:
    """Each point's row, or NO_ROW, and its offset from it. Rows that are absent are NaN."""
    order = np.argsort(rows_u)[: np.isfinite(rows_u).sum()]
    if not len(order):
        return np.full(len(u), NO_ROW), np.zeros(len(u))
    row = order[np.searchsorted((rows_u[order][1:] + rows_u[order][:-1]) / 2, u)]
    off_m = u - rows_u[row]
    return np.where(np.abs(off_m) < reach_m, row, NO_ROW), off_m


def _column_means(table: Array) -> Array:
    """NaN for a column with no values, without numpy's warning."""
    counts = np.isfinite(table).sum(0)
    return np.where(counts > 0, np.nansum(table, 0) / np.maximum(counts, 1), np.nan)


@dataclass(frozen=True)
class Rows:
    knots_v: Array  # evenly spaced
    course_u: Array  # (knot, row); NaN where the row does not run

    def __len__(self) -> int:
        return self.course_u.shape[1]

    def __getitem__(self, chosen: Array) -> "Rows":
        return Rows(self.knots_v, self.course_u[:, chosen])

    def _place(self, v: Array) -> tuple[Array, Array]:
        place = (v - self.knots_v[0]) / (self.knots_v[1] - self.knots_v[0])
        knot = np.clip(np.floor(place).astype(np.int32), 0, len(self.knots_v) - 2)
        return knot, place - knot

    def u_at(self, row: Array, v: Array) -> Array:
        knot, share = self._place(v)
        start_u = self.course_u[knot, row]
        return start_u + (self.course_u[knot + 1, row] - start_u) * share

    def assign(self, u: Array, v: Array, reach_m: float) -> Array:
        """Each point's row, or NO_ROW. `v` is ascending."""
        knot, share = self._place(v)
        rows = np.full(len(u), NO_ROW, np.int32)
        starts = np.searchsorted(knot, np.arange(len(self.knots_v)))
        for index, (start, end) in enumerate(zip(self.course_u, self.course_u[1:], strict=False)):
            part = slice(starts[index], starts[index + 1])
            order = np.argsort(start + end)[: np.isfinite(start + end).sum()]
            if len(order):
                shift = np.interp(u[part], start[order], (end - start)[order])
                middle_u = u[part] + (0.5 - share[part]) * shift
                rows[part] = nearest_row(middle_u, (start + end) / 2, reach_m)[0]
        return rows

    def centred_on(self, u: Array, v: Array, row: Array) -> "Rows":
        """The courses smoothly pulled onto their plants."""
        count, total_m = (
            gaussian_filter1d(self.totals(v, row, weights), 1.0, axis=0)
            for weights in (np.ones(len(u)), u - self.u_at(row, v))
        )
        return Rows(self.knots_v, self.course_u + total_m / (count + 0.5))

    def in_order(self, reach_m: float) -> "Rows":
        """Sorted across the block, with the pieces of an interrupted row joined."""
        bend_m = np.nan_to_num(_column_means(np.diff(self.course_u, axis=0).T))
        straight_u = _column_means(self.course_u - np.append(0, np.cumsum(bend_m))[:, None])
        courses: list[Array] = []
        last_u = -np.inf
        for row in np.argsort(straight_u):
            course = self.course_u[:, row]
            apart_m = _column_means((course - courses[-1])[:, None])[0] if courses else np.inf
            if abs(straight_u[row] - last_u if np.isnan(apart_m) else apart_m) < reach_m:
                courses[-1] = np.where(np.isnan(courses[-1]), course, courses[-1])
            else:
                courses.insert(len(courses) - (apart_m < 0), course)
            last_u = straight_u[row]
        return Rows(self.knots_v, np.column_stack(courses))

    def spacings_m(self, standing: Array) -> Array:
        """From each row to the next, square to them, over the knots where both are `standing`."""
        apart_m = np.diff(np.where(standing, self.course_u, np.nan), axis=1)
        slope = np.nan_to_num(np.gradient(self.course_u[:, 1:], self.knots_v, axis=0))
        return _column_means(apart_m / np.hypot(1, slope))

    def totals(self, v: Array, row: Array, weights: Array | None = None) -> Array:
        """The count or the weight of the points at each (knot, row)."""
        knot, share = self._place(v)
        cell = (knot + (share > 0.5)) * len(self) + row
        return np.bincount(cell, weights, self.course_u.size).reshape(-1, len(self))

    def with_rows_between(self, between: list[tuple[int, float]]) -> "Rows":
        """Adds a row after each given one, that share of the way to the next."""
        after = np.array([row for row, _ in between], int)
        shares = np.array([share for _, share in between])
        added = self.course_u[:, after] * (1 - shares) + self.course_u[:, after + 1] * shares
        return Rows(self.knots_v, np.insert(self.course_u, after + 1, added, axis=1))
