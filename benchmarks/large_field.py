"""Feeds the map a 20-minute flight over two million plants, and prints its cost and accuracy.

Detections and corners are simulated, and making them is not timed.
"""

import argparse
import json
import resource
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from ddf_perception.checkup.timing import field_picture
from ddf_perception.field.field_map import FieldMap
from ddf_perception.field.layout import Layout
from ddf_perception.inference.model_file import read_model
from ddf_perception.outputs.folder import write_survey
from ddf_perception.sim.drone import Drone, Flight, lanes
from ddf_perception.sim.sightings import sightings
from ddf_perception.sim.stand import Planting, sow
from ddf_perception.survey.album import Album, Page, corners_px
from ddf_perception.survey.result import Facts, survey_of

VIEWS_A_SECOND = 3  # what the picker takes at this height and speed


def peak_mb() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def album_of(folder: Path, views: int, flight: Flight) -> Album:
    """One picture stands for all, so that the mosaic and the photos of gaps have their cost."""
    album, camera = Album(folder), flight.camera
    corner_rays = camera.rays_from_pixels(corners_px(camera.size_wh))
    size_wh = (np.ptp(corner_rays, axis=0) * flight.height_m / 0.004).astype(int)
    cv2.imwrite(str(folder / "one.jpg"), field_picture(size_wh), [cv2.IMWRITE_JPEG_QUALITY, 80])
    album.folder.mkdir()
    album.pages = [Page(view, size_wh, corner_rays) for view in range(views)]
    for page in album.pages:
        album.path(page).symlink_to(folder / "one.jpg")
    return album


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plants", type=int, default=2_000_000)
    parser.add_argument("--out", type=Path, help="an existing folder, to keep the outputs")
    args = parser.parse_args()
    side_m = np.sqrt(args.plants / 0.88 * 0.038)
    rng = np.random.default_rng(0)
    planting = Planting(rows=6 * int(np.ceil(side_m / 2.28)), length_m=side_m)
    flight = Flight(height_m=9.0, width_px=3840, speed_m_s=9.0, readout_s=0.0)
    stand = sow(planting, rng)
    drone = Drone(lanes(stand.size_m, flight), flight, rng)
    truth = {"plants": int(stand.alive.sum()), "missing": int((~stand.alive).sum())}
    stream = sightings(stand, drone, 1 / VIEWS_A_SECOND, rng)

    field = FieldMap(Layout(row_spacing_m=planting.row_spacing_m, plant_spacing_m=0.1))
    costs_s = []
    for index, sighting in enumerate(tqdm(stream, disable=None)):
        started_s = time.process_time()
        field.add(*sighting)
        if index % VIEWS_A_SECOND == 0:  # once a second, as the node does
            field.read_news()
        costs_s.append(time.process_time() - started_s)
    del stream, stand
    tenths_ms = [round(1e3 * tenth.mean(), 1) for tenth in np.array_split(np.array(costs_s), 10)]
    in_flight = {
        "plants": field.plant_count,
        "missing": len(field.ledger),
        "peak_mb": peak_mb(),
    }

    started_s, model = time.monotonic(), read_model()
    facts = Facts(
        model_file=model.path.name,
        model_sha256=model.sha256,
        model=model.info,
        backend="none",
        precision="fp32",
        layout=field.layout,
        boundary_wkt="",
        origin=(*flight.origin_lonlat, 0, 0),
        frames=len(costs_s),
        notices=[],
    )
    with tempfile.TemporaryDirectory() as scratch:
        survey = survey_of(field, facts, album_of(Path(scratch), len(costs_s), flight))
        landed = {"map_peak_mb": peak_mb(), "map_seconds": round(time.monotonic() - started_s)}
        folder = args.out or Path(scratch)
        summary = write_survey(folder, survey)
        landed |= {name: summary[name] for name in truth}
        landed["report_mb"] = round((folder / "report.html").stat().st_size / 1e6, 1)
    result = {
        "flight_minutes": round(drone.duration_s / 60, 1),
        "views": len(costs_s),
        "cpu_ms_a_view_by_tenth": tenths_ms,
        "last_over_first": round(tenths_ms[-1] / tenths_ms[0], 2),
        "truth": truth,
        "in_flight": in_flight,
        "landed": {**landed, "peak_mb": peak_mb(), "seconds": round(time.monotonic() - started_s)},
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
