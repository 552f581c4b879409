"""A camera over flat ground: rays to ground points and back. The ground is z = 0."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import shapely

from ddf_perception.arrays import Array

_CROSSING = np.cross(np.eye(3)[:, None], np.eye(3)).reshape(3, 9)  # np.cross itself is slow


@dataclass(frozen=True)
class Viewpoint:
    """One camera, or a stack of them along a first axis that the rays then share."""

    position_m: Array  # east, north, height above the ground
    map_from_camera: Array
    # A rolling shutter: how far the camera moves and turns (map axes) for each unit of ray y.
    slide_m: Array = field(default_factory=lambda: np.zeros(3))
    twist_rad: Array = field(default_factory=lambda: np.zeros(3))

    @property
    def height_m(self) -> float:
        return float(self.position_m[2])

    def directions(self, rays: Array) -> Array:
        axes = np.swapaxes(self.map_from_camera, -1, -2)
        still = rays @ axes[..., :2, :] + axes[..., 2:, :]
        return still + rays[..., 1:] * (still @ self._twisting)

    @cached_property
    def _twisting(self) -> Array:
        """The cross product with the twist, as a matrix."""
        return (self.twist_rad @ _CROSSING).reshape(*self.twist_rad.shape, 3)

    def ground_from_rays(self, rays: Array) -> Array:
        origin = self.position_m[..., None, :] + rays[..., 1:] * self.slide_m[..., None, :]
        direction = self.directions(rays)
        return origin[..., :2] - direction[..., :2] * (origin[..., 2:] / direction[..., 2:])

    def rays_from_ground(self, ground_xy: Array) -> Array:
        toward = np.column_stack([ground_xy, np.zeros(len(ground_xy))]) - self.position_m
        drift = self.slide_m + toward @ self._twisting
        rays = np.zeros((len(toward), 2))
        for _ in range(3 if drift.any() else 1):  # the line that sees a point sets when it does
            seen = (toward - rays[:, 1:] * drift) @ self.map_from_camera
            rays = seen[:, :2] / np.maximum(seen[:, 2:], 1e-6)
        return rays

    def on_ground(self, rays: shapely.Geometry) -> shapely.Geometry:
        """Thin slivers can cross themselves on the way, and are mended."""
        ground = shapely.transform(rays, self.ground_from_rays)
        return ground if ground.is_valid else ground.buffer(0)

    def in_rays(self, ground: shapely.Geometry) -> shapely.Geometry:
        return shapely.transform(ground, self.rays_from_ground)
