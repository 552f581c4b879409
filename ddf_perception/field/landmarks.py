"""Things on the ground, each with one id however many views saw it."""

from collections.abc import Iterable, Mapping

import numpy as np
import shapely
from scipy.spatial import KDTree

from ddf_perception.arrays import Array
from ddf_perception.field.growing import Growing
from ddf_perception.field.pairing import UNPAIRED, pair_nearest
from ddf_perception.geo.viewpoint import Viewpoint

_DOUBTED, _DOUBTED_ALONE = 0.75, 0.85  # of the usual score
_IN_STEP, _ALONE_STEPS = 0.15, 2.5  # of the usual distance to the nearest plant


class Landmarks:
    """A landmark lies at the mean of its sightings. It is real if half of the views saw it."""

    def __init__(self) -> None:
        self._sums_xy = Growing(2)
        self._score_sums = Growing(None, np.float32)
        self._votes = Growing(2, np.int32)  # views that saw it, and views that should have
        self._contested = Growing(None, bool)  # some view took it and a neighbour for one thing
        self._views: list[tuple[Array, Array, Viewpoint]] = []  # ids, rays, and from where

    def __len__(self) -> int:
        return len(self._votes.rows)

    def positions_xy(self, ids: Array) -> Array:
        return self._sums_xy.rows.take(ids, 0) / self._votes.rows.take(ids, 0)[:, :1]

    def seen_by(self, views: Iterable[int]) -> Array:
        return np.unique(
            np.concatenate([np.empty(0, np.int32), *(self._views[view][0] for view in views)])
        )

    def real(self, ids: Array) -> Array:
        saw, should_have = self._votes.rows[ids].T
        return ids[2 * saw >= should_have + self._contested.rows[ids]]

    def weedy(self, ids: Array, touching_m: float) -> Array:
        """Which look like weeds or litter: the network doubted them, and they are out of step.

        A plant that touches another scores low for that reason alone.
        """
        if len(ids) < 3:
            return np.zeros(len(ids), bool)
        scores = self._score_sums.rows[ids] / self._votes.rows[ids, 0]
        scores /= np.median(scores)
        doubted = scores < _DOUBTED_ALONE
        if doubted.any():
            tree = KDTree(self.positions_xy(ids), balanced_tree=False)
            usual_m = np.median(tree.query(tree.data[:: 1 + len(ids) // 1000], [2])[0])
            apart_m = tree.query(tree.data[doubted], [2])[0][:, 0]
            out_of_step = (apart_m > touching_m) & (np.abs(apart_m / usual_m - 1) > _IN_STEP)
            alone = apart_m > _ALONE_STEPS * usual_m
            doubted[doubted] = out_of_step & (alone | (scores[doubted] < _DOUBTED))
        return doubted

    def add_view(
        self,
        rays: Array,
        viewpoint: Viewpoint,
        footprint: shapely.Geometry,
        neighbours: Mapping[int, shapely.Geometry],
        reach_m: float,
        scores: Array | None = None,
    ) -> None:
        """`neighbours` are the footprints of the earlier views nearby."""
        known = self.seen_by(neighbours)
        known_xy = self.positions_xy(known)
        close = (
            (known_xy > np.subtract(footprint.bounds[:2], reach_m))
            & (known_xy < np.add(footprint.bounds[2:], reach_m))
        ).all(1)
        known, known_xy = known[close], known_xy[close]
        ground_xy = viewpoint.ground_from_rays(rays)
        partner = pair_nearest(ground_xy, known_xy, reach_m)
        paired = partner != UNPAIRED
        new = ~paired & shapely.contains_xy(footprint, ground_xy)

        expected = shapely.contains_xy(footprint, known_xy)
        expected[partner[paired]] = True
        self._votes.rows[known[expected], 1] += 1
        votes = np.tile([0, 1], (new.sum(), 1))
        new_xy = ground_xy[new]
        for theirs in neighbours.values():
            votes[:, 1] += shapely.contains_xy(theirs, new_xy)
        self._sums_xy.extend(np.zeros(votes.shape))
        ids = np.concatenate([known[partner[paired]], self._votes.extend(votes)]).astype(np.int32)
        self._votes.rows[ids, 0] += 1
        expected[partner[paired]] = False
        agreed = KDTree(ground_xy[paired], balanced_tree=False)
        self._contested.extend(agreed.query(new_xy, distance_upper_bound=reach_m)[0] < reach_m)
        self._contested.rows[known[expected]] |= agreed.query(known_xy[expected])[0] < reach_m
        self._sums_xy.rows[ids] += np.concatenate([ground_xy[paired], new_xy])
        self._score_sums.extend(np.zeros(len(votes)))
        if scores is not None:
            self._score_sums.rows[ids] += np.concatenate([scores[paired], scores[new]])
        self._views.append((ids, np.concatenate([rays[paired], rays[new]]), viewpoint))

    def move_view(self, view: int, viewpoint: Viewpoint) -> None:
        ids, rays, old = self._views[view]
        self._sums_xy.rows[ids] += viewpoint.ground_from_rays(rays) - old.ground_from_rays(rays)
        self._views[view] = ids, rays, viewpoint
