"""The field as known so far: views go in, plants and missing seedlings come out."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import shapely
from scipy.spatial import KDTree
from threadpoolctl import threadpool_limits

from ddf_perception.arrays import Array
from ddf_perception.field.growing import Growing
from ddf_perception.field.landmarks import Landmarks
from ddf_perception.field.layout import Layout
from ddf_perception.field.ledger import MISSING, Changes, Ledger
from ddf_perception.field.placement import Placement, nearest_view, radii95_m, scaled_by_planter
from ddf_perception.field.registration import SMALL_MAP_VIEWS, Registration
from ddf_perception.field.stand import Spots, Stand, empty_stand, read_samples, read_stand
from ddf_perception.field.views import Finds, Sighting, View, seen_ground
from ddf_perception.memory import return_freed_memory

_SAME_PLANT_SIZES = 0.75
_TOUCHING_SIZES = 1.2
_SAME_HOLE_M = 0.03
_SMALL_MAP_PLANTS = 20_000
_SETTLED_M = 0.5  # around the latest views
_CONTEXT_M = 2.5
_PLACING_VIEWS = 15
_SAMPLING_UNTIED_SHARE = 0.4
_SMALLEST_SAMPLE_M2 = 1.0


@dataclass(frozen=True)
class Reading:
    """`stand` is as the views lie; the other positions, and `placement`'s, are on the earth."""

    stand: Stand
    placement: Placement
    seen: shapely.Geometry
    plant_ids: Array
    plants_xy: Array
    missing: Array
    changes: Changes
    sampled: bool = False  # the ground was seen in separate patches


