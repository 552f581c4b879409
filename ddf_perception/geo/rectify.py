"""A frame as seen from straight above, at the model's ground resolution."""

from dataclasses import dataclass

import cv2
import numpy as np
import shapely

from ddf_perception.arrays import Array, Picture
from ddf_perception.geo.camera import Camera
from ddf_perception.geo.viewpoint import Viewpoint

_GRID_PX = 32  # the warp is computed this far apart and interpolated between
_FARTHEST_HEIGHTS = 2.5  # farther off, plants hide the ground behind them


@dataclass(frozen=True)
class GroundGrid:
    """Square pixels on the ground, turned as the camera is so that few are wasted."""

    corner_xy: Array
    axes: Array  # rows: the unit vectors of the picture's right and down
    gsd_m: float
    size_wh: Array

    @classmethod
    def around(
        cls, footprint: shapely.Geometry, viewpoint: Viewpoint, gsd_m: float
    ) -> "GroundGrid":
        heading = np.arctan2(viewpoint.map_from_camera[1, 0], viewpoint.map_from_camera[0, 0])
        axes = np.array([[np.cos(heading), np.sin(heading)], [np.sin(heading), -np.cos(heading)]])
        along = shapely.get_coordinates(footprint) @ axes.T
        size_wh = np.ceil(np.ptp(along, axis=0) / gsd_m).astype(int)
        return cls(along.min(0) @ axes, axes, gsd_m, size_wh)

    def trimmed(self, size_wh: Array) -> "GroundGrid":
        corner_xy = self.ground_from_pixels((self.size_wh - size_wh) / 2)
        return GroundGrid(corner_xy, self.axes, self.gsd_m, size_wh)

    def ground_from_pixels(self, pixels: Array) -> Array:
        """Pixels count from the top-left corner, as boxes do."""
        return self.corner_xy + self.gsd_m * pixels @ self.axes

    def pixels_from_ground(self, ground_xy: Array) -> Array:
        return (ground_xy - self.corner_xy) @ self.axes.T / self.gsd_m

    @property
    def outline(self) -> shapely.Geometry:
        return shapely.transform(shapely.box(0, 0, *self.size_wh), self.ground_from_pixels)


def usable_rays(camera: Camera, viewpoint: Viewpoint, coarsest_gsd_m: float) -> shapely.Geometry:
    """The part of the picture whose pixels cover no more ground than that."""
    # At depth d along the optical axis a pixel is d * d / (focal * height) long.
    resolved = np.sqrt(viewpoint.height_m / (coarsest_gsd_m * min(camera.focal_px)))
    least_descent = max(resolved, 1 / _FARTHEST_HEIGHTS)
    *slope, ahead = -viewpoint.map_from_camera[2]
    margins = shapely.get_coordinates(camera.outline) @ slope + ahead - least_descent
    if margins.min() >= 0 or margins.max() <= 0:
        return camera.outline if margins.min() >= 0 else shapely.Polygon()
    steepness = np.hypot(*slope)
    x, y = np.array(slope) / steepness
    limit = (least_descent - ahead) / steepness
    near = shapely.transform(shapely.box(limit, -9, 9, 9), lambda xy: xy @ [[x, y], [-y, x]])
    return camera.outline & near


def rectified(
    picture: Picture, camera: Camera, viewpoint: Viewpoint, grid: GroundGrid, fill: int
) -> Picture:
    axis_depth_m = viewpoint.height_m / max(-viewpoint.map_from_camera[2, 2], 0.5)
    while axis_depth_m / min(camera.focal_px) < grid.gsd_m / 2:  # else the warp would skip pixels
        camera = camera.resized((camera.size_wh[0] // 2, camera.size_wh[1] // 2))
        picture = cv2.resize(picture, camera.size_wh, interpolation=cv2.INTER_AREA)
    # One spare knot on each side, because `resize` holds its edge values instead of extending them.
    knots_wh = grid.size_wh // _GRID_PX + 3
    knots = np.stack(np.meshgrid(*((np.arange(count) - 0.5) * _GRID_PX for count in knots_wh)), -1)
    rays = viewpoint.rays_from_ground(grid.ground_from_pixels(knots.reshape(-1, 2)))
    # Far outside the picture a lens polynomial folds back into it.
    widest = 1.1 * np.hypot(*shapely.get_coordinates(camera.outline).T).max()
    rays /= np.maximum(np.hypot(*rays.T) / widest, 1)[:, None]
    source = camera.pixels_from_rays(rays).reshape(knots.shape).astype(np.float32)
    width, height = grid.size_wh + _GRID_PX
    x, y = (
        cv2.resize(plane, knots_wh * _GRID_PX)[_GRID_PX:height, _GRID_PX:width]
        for plane in cv2.split(source)
    )
    return cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderValue=(fill,) * 3)
