"""Writes the outputs of a survey folder."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from ddf_perception.arrays import Array
from ddf_perception.errors import one_line
from ddf_perception.files import replacing_files, write_atomically
from ddf_perception.memory import return_freed_memory
from ddf_perception.outputs.geojson import write_features, write_polygons
from ddf_perception.outputs.report import report_html
from ddf_perception.outputs.summary import summarise
from ddf_perception.outputs.zones import CellGrid, Wishes, Zone
from ddf_perception.survey.album import FOLDER_NAME
from ddf_perception.survey.journal import JOURNAL_NAME
from ddf_perception.survey.result import Survey

SURVEY_FILES = (
    *(f"{name}.geojson" for name in ("plants", "missing", "gaps", "zones", "frames")),
    *("report.html", "summary.json", "gis", JOURNAL_NAME, FOLDER_NAME),
)
_OF_MISSING = ("id", "row", "confidence", "radius95_m", "gap_length_m", "ground_z_m")

_Layers = dict[str, tuple[Array, dict[str, Array]]]  # places in the map frame, and their columns


def write_survey(folder: Path, survey: Survey, wishes: Wishes | None = None) -> dict[str, Any]:
    """Returns the summary, which is written last: a folder that has one is complete."""
    return_freed_memory()
    wishes = wishes or Wishes()
    summary, grid, zones = summarise(survey, wishes)
    with ThreadPoolExecutor(1) as helper:  # the report's time goes into decoding pictures
        report = helper.submit(report_html, survey, summary, grid, wishes)
        layers = _write_geojson(folder, survey, zones)
        _write_gis(folder / "gis", survey, layers, grid)
    write_atomically(folder / "report.html", report.result().encode())
    write_atomically(
        folder / "summary.json", json.dumps(summary, indent=1, allow_nan=False).encode()
    )
    return summary


def _write_geojson(folder: Path, survey: Survey, zones: list[Zone]) -> _Layers:
    reading, stand, geo = survey.reading, survey.reading.stand, survey.geo
    missing = {name: reading.missing[name] for name in _OF_MISSING}
    write_features(folder / "missing.geojson", geo, reading.missing["xy"], missing)
    plants = {"id": reading.plant_ids, "row": stand.plant_row + 1}
    write_features(folder / "plants.geojson", geo, reading.plants_xy, plants)
    _, first_site, sites = np.unique(stand.missing_gap, return_index=True, return_counts=True)
    of_gap, ends_xy = reading.missing[first_site], reading.placement(stand.gap_ends_xy)
    gaps = {"row": of_gap["row"], "length_m": of_gap["gap_length_m"], "missing": sites}
    write_features(folder / "gaps.geojson", geo, ends_xy, gaps)
    _write_frames(folder / "frames.geojson", survey)
    outlines = np.array([zone.outline for zone in zones], object)
    of_zone = {name: np.array([getattr(zone, name) for zone in zones]) for name in Zone._fields[1:]}
    write_polygons(folder / "zones.geojson", geo, outlines, of_zone)
    return {
        "missing": (reading.missing["xy"], missing),
        "gaps": (ends_xy, gaps),
        "zones": (outlines, of_zone),
    }


def _write_frames(path: Path, survey: Survey) -> None:
    views, placed = survey.registration.views, survey.reading.placement
    # The picture's right is its camera's x, so its top lies a quarter turn to the left of that.
    right_xy = np.array([view.viewpoint.map_from_camera[:2, 0] for view in views])
    about = {
        "frame": np.arange(len(views)),
        "photo": np.array([view.sighting.name for view in views]),
        "stamp_s": np.round([view.sighting.stamp_s for view in views], 3),
        "height_m": np.round([placed.scale * view.viewpoint.height_m for view in views], 3),
        "heading_deg": (np.degrees(np.arctan2(*right_xy.T)) - 90).round(2) % 360,
        "ties": np.array([len(view.links) for view in views]),
    }
    write_polygons(path, survey.geo, survey.outlines, about)


def _write_gis(folder: Path, survey: Survey, layers: _Layers, grid: CellGrid) -> None:
    return_freed_memory()
    from ddf_perception.outputs import gis  # GDAL is large, and a node needs it only to save

    with replacing_files(folder) as scratch:
        try:
            for name, (places, columns) in layers.items():
                layer = gis.Layer.of(name, places, columns, survey.geo)
                gis.write_layer(scratch, layer, survey.facts.layout.name)
        except RuntimeError as error:  # how GDAL says that the disk is full
            raise OSError(f"cannot write {folder}: {one_line(error)}") from None
        gis.write_emergence(scratch / "emergence.tif", grid, survey.geo)


def headline(summary: dict[str, Any]) -> str:
    emergence = (
        f", emergence {summary['emergence']:.1%}" if summary["emergence"] is not None else ""
    )
    if interval := summary["interval95"]:
        emergence += " (the field's: {:.1%} to {:.1%})".format(*interval["emergence"])
    return f"{summary['plants']} plants, {summary['missing']} missing{emergence}"