class FieldMap:
    def __init__(self, layout: Layout, ground_level_m: float = 0.0) -> None:
        # Our arrays are small: more threads would only spin on the network's cores.
        threadpool_limits(1, "blas")
        cv2.setNumThreads(1)
        self.layout = layout
        self.registration = Registration(ground_level_m)
        self.ledger = Ledger()
        self.boundary: shapely.Geometry | None = None  # what lies outside is left out
        self.plant_count = 0
        self._plants, self._holes = Landmarks(), Landmarks()
        self._row_of = Growing(None, np.int32)  # for each plant landmark; 0 if it is in no row
        self._rows = self._views_read = 0
        self._plant_size_m = 0.0

    @property
    def has_news(self) -> bool:
        return self._views_read < len(self.registration.views)

    def place(self, sighting: Sighting) -> list[int]:
        """Returns the views that moved, the new one last; `add_finds` must follow if any did."""
        moved = self.registration.add(sighting)
        self._follow(moved[:-1])
        return moved

    def add(self, sighting: Sighting, finds: Finds) -> None:
        if self.place(sighting):
            self.add_finds(finds)

    def restore(self, view: View, finds: Finds) -> None:
        self.registration.restore(view)
        self.add_finds(finds)

    def sites_xy(self, missing: Array) -> Array:
        """Where these entries of the ledger are now, as the views lie."""
        return self._plants.positions_xy(missing["anchor"]) + missing["from_anchor_m"]

    def restore_missing(self, missing: Array, sites_xy: Array, next_id: int) -> None:
        if len(missing):
            known_xy = self._plants.positions_xy(np.arange(len(self._plants)))
            missing["anchor"] = KDTree(known_xy, balanced_tree=False).query(sites_xy)[1]
            missing["from_anchor_m"] = sites_xy - known_xy[missing["anchor"]]
        self.ledger.restore(missing, next_id)

    def add_finds(self, finds: Finds) -> None:
        views = self.registration.views
        index = len(views) - 1
        footprint, viewpoint = views[index].footprint, views[index].viewpoint
        nearby = self.registration.near(np.array(footprint.bounds))
        nearby = nearby[(nearby != index) & views[index].sighting.readable]
        neighbours = {at: views[at].footprint for at in nearby if views[at].sighting.readable}
        shapely.prepare([footprint, *neighbours.values()])
        reach_m = _SAME_PLANT_SIZES * finds.plant_size_m
        self._plants.add_view(
            finds.plant_rays, viewpoint, footprint, neighbours, reach_m, finds.plant_scores
        )
        if len(finds.plant_rays):
            self._plant_size_m = finds.plant_size_m
        self._holes.add_view(finds.hole_rays, viewpoint, footprint, neighbours, _SAME_HOLE_M)
        self._row_of.extend(np.zeros(len(self._plants) - len(self._row_of.rows)))

    def read_news(self) -> Reading:
        """Reads around the latest views, at a cost that does not grow with the field."""
        views = self.registration.views
        small = len(views) <= SMALL_MAP_VIEWS and len(self._plants) <= _SMALL_MAP_PLANTS
        if small or not self._views_read:
            return self._read(np.arange(len(views)))
        fresh = views[min(self._views_read, len(views) - 1) :]
        ground = shapely.union_all([view.footprint for view in fresh]).convex_hull
        core, context = (ground.buffer(m, quad_segs=1) for m in (_SETTLED_M, _CONTEXT_M))
        return self._read(self.registration.near(np.array(context.bounds)), core, context)

    def read_all(self) -> Reading:
        """Adjusts and reads the whole field."""
        everything = range(len(self.registration.views))
        if everything:
            self.registration.adjust(everything)
            self._follow(everything)
            return_freed_memory()
        return self._read(np.array(everything, int))

    def _follow(self, moved: Sequence[int]) -> None:
        for index in moved:
            for landmarks in (self._plants, self._holes):
                landmarks.move_view(index, self.registration.views[index].viewpoint)

    def _read(
        self,
        indices: Array,
        core: shapely.Geometry | None = None,
        context: shapely.Geometry | None = None,
    ) -> Reading:
        """Reads what these views saw of `context`, and believes the result inside `core`."""
        views = [self.registration.views[index] for index in indices]
        self._views_read = len(self.registration.views)
        seen = seen_ground(views)
        sighted = self._plants.seen_by(indices)
        ids = self._plants.real(sighted)
        weedy = self._plants.weedy(ids, _TOUCHING_SIZES * self._plant_size_m)
        ids, doubted = ids[~weedy], ids[weedy]
        holes = self._holes.real(self._holes.seen_by(indices))
        if context is not None:
            seen &= context
            ids = ids[shapely.contains_xy(context, self._plants.positions_xy(ids))]
        stand, sampled = self._stand(ids, holes, doubted, seen)
        if core is None:
            placement = Placement() if sampled else scaled_by_planter(views, stand.blocks)
            self._rows = self.plant_count = 0
            self._row_of.rows[:] = 0
        else:
            # Between whole adjustments the map drifts from GPS; recent fixes say by how much.
            recent = range(self._views_read)[-_PLACING_VIEWS:]
            placement = Placement(shift_m=-self.registration.pose_errors_m(recent)[:, :2].mean(0))
        if self.boundary and not self.boundary.contains(shapely.transform(seen, placement)):
            field = shapely.transform(self.boundary, placement.undone)
            seen &= field
            ids = ids[shapely.contains_xy(field, self._plants.positions_xy(ids))]
            stand, sampled = self._stand(ids, holes, doubted, seen)
        ids = np.append(ids, doubted)[stand.plant_index]
        plants_xy = self._plants.positions_xy(ids)

        def settled(xy: Array) -> Array:
            return np.ones(len(xy), bool) if core is None else shapely.contains_xy(core, xy)

        numbers = self._row_numbers(stand, ids)
        self.plant_count -= int(np.count_nonzero(self._row_of.rows[sighted]))
        self._row_of.rows[sighted[settled(self._plants.positions_xy(sighted))]] = 0
        inside = settled(plants_xy)
        self._row_of.rows[ids[inside]] = numbers[stand.plant_row[inside]]
        self.plant_count += int(np.count_nonzero(self._row_of.rows[sighted]))

        missing = np.zeros(len(stand.missing_xy), MISSING)
        if len(missing):
            nearest = KDTree(plants_xy, balanced_tree=False).query(stand.missing_xy)[1]
            missing["anchor"] = ids[nearest]
            missing["from_anchor_m"] = stand.missing_xy - plants_xy[nearest]
            missing["xy"], missing["row"] = placement(stand.missing_xy), numbers[stand.missing_row]
            missing["confidence"] = stand.missing_confidence
            view = nearest_view(stand.missing_xy, views)
            errors_m = self.registration.pose_errors_m(indices)
            # Only a map that is placed as a whole has had GPS error averaged out of it.
            missing["radius95_m"] = radii95_m(views, errors_m * (core is None))[view]
            missing["ground_z_m"] = -(errors_m[:, 2] + [one.sighting.lift_m for one in views])[view]
            missing["gap_length_m"] = placement.scale * stand.gap_lengths_m[stand.missing_gap]
        reach_m = 0.5 * min((block.plant_spacing_m for block in stand.blocks), default=0.1)
        changes = self.ledger.revise(missing, sighted, self.sites_xy, settled, reach_m)
        return Reading(stand, placement, seen, ids, placement(plants_xy), missing, changes, sampled)

    def _stand(
        self, ids: Array, holes: Array, doubted: Array, seen: shapely.Geometry
    ) -> tuple[Stand, bool]:
        if self.registration.mount_is_wrong or seen.is_empty:
            return empty_stand(), False
        plants_xy, doubted_xy = map(self._plants.positions_xy, (ids, doubted))
        spots = Spots(plants_xy, self._holes.positions_xy(holes), doubted_xy)
        patches = shapely.get_parts(seen)
        patches = patches[shapely.area(patches) > _SMALLEST_SAMPLE_M2]
        untied_share = self.registration.untied_views / len(self.registration.views)
        if len(patches) > 1 and untied_share >= _SAMPLING_UNTIED_SHARE:
            return read_samples(spots, patches, self.layout), True
        return read_stand(spots, seen, self.layout), False

    def _row_numbers(self, stand: Stand, ids: Array) -> Array:
        """Each row keeps the number that its plants already have, or takes the next."""
        numbers = np.zeros(sum(block.rows for block in stand.blocks), np.int32)
        known = self._row_of.rows[ids]
        numbers[stand.plant_row[known > 0]] = known[known > 0]
        new = np.flatnonzero(numbers == 0)
        numbers[new] = self._rows + 1 + np.arange(len(new))
        self._rows += len(new)
        return numbers
