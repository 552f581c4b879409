"""The frames that the model was least sure of, model-labelled, for a person to correct."""

import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import shapely
from scipy.spatial import KDTree

from ddf_perception.arrays import Array
from ddf_perception.coco import Labelled, write_coco
from ddf_perception.errors import InputError
from ddf_perception.survey.album import Page
from ddf_perception.survey.journal import read_found
from ddf_perception.survey.result import Survey

_NOTE = "Model-labelled frames of a survey"
_NEAR_THRESHOLD = 0.1
_MOST_OVERLAP = 0.3
_HOLE_M = 0.03


def least_sure(survey: Survey, count: int) -> list[Page]:
    """By the share of boxes near their threshold. Frames that repeat a chosen one are skipped."""
    album, views = survey.album, survey.registration.views
    thresholds = np.array(survey.facts.model.score_thresholds)

    def doubt(page: Page) -> float:
        found = read_found(album.survey_folder, page)
        margins = found.scores - thresholds[found.class_ids]
        return np.exp(-margins / _NEAR_THRESHOLD).sum() / (len(margins) + 10)

    chosen, taken = list[Page](), shapely.Polygon()
    for page in sorted(survey.read_pages, key=doubt, reverse=True):
        ground = views[page.view].footprint
        fresh = (ground & taken).area < _MOST_OVERLAP * ground.area
        if len(chosen) < count and fresh and album.picture(page, 8) is not None:
            chosen.append(page)
            taken |= ground
    if not chosen:
        raise InputError("the survey holds no pictures that the model could read")
    return chosen


def write_for_labelling(folder: Path, survey: Survey, pages: list[Page], kind: str) -> None:
    classes, labelled = survey.facts.model.classes, []
    for page in pages:
        name = f"{survey.registration.views[page.view].sighting.stamp_s:.0f}_{page.view:06}.jpg"
        shutil.copyfile(survey.album.path(page), folder / name)
        boxes = _boxes(survey, page).round(1)
        labelled.append(
            Labelled(name, page.size_wh.tolist(), boxes[:, :4], boxes[:, 4].astype(int))
        )
    if kind == "coco":
        return write_coco(folder / "labels.json", _NOTE, classes, labelled)
    for one in labelled:
        _voc(one, classes).write((folder / one.file_name).with_suffix(".xml"), "utf-8")


def _boxes(survey: Survey, page: Page) -> Array:
    """Rows of x0, y0, x1, y1, class: the model's own, and the map's sites that have none."""
    info, view = survey.facts.model, survey.registration.views[page.view]
    found = read_found(survey.album.survey_folder, page)
    boxes = [np.column_stack([found.boxes_xyxy, found.class_ids])]
    if info.missing_class and info.gsd_m:
        sites_xy, side_px = survey.reading.stand.missing_xy, _HOLE_M / info.gsd_m
        sites_px = page.pixels_from_map(
            view, sites_xy[shapely.contains_xy(view.footprint, sites_xy)]
        )
        sites_px = sites_px[KDTree(found.centres_xy).query(sites_px)[0] > side_px]
        class_ids = np.full(len(sites_px), info.classes.index(info.missing_class))
        boxes.append(np.column_stack([sites_px - side_px / 2, sites_px + side_px / 2, class_ids]))
    return np.vstack(boxes).astype(float)


def _voc(labelled: Labelled, classes: tuple[str, ...]) -> ElementTree.ElementTree:
    def add(parent: ElementTree.Element, tag: str, **texts: object) -> ElementTree.Element:
        child = ElementTree.SubElement(parent, tag)
        for key, text in texts.items():
            ElementTree.SubElement(child, key).text = str(text)
        return child

    name, size_wh, boxes_xyxy, class_ids = labelled
    root = ElementTree.Element("annotation")
    ElementTree.SubElement(root, "filename").text = name
    add(root, "source", annotation=_NOTE)
    add(root, "size", width=size_wh[0], height=size_wh[1], depth=3)
    for (x0, y0, x1, y1), class_id in zip(boxes_xyxy.tolist(), class_ids, strict=True):
        one = add(root, "object", name=classes[class_id], truncated=0, difficult=0)
        add(one, "bndbox", xmin=round(x0), ymin=round(y0), xmax=round(x1), ymax=round(y1))
    ElementTree.indent(root)
    return ElementTree.ElementTree(root)
