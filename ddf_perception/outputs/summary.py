"""The figures of a survey, as summary.json holds them."""

from datetime import datetime, timezone
from typing import Any

import numpy as np
import shapely

from ddf_perception.field.adjustment import misfit_m
from ddf_perception.field.figures import StandFigures
from ddf_perception.outputs.zones import CellGrid, Wishes, Zone, cell_size_m
from ddf_perception.survey.result import Survey

FORMAT_VERSION = 1
_BINS = 30
_RAGGED_M = 0.4  # slivers up to twice this wide are only the pictures' uneven edges


def summarise(survey: Survey, wishes: Wishes) -> tuple[dict[str, Any], CellGrid, list[Zone]]:
    reading, facts, scale = survey.reading, survey.facts, survey.reading.placement.scale
    figures, cell_m = StandFigures(reading), cell_size_m(reading.seen)
    middles_xy, cells = figures.by_cell(cell_m)
    grid = CellGrid.of(cell_m, middles_xy, cells)
    zones = grid.zones(wishes.replant_below, wishes.smallest_zone_m2)
    middles = survey.geo.lonlat_from_map(middles_xy).round(8).tolist()
    return (
        {
            "format_version": FORMAT_VERSION,
            "name": facts.layout.name,
            **figures.for_field(),
            "interval95": figures.intervals95(),
            "seen_area_m2": round(reading.seen.area * scale**2, 2),
            "unseen_area_m2": round(_unseen_m2(survey), 2),
            "replant": {
                "below_percent": wishes.replant_below,
                "smallest_zone_m2": wishes.smallest_zone_m2,
                "zones": len(zones),
                "area_m2": round(sum(zone.area_m2 for zone in zones), 1),
            },
            "warnings": survey.warnings,
            "blocks": [
                {
                    "bearing_deg": round(block.bearing_deg, 1),
                    "rows": block.rows,
                    "row_spacing_m": [round(scale * step, 3) for step in block.row_spacing_m],
                    "plant_spacing_m": round(scale * block.plant_spacing_m, 4),
                }
                for block in reading.stand.blocks
            ],
            "spacing_histogram": _histogram(survey, figures),
            "flight": _flight(survey),
            "model": {
                "file": facts.model_file,
                "sha256": facts.model_sha256,
                "preset": facts.model.preset,
                "gsd_m": facts.model.gsd_m,
                "trained_on": facts.model.provenance.get("data"),
                "backend": facts.backend,
                "precision": facts.precision,
            },
            "rows": figures.by_row(),
            "cell_m": cell_m,
            "cells": [
                {"longitude": longitude, "latitude": latitude, **cell}
                for (longitude, latitude), cell in zip(middles, cells, strict=True)
            ],
        },
        grid,
        zones,
    )


def _unseen_m2(survey: Survey) -> float:
    """Of the boundary, or without one, of the ground between the outermost pictures."""
    seen = shapely.transform(survey.reading.seen, survey.reading.placement)
    field = survey.boundary or shapely.geometrycollections(survey.outlines).convex_hull
    unseen = (field - seen).buffer(-_RAGGED_M, quad_segs=1)
    return float(unseen.buffer(_RAGGED_M, join_style="mitre").area)


def _histogram(survey: Survey, figures: StandFigures) -> dict[str, Any]:
    """Of the distances between neighbours in a row. The last bin holds all longer ones too."""
    spacing_m = np.median([block.plant_spacing_m for block in survey.reading.stand.blocks] or [0.1])
    bin_m = round(float(spacing_m) / 7, 3)
    bins = figures.plant_to_next_m[np.isfinite(figures.plant_to_next_m)] // bin_m
    return {
        "bin_m": bin_m,
        "counts": np.bincount(np.minimum(bins, _BINS - 1).astype(int), minlength=_BINS).tolist(),
    }


def _flight(survey: Survey) -> dict[str, Any]:
    registration, views = survey.registration, survey.registration.views
    stamps_s = [view.sighting.stamp_s for view in views]
    checked = views[:: 1 + len(views) // 200]
    misfits_m = [misfit_m(views, link) for view in checked for link in view.links]
    height_m = survey.reading.placement.scale * np.mean([view.viewpoint.height_m for view in views])
    return {
        "started": datetime.fromtimestamp(stamps_s[0], timezone.utc).isoformat(timespec="seconds"),
        "duration_s": round(max(stamps_s) - min(stamps_s), 1),
        "start_lonlat": list(survey.facts.origin[:2]),
        "frames": survey.facts.frames,
        "frames_mapped": len(views),
        "frames_unmatched": registration.untied_views,
        "worst_misfit_m": round(max(misfits_m), 3) if misfits_m else None,
        "gps_sigma_m": round(float(np.median([view.sighting.gps_sigma_m for view in views])), 3),
        "height_m": round(float(height_m), 2),
        "camera_lag_s": round(-registration.calibration.time_offset_s, 3),
        "readout_s": round(registration.calibration.readout_s, 3),
    }
