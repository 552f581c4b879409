"""The mapped frames as the model saw them: from above, and at its resolution."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ddf_perception.arrays import Array, Picture
from ddf_perception.field.views import View
from ddf_perception.survey.look import Look

FOLDER_NAME = "pictures"
SPARE_DISK_BYTES = 2**29  # pictures stop here, so that the map itself has room
_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 80)
_DECODERS = {
    1: cv2.IMREAD_COLOR,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    8: cv2.IMREAD_REDUCED_COLOR_8,
}


@dataclass(frozen=True)
class Page:
    view: int
    size_wh: Array
    corner_rays: Array  # so that the picture moves with its view

    def pixels_from_map(self, view: View, map_xy: Array) -> Array:
        origin_xy = view.viewpoint.position_m[:2]  # OpenCV works in single precision
        corners_xy = view.viewpoint.ground_from_rays(self.corner_rays) - origin_xy
        warp = cv2.getPerspectiveTransform(*np.array([corners_xy, corners_px(self.size_wh)], "f4"))
        points = np.column_stack([map_xy - origin_xy, np.ones(len(map_xy))]) @ warp.T
        return points[:, :2] / points[:, 2:]


class Album:
    def __init__(self, survey_folder: Path = Path()) -> None:
        self.survey_folder, self.folder = survey_folder, survey_folder / FOLDER_NAME
        self.pages: list[Page] = []

    def path(self, page: Page) -> Path:
        return self.folder / f"{page.view:06}.jpg"

    def add(self, view: int, look: Look) -> Page | None:
        """None if the disk has no room to spare."""
        corners_xy = look.grid.ground_from_pixels(corners_px(look.grid.size_wh))
        page = Page(view, look.grid.size_wh, look.viewpoint.rays_from_ground(corners_xy))
        with suppress(OSError):
            self.folder.mkdir(exist_ok=True)
            if shutil.disk_usage(self.folder).free > SPARE_DISK_BYTES:
                self.path(page).write_bytes(cv2.imencode(".jpg", look.overhead, _JPEG)[1].data)
                self.pages.append(page)
                return page
        return None

    def picture(self, page: Page, shrink: float = 1) -> Picture | None:
        """Up to `shrink` times smaller. None if it was deleted, or cut off by a loss of power."""
        content = self.path(page).read_bytes() if self.path(page).is_file() else b""
        if not content.endswith(b"\xff\xd9"):
            return None
        decoder = _DECODERS[max(step for step in _DECODERS if step <= max(shrink, 1))]
        return cv2.imdecode(np.frombuffer(content, np.uint8), decoder)


def corners_px(size_wh: Array | tuple[int, ...]) -> Array:
    return np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]]) * size_wh
