"""The map for RViz. RViz crawls under many markers, so their number has a bound."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import shapely
from geometry_msgs.msg import Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from ddf_perception.arrays import Array
from ddf_perception.geo.geodesy import GeoReference
from ddf_perception.ros.conversions import local_points
from ddf_perception.survey.pipeline import Pipeline

_PATCH_M = 10.0
_DETAILED_PATCHES = 25  # the nearest show each site; past that many, one marker has a tile for all
_MOST_TILES = 1000
_MOST_POINTS = 2000
_COVERAGE_MARKERS = 64
_FEWEST_VIEWS_A_MARKER = 50
_TRACK_POINTS = 300
_SLOW_EVERY = 5  # updates between those of the tiles and the track
_LOOKS = {  # type, size in metres, colour
    "missing": (Marker.SPHERE_LIST, 0.07, (0.9, 0.2, 0.1, 1.0)),
    "density": (Marker.CUBE_LIST, 0.02, (1.0, 1.0, 1.0, 0.35)),
    "coverage": (Marker.LINE_LIST, 0.03, (0.3, 0.8, 0.3, 0.8)),
    "footprint": (Marker.LINE_LIST, 0.04, (1.0, 0.8, 0.0, 1.0)),
    "track": (Marker.LINE_STRIP, 0.03, (0.3, 0.6, 1.0, 1.0)),
    "totals": (Marker.TEXT_VIEW_FACING, 0.4, (1.0, 1.0, 1.0, 1.0)),
}

_Key = tuple[str, int]
_Wanted = tuple[_Key, object, Callable[[], Marker]]  # and what it shows, in short; and its making


def size_of(marker: Marker) -> int:
    return 300 + 24 * len(marker.points) + 16 * len(marker.colors)


class Markers:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._drawn: dict[_Key, object] = {}
        self._updates = 0

    def forget(self) -> None:
        """So that everything is sent again, for a new subscriber."""
        self._drawn = dict.fromkeys(self._drawn)

    def update(self, header: Header, geo: GeoReference, most_bytes: float) -> MarkerArray:
        """What has changed, the most urgent first. What does not fit waits for the next."""
        self._geo, self._updates = geo, self._updates + 1
        wanted, markers = list(self._wanted()), []
        for name, number in self._drawn.keys() - {key for key, _, _ in wanted}:
            markers.append(Marker(ns=name, id=number, action=Marker.DELETE))
            del self._drawn[name, number]
        for key, digest, make in wanted:
            resting = key[0] in ("density", "track") and self._updates % _SLOW_EVERY
            if self._drawn.get(key) is None or (self._drawn[key] != digest and not resting):
                if sum(map(size_of, markers)) > most_bytes:
                    break
                markers.append(make())
                markers[-1].id, self._drawn[key] = key[1], digest
        for marker in markers:
            marker.header = header
        return MarkerArray(markers=markers)

    def _wanted(self) -> Iterator[_Wanted]:
        field = self._pipeline.map
        views, missing = range(len(field.registration.views)), field.ledger.entries
        here_xy = field.registration.views[-1].viewpoint.position_m[:2]
        totals = f"{field.plant_count:,} plants\n{len(missing):,} missing"
        yield ("totals", 0), (totals, views), lambda: self._totals(totals)
        yield ("footprint", 0), views, lambda: self._outline("footprint", views[-1:])
        yield ("track", 0), views, lambda: self._track(views)

        patches, patch_of = np.unique(missing["xy"] // _PATCH_M @ [1, 1j], return_inverse=True)
        nearest = np.argsort(np.abs(patches + (0.5 + 0.5j) - here_xy / _PATCH_M @ [1, 1j]))
        digests = np.bincount(patch_of, missing["xy"] @ [1, np.pi] + missing["id"]).round(6)
        for at in nearest[:_DETAILED_PATCHES]:
            number = int(patches[at].real) % 2**15 << 15 | int(patches[at].imag) % 2**15
            yield ("missing", number), digests[at], partial(self._sites, missing, patch_of, at)
        if len(patches) > _DETAILED_PATCHES:
            yield ("density", 0), len(missing), lambda: self._tiles(missing)

        size = (
            _FEWEST_VIEWS_A_MARKER
            << (len(views) // (_FEWEST_VIEWS_A_MARKER * _COVERAGE_MARKERS)).bit_length()
        )
        for start in views[::size][::-1]:
            group = views[start : start + size]
            yield ("coverage", start // size), group, partial(self._outline, "coverage", group)

    def _marker(self, name: str, map_xy: Array, z_m: Array) -> Marker:
        kind, size_m, (r, g, b, a) = _LOOKS[name]
        if name not in ("missing", "density"):  # a higher flight is watched from farther off
            size_m *= max(1.0, self._pipeline.map.registration.views[-1].viewpoint.height_m / 3)
        return Marker(
            ns=name,
            type=kind,
            scale=Vector3(x=size_m, y=size_m, z=size_m),
            color=ColorRGBA(r=r, g=g, b=b, a=a),
            points=local_points(map_xy, z_m, self._geo),
        )

    def _sites(self, missing: Array, patch_of: Array, patch: int) -> Marker:
        sites = missing[patch_of == patch]
        return self._marker(
            "missing", sites["xy"][:_MOST_POINTS], sites["ground_z_m"][:_MOST_POINTS]
        )

    def _tiles(self, sites: Array) -> Marker:
        """Yellow where no more are missing than is usual in this field, red at twice that."""
        side_m = _PATCH_M / 2
        while True:
            side_m *= 2
            tiles, first, counts = np.unique(
                sites["xy"] // side_m @ [1, 1j], True, return_counts=True
            )
            if len(tiles) <= _MOST_TILES:
                break
        middles_xy = (np.column_stack([tiles.real, tiles.imag]) + 0.5) * side_m
        marker = self._marker("density", middles_xy, sites["ground_z_m"][first] - 0.1)
        marker.scale.x = marker.scale.y = 0.95 * side_m
        greens = np.clip(2 - counts / np.median(counts), 0, 1)
        marker.colors = [ColorRGBA(r=1.0, g=green, a=0.35) for green in greens.tolist()]
        return marker

    def _cameras(self, name: str, views: range) -> Marker:
        sightings = [self._pipeline.map.registration.views[at].sighting for at in views]
        places_m = np.array([one.track[-1, :3] - [0, 0, one.lift_m] for one in sightings])
        return self._marker(name, places_m[:, :2], places_m[:, 2])

    def _track(self, views: range) -> Marker:
        marker = self._cameras("track", views)
        if len(marker.points) > _TRACK_POINTS:
            line = shapely.LineString(
                [(point.x, point.y, at) for at, point in enumerate(marker.points)]
            )
            corners = shapely.get_coordinates(
                line.simplify(0.5, preserve_topology=False), include_z=True
            )
            marker.points = [marker.points[int(at)] for at in corners[-_TRACK_POINTS:, 2]]
        return marker

    def _totals(self, text: str) -> Marker:
        marker = self._cameras("totals", range(-1, 0))
        marker.text, marker.pose.position, marker.points = text, marker.points[0], []
        marker.pose.position.z += 0.8
        return marker

    def _outline(self, name: str, views: range) -> Marker:
        """The border of the ground that these views saw, as pairs of points."""
        registration = self._pipeline.map.registration
        chosen = [registration.views[index] for index in views]
        seen = shapely.union_all([view.footprint for view in chosen])
        rings = shapely.get_rings(shapely.get_parts(seen.simplify(max(0.05, seen.length / 1000))))
        pairs = [np.repeat(shapely.get_coordinates(ring), 2, axis=0)[1:-1] for ring in rings]
        map_xy = np.concatenate([np.empty((0, 2)), *pairs])[:_MOST_POINTS]
        z_m = -registration.pose_errors_m(views)[:, 2] - [view.sighting.lift_m for view in chosen]
        return self._marker(name, map_xy, np.full(len(map_xy), z_m.mean()))
