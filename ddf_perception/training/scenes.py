"""Writes a COCO data set of randomised simulated scenes and model-labelled crops of photos."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from tqdm import trange

from ddf_perception.coco import Labelled, write_coco
from ddf_perception.sim.scene import CLASSES, Look, Scene, paint
from ddf_perception.sim.stand import FILM_ROWS_M, Planting, sow
from ddf_perception.training.photo_labels import LabelledPhoto

SCENE_GSD_M = 0.003
_SIDE_M = 1.9
_PHOTO_SHARE = 0.25


def write_scenes(
    folder: Path, count: int, photos: Sequence[LabelledPhoto], rng: np.random.Generator
) -> None:
    """`photos` are at SCENE_GSD_M, as the scenes will be."""
    (folder / "images").mkdir()

    def pictures() -> Iterator[Labelled]:
        for index in trange(count, desc="scenes", disable=None):
            photo = photos[rng.integers(len(photos))] if photos else None
            cropped = photo and rng.random() < _PHOTO_SHARE
            scene = _crop(photo, rng) if photo and cropped else _draw(photo, rng)
            name, size_wh = f"images/{index:05}.jpg", scene.picture.shape[1::-1]
            cv2.imwrite(str(folder / name), scene.picture, [cv2.IMWRITE_JPEG_QUALITY, 93])
            centres_xy = (scene.boxes_xyxy[:, :2] + scene.boxes_xyxy[:, 2:]) / 2
            inside = ((centres_xy > 0) & (centres_xy < size_wh)).all(1)
            yield Labelled(name, size_wh, scene.boxes_xyxy[inside], scene.class_ids[inside])

    source = f" and model-labelled crops of {len(photos)} photos" if photos else ""
    write_coco(folder / "train.json", f"Simulated scenes{source}", CLASSES, pictures())


def _crop(photo: LabelledPhoto, rng: np.random.Generator) -> Scene:
    side = round(_SIDE_M / SCENE_GSD_M)
    room = np.maximum(np.array(photo.picture.shape[1::-1]) - side, 0)
    if rng.random() < 0.7:
        near = photo.boxes_xyxy[rng.integers(len(photo.boxes_xyxy)), :2]
        left, top = np.clip(near - rng.uniform(0, side, 2), 0, room).astype(int)
    else:
        left, top = rng.integers(room + 1)
    boxes = photo.boxes_xyxy - [left, top, left, top]
    picture = photo.picture[top : top + side, left : left + side]
    return Scene(picture, SCENE_GSD_M, boxes, np.zeros(len(boxes), int))


def _draw(photo: LabelledPhoto | None, rng: np.random.Generator) -> Scene:
    film = rng.random() < 0.55
    twin = (rng.uniform(0.08, 0.2), rng.uniform(0.35, 0.7))
    single = (rng.uniform(0.35, 0.9),)
    choices = [FILM_ROWS_M, twin, twin, single] if film else [twin, single, single, single]
    pattern = choices[rng.integers(4)]
    drilled = not film and rng.random() < 0.7
    spacing_m = rng.uniform(0.06, 0.11) if drilled else rng.uniform(0.08, 0.14)
    headland_m = rng.choice([0.1, 0.1, 0.4])
    sown_m = _SIDE_M - 2 * headland_m
    planting = Planting(
        row_spacing_m=pattern,
        plant_spacing_m=spacing_m,
        rows=2 + int(np.searchsorted(np.cumsum(np.tile(pattern, 9)), sown_m - 0.3)),
        length_m=sown_m,
        headland_m=headland_m,
        emergence=rng.uniform(0.55, 0.95),
        scatter_along_m=spacing_m * (0.22 if drilled else rng.uniform(0.02, 0.1)),
        scatter_across_m=rng.uniform(0.002, 0.009),
    )
    look = Look(
        film=film,
        seedling_m=rng.uniform(0.035, min(0.11, spacing_m)),
        open_holes=0.0 if drilled else rng.uniform(0.4, 1.0),
        weeds_per_m2=rng.exponential(2),
        litter_per_m2=rng.exponential(6),
        cut_outs=photo.cut_outs if photo and rng.random() < 0.7 else (),
    )
    soil = None
    if photo and photo.bare_soil and rng.random() < 0.35:
        soil = photo.bare_soil[rng.integers(len(photo.bare_soil))]
    return paint(sow(planting, rng), look, SCENE_GSD_M, rng, soil)
