"""Pictures from the flight itself: the field from above, and each gap close up."""

from typing import NamedTuple

import cv2
import numpy as np
import shapely
from scipy.spatial import KDTree

from ddf_perception.arrays import Array, Picture
from ddf_perception.survey.album import corners_px
from ddf_perception.survey.result import Survey

_MOSAIC_PIXELS = 5e6
_LONGEST_SIDE_PX = 8000
_BLANK = 235
_CLOSE_UP_PX = 176
_CLOSE_UP_BYTES = 6 * 2**20
_MOST_DECODED = 250
_RING = (40, 40, 255)


class Mosaic(NamedTuple):
    picture: Picture
    bounds: tuple[float, ...]  # west, south, east, north


def mosaic(survey: Survey) -> Mosaic:
    views, placed, album = survey.registration.views, survey.reading.placement, survey.album
    west, south, east, north = shapely.total_bounds(survey.outlines)
    size_m = np.array([east - west, north - south])
    pixel_m = max(
        np.sqrt(size_m.prod() / _MOSAIC_PIXELS),
        size_m.max() / _LONGEST_SIDE_PX,
        survey.facts.model.gsd_m or 0,
    )
    width, height = np.ceil(size_m / pixel_m).astype(int)
    canvas, painted = (
        np.full((height, width, 3), _BLANK, np.uint8),
        np.zeros((height, width), np.uint8),
    )
    # First the pictures that add much, then those that close holes: most need not be decoded.
    for least_share in (0.5, 0.03):
        for page in album.pages:
            outline_px = (
                (shapely.get_coordinates(survey.outlines[page.view].convex_hull) - [west, north])
                * [1, -1]
                / pixel_m
            )
            low = np.maximum(outline_px.min(0).astype(int), 0)
            window = np.s_[
                low[1] : int(outline_px[:, 1].max()) + 1, low[0] : int(outline_px[:, 0].max()) + 1
            ]
            own = cv2.fillConvexPoly(
                np.zeros_like(painted[window]), np.rint(outline_px - low).astype(np.int32), 1
            )
            fresh = own & ~painted[window]
            if cv2.countNonZero(fresh) <= least_share * cv2.countNonZero(own):
                continue
            square_px = corners_px(own.shape[::-1])
            square_xy = placed.undone((low + square_px + 0.5) * [1, -1] * pixel_m + [west, north])
            source_px = page.pixels_from_map(views[page.view], square_xy)
            picture = album.picture(page, np.hypot(*(source_px[1] - source_px[0])) / own.shape[1])
            if picture is not None:
                source_px = source_px * picture.shape[1] / page.size_wh[0] - 0.5
                warp = cv2.getPerspectiveTransform(
                    source_px.astype(np.float32), square_px.astype(np.float32)
                )
                cv2.copyTo(
                    cv2.warpPerspective(
                        picture, warp, own.shape[::-1], borderMode=cv2.BORDER_REPLICATE
                    ),
                    fresh,
                    canvas[window],
                )
                painted[window] |= own
    return Mosaic(canvas, (west, north - height * pixel_m, west + width * pixel_m, north))


def close_ups(survey: Survey) -> dict[int, bytes]:
    """A JPEG for each gap, by its number; on a large field, for as many of the longest as fit."""
    stand, views, album = survey.reading.stand, survey.registration.views, survey.album
    if not ((pages := survey.read_pages) and len(stand.gap_ends_xy)):
        return {}
    middles_xy = [
        views[page.view].viewpoint.ground_from_rays(page.corner_rays).mean(0) for page in pages
    ]
    longest = np.argsort(-stand.gap_lengths_m)[: _CLOSE_UP_BYTES // 5000]
    nearest = KDTree(middles_xy).query(stand.gap_ends_xy[longest].mean(1))[1]
    jpegs: dict[int, bytes] = {}
    for at in list(dict.fromkeys(nearest.tolist()))[:_MOST_DECODED]:
        if sum(map(len, jpegs.values())) > _CLOSE_UP_BYTES:
            break
        if (picture := album.picture(pages[at])) is not None:
            for gap in longest[nearest == at].tolist():
                ends_px = pages[at].pixels_from_map(views[pages[at].view], stand.gap_ends_xy[gap])
                jpegs[gap] = _close_up(picture, ends_px)
    return jpegs


def _close_up(picture: Picture, ends_px: Array) -> bytes:
    length_px = np.hypot(*(ends_px[1] - ends_px[0]))
    zoom = _CLOSE_UP_PX / (length_px + 80)
    shift = _CLOSE_UP_PX / 2 - zoom * ends_px.mean(0)
    warp = np.column_stack([zoom * np.eye(2), shift])
    crop = cv2.warpAffine(picture, warp, (_CLOSE_UP_PX,) * 2, borderValue=(_BLANK,) * 3)
    angle_deg = np.degrees(np.arctan2(*(ends_px[1] - ends_px[0])[::-1]))
    oval = (_CLOSE_UP_PX / 2,) * 2, (zoom * max(length_px - 12, 16), zoom * 24), angle_deg
    cv2.ellipse(crop, oval, _RING, 1, cv2.LINE_AA)
    return cv2.imencode(".jpg", crop, [cv2.IMWRITE_JPEG_QUALITY, 65])[1].tobytes()
