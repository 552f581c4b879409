"""Parts of the map as rows of the journal, and back. docs/formats.md describes them."""

import io
from typing import Any

import numpy as np
import shapely

from ddf_perception.arrays import Array
from ddf_perception.field.features import Features
from ddf_perception.field.views import Finds, Link, Sighting, View
from ddf_perception.geo.viewpoint import Viewpoint
from ddf_perception.inference.detections import Detections
from ddf_perception.survey.album import Page

_SHAPES = ("outline", "blurred", "evidence")
_PLAIN = ("stamp_s", "gps_sigma_m", "ray_span", "readable", "lift_m", "name")


def _packed(**arrays: Any) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return buffer.getvalue()


def _unpacked(record: bytes) -> dict[str, Array]:
    return dict(np.load(io.BytesIO(record), allow_pickle=False))


def view_record(
    index: int, view: View, finds: Finds, page: Page | None, found: Detections
) -> bytes:
    sighting, links = view.sighting, [link for link in view.links if link.later == index]
    shapes = [sighting.outline_rays, sighting.blurred_rays, view.outline_rays]
    boxes = np.column_stack([found.boxes_xyxy, found.scores, found.class_ids]).astype(np.float32)
    of_page = vars(page) | {"boxes": boxes} if page else {}
    return _packed(
        **{name: getattr(sighting, name) for name in _PLAIN},
        **vars(finds),
        **{f"page_{name}": value for name, value in of_page.items()},
        track=sighting.track,
        **{
            f"{name}_wkb": np.frombuffer(one.wkb, np.uint8)
            for name, one in zip(_SHAPES, shapes, strict=True)
        },
        corner_rays=sighting.features.rays,
        descriptors=sighting.features.descriptors,
        precision_m=sighting.features.precision_m,
        linked=np.array([link.earlier for link in links], int),
        link_rays=[link.rays for link in links],
    )


def view_from(index: int, record: bytes, pose: bytes) -> tuple[View, Finds, Page | None]:
    parts, numbers = _unpacked(record), np.frombuffer(pose).reshape(6, 3).copy()
    outline, blurred, evidence = (
        shapely.from_wkb(parts[f"{name}_wkb"].tobytes()) for name in _SHAPES
    )
    sighting = Sighting(
        **{name: parts[name].item() for name in _PLAIN},
        track=parts["track"],
        outline_rays=outline,
        blurred_rays=blurred,
        features=Features(parts["corner_rays"], parts["descriptors"], float(parts["precision_m"])),
    )
    ends = zip(parts["linked"].tolist(), parts["link_rays"], strict=True)
    viewpoint = Viewpoint(numbers[0], numbers[1:4], numbers[4], numbers[5])
    view = View(
        sighting, viewpoint, evidence, [Link(earlier, index, rays) for earlier, rays in ends]
    )
    finds = Finds(
        parts["plant_rays"], parts["hole_rays"], float(parts["plant_size_m"]), parts["plant_scores"]
    )
    page = None
    if "page_boxes" in parts:
        page = Page(index, parts["page_size_wh"], parts["page_corner_rays"])
    return view, finds, page


def found_from(record: bytes) -> Detections:
    """In the picture of a view that has a page."""
    boxes = _unpacked(record)["page_boxes"]
    return Detections(boxes[:, :4], boxes[:, 4], boxes[:, 5].astype(int))


def pose_record(at: Viewpoint) -> bytes:
    return np.vstack([at.position_m, at.map_from_camera, at.slide_m, at.twist_rad]).tobytes()
