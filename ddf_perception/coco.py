"""Writes COCO label files."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ddf_perception.arrays import Array


class Labelled(NamedTuple):
    file_name: str
    size_wh: Sequence[int]
    boxes_xyxy: Array
    class_ids: Array


def write_coco(
    path: Path, description: str, classes: Sequence[str], pictures: Iterable[Labelled]
) -> None:
    """Ids count from 1, as labelling tools expect."""
    images: list[dict[str, Any]] = []
    labels: list[dict[str, Any]] = []
    for image_id, (name, (width, height), boxes_xyxy, class_ids) in enumerate(pictures, 1):
        images.append({"id": image_id, "file_name": name, "width": width, "height": height})
        boxes_xywh = np.hstack([boxes_xyxy[:, :2], boxes_xyxy[:, 2:] - boxes_xyxy[:, :2]])
        for box, class_id in zip(boxes_xywh.tolist(), class_ids.tolist(), strict=True):
            about = {"id": len(labels) + 1, "image_id": image_id, "category_id": class_id + 1}
            labels.append(about | {"bbox": box, "area": box[2] * box[3], "iscrowd": 0})
    coco = {
        "info": {"description": description},
        "categories": [{"id": at, "name": name} for at, name in enumerate(classes, 1)],
        "images": images,
        "annotations": labels,
    }
    path.write_text(json.dumps(coco))
