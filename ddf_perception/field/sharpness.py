"""Finds where a rectified picture is too poor for an absence in it to mean anything.

The limits lie where the shipped model begins to miscount: a streak of about 12 pixels, or a
defocus of about 3.
"""

import cv2
import numpy as np
import shapely

from ddf_perception.arrays import Array, Picture
from ddf_perception.geo.rectify import GroundGrid

_CELL_PX = 32
_LINES_APART = 3  # enough for a mean over the whole picture, and out of step with JPEG's blocks
_DIRECTIONS = np.array([(0, 1), (1, 0), (1, 1), (1, -1)])
_LEAST_EVENNESS = 0.4  # contrast along a streak, over contrast across it
_LEAST_CRISPNESS = 0.15  # fine contrast over coarse
_LEAST_CONTRAST = 0.8  # grey levels; below it ground is black, burnt out or fogged


def blurred_ground(
    grey: Picture, grid: GroundGrid, footprint: shapely.Geometry
) -> shapely.Geometry:
    cells_wh = np.maximum(np.array(grey.shape[::-1]) // _CELL_PX, 1)
    cell_px = grey.shape[::-1] / cells_wh
    middles = np.stack(np.meshgrid(*map(np.arange, cells_wh)), -1) + 0.5
    middles_xy = grid.ground_from_pixels(middles * cell_px)
    inner = footprint.buffer(-_CELL_PX * grid.gsd_m / 2, quad_segs=1)
    inside = shapely.contains_xy(inner, middles_xy[..., 0], middles_xy[..., 1])
    if not inside.any():
        return footprint
    half = cv2.pyrDown(grey).astype(np.float32)
    fine, coarse = (_contrast(half, lag * _DIRECTIONS[:2], cells_wh).mean(0) for lag in (1, 4))
    steps = np.array([[3], [3], [2], [2]]) * _DIRECTIONS
    by_direction = _contrast(half, steps, cells_wh, _LINES_APART)[:, inside].mean(1)
    if by_direction.min() < _LEAST_EVENNESS**2 * by_direction.max():
        return footprint

    fine, coarse, share = (cv2.blur(inside * one, (3, 3)) for one in (fine, coarse, 1.0))
    poor = inside & ((fine < _LEAST_CRISPNESS**2 * coarse) | (fine < _LEAST_CONTRAST**2 * share))
    # Single cells are the edge of a shadow. What is left is widened by the reach of the measure.
    poor = cv2.morphologyEx(poor.astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    poor = np.pad(cv2.dilate(poor, np.ones((5, 5), np.uint8)), ((0, 0), (1, 1)))
    starts, ends = np.argwhere(np.diff(poor))[:, ::-1].reshape(-1, 2, 2).transpose(1, 0, 2)
    cells = shapely.union_all(
        shapely.box(*(starts * cell_px).T, *(ends * cell_px + [0, cell_px[1] + 0.01]).T)
    )
    return shapely.transform(cells.simplify(1), grid.ground_from_pixels)


def _contrast(picture: Array, steps: Array, cells_wh: Array, lines_apart: int = 1) -> Array:
    """For each step and cell, the mean square of the second difference."""
    reach = int(np.abs(steps).max())
    wrapped = cv2.copyMakeBorder(picture, *(reach,) * 4, cv2.BORDER_WRAP)
    (height, width), twice, means = picture.shape, 2 * picture[::lines_apart], []
    for step in steps:
        before, after = (
            wrapped[y : y + height : lines_apart, x : x + width]
            for y, x in (reach - step, reach + step)
        )
        bend = before + after
        bend -= twice
        means.append(cv2.resize(np.square(bend, out=bend), cells_wh, interpolation=cv2.INTER_AREA))
    return np.array(means)
