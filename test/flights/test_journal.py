"""Nothing is lost to a crash or a full disk, and a second battery counts nothing twice."""

import json
import shutil
import sqlite3
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import shapely

from ddf_perception.errors import InputError
from ddf_perception.field.layout import Layout
from ddf_perception.geo.geodesy import GeoReference
from ddf_perception.live.store import Store
from ddf_perception.sim.camera import FlyingCamera
from ddf_perception.sim.drone import Drone, lanes
from ddf_perception.sim.messages import flight_messages
from ddf_perception.sources.messages import feed
from ddf_perception.survey.journal import Journal, read_survey
from support import START_S, Trial, assert_refused, ddf, is_a, journalled, rates, seconds


@pytest.fixture(scope="module")
def trial():
    return Trial()


@pytest.fixture(scope="module")
def messages(trial):
    return list(trial.messages())


def fly(pipeline, output_dir, messages, resume="auto"):
    """As the node does, but it ends as in a crash: with no last reading, and no outputs."""
    with closing(Store(pipeline, output_dir, resume)) as store:
        for message in messages:
            feed(pipeline, message)
            if pipeline.navigation.geo and not pipeline.journal:
                store.open()
            pipeline.catch_up()
            if pipeline.map.has_news:
                pipeline.read_news()
    return store.folder


@pytest.fixture(scope="module")
def half_flown(trial, messages, tmp_path_factory):
    pipeline, output_dir = trial.pipeline(), tmp_path_factory.mktemp("surveys")
    folder = fly(
        pipeline,
        output_dir,
        [one for one in messages if is_a(one, "TFMessage") or seconds(one) < 1.5],
    )
    return folder, pipeline.map.ledger.entries


@pytest.fixture
def earlier(half_flown, tmp_path):
    return shutil.copytree(half_flown[0], tmp_path / "earlier")


def test_report_makes_the_outputs_of_a_crashed_flight_with_the_ids_it_published(
    half_flown, earlier
):
    next(earlier.glob("pictures/*")).write_bytes(b"\xff\xd8 cut off")
    summary = json.loads(ddf("report", earlier, "--json").stdout)
    features = json.loads((earlier / "missing.geojson").read_text())["features"]
    assert {one["properties"]["id"] for one in features} == set(half_flown[1]["id"].tolist())
    assert summary["missing"] == len(features) > 10
    assert_refused(ddf("report", earlier.parent), "name one of the folders in it, such as earlier")
    (earlier / "journal.sqlite").write_bytes(b"no database" * 99)
    assert_refused(ddf("report", earlier), "is damaged")


def test_a_second_battery_with_another_origin_and_gps_error_counts_nothing_twice(
    trial, half_flown, earlier
):
    rng, route = np.random.default_rng(5), lanes(trial.stand.size_m, trial.flight)
    back = route[::-1] + np.array([0.2, 0, 180, 0])
    camera = FlyingCamera(Drone(back, trial.flight, rng), trial.scene, rng)
    second = [message for _, message in flight_messages(camera, START_S + 600)]
    for pose in (one for one in second if is_a(one, "PoseStamped")):
        pose.pose.position.x += 17
    assert fly(trial.pipeline(), earlier.parent, second) == earlier
    survey = read_survey(earlier)
    assert np.min(trial.score(survey)) >= 0.96
    assert np.isin(half_flown[1]["id"], survey.reading.missing["id"]).mean() > 0.9
    assert [one.name for one in earlier.parent.iterdir()] == ["earlier"]


@pytest.mark.parametrize("change", ["never", "field file", "place", "stamps", "clock", "in use"])
def test_any_other_flight_gets_a_folder_of_its_own(trial, earlier, change, monkeypatch):
    flight = (
        replace(trial.flight, origin_lonlat=(-89.68, 36.41)) if change == "place" else trial.flight
    )
    rng, pipeline = np.random.default_rng(0), trial.pipeline()
    camera = FlyingCamera(Drone(lanes(trial.stand.size_m, flight), flight, rng), trial.scene, rng)
    arrivals = flight_messages(camera, START_S + 3 * 3600 * (change == "stamps"))
    start = [next(arrivals).message for _ in range(25)]
    if change == "field file":
        pipeline.map.layout = Layout()
    elif change == "clock":
        monkeypatch.setattr(time, "time", lambda now=time.time: now() + 3 * 3600)
    elif change == "in use":
        other = trial.pipeline()
        holder = Store(other, earlier.parent, "auto")
        for message in start:
            feed(other, message)
        holder.open()
        assert holder.folder == earlier
    before = (earlier / "journal.sqlite").read_bytes()
    assert fly(pipeline, earlier.parent, start, "never" if change == "never" else "auto") != earlier
    assert (earlier / "journal.sqlite").read_bytes() == before


def test_a_named_survey_must_fit_and_a_newer_format_is_refused(trial, earlier):
    pipeline = trial.pipeline()
    pipeline.map.layout = Layout()
    with pytest.raises(InputError, match="another field file"):
        Store(pipeline, earlier.parent, str(earlier))
    with closing(sqlite3.connect(earlier / "journal.sqlite")) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match="newer release"):
        read_survey(earlier)


def test_what_a_full_disk_refused_is_written_once_there_is_room(trial, messages, tmp_path):
    pipeline = trial.pipeline()
    with closing(Journal(tmp_path, pipeline.map)) as pipeline.journal:
        for message in messages:
            if 1 < seconds(messages[-1] if is_a(message, "TFMessage") else message) < 2:
                pipeline.journal._connected().execute("PRAGMA max_page_count = 1")
            else:
                pipeline.journal.close()
            feed(pipeline, message)
            pipeline.catch_up()
        flown = pipeline.survey()
    assert any("disk is full" in line for line in flown.warnings)
    assert (
        min(rates(read_survey(tmp_path).reading.plants_xy, flown.reading.plants_xy, 0.005)) > 0.99
    )


def test_a_boundary_limits_the_survey_also_when_it_is_read_again(trial, messages, tmp_path):
    half = shapely.transform(shapely.box(-5, -5, 9, 2.6), trial.flight.local_from_field)
    boundary = shapely.transform(half, GeoReference(*trial.flight.origin_lonlat).lonlat_from_map)
    flown = journalled(trial, tmp_path, messages, boundary.wkt)
    for reading in (flown.reading, read_survey(tmp_path).reading):
        places_xy = np.vstack([reading.plants_xy, reading.missing["xy"]])
        assert shapely.contains_xy(boundary, flown.geo.lonlat_from_map(places_xy)).all()
        assert 0.35 < len(places_xy) / len(trial.stand.alive) < 0.65


def test_a_survey_stored_in_format_1_opens_whole(tmp_path):
    def missing_by_id():
        features = json.loads((folder / "missing.geojson").read_text())["features"]
        return {one["properties"]["id"]: one["geometry"]["coordinates"] for one in features}

    folder = shutil.copytree(Path(__file__).parents[1] / "stored/survey_1", tmp_path / "survey")
    before = missing_by_id()
    assert ddf("report", folder).returncode == 0
    assert missing_by_id() == {at: pytest.approx(place, abs=1e-7) for at, place in before.items()}
    assert ddf("frames", folder, "--out", tmp_path / "frames").returncode == 0
    assert next(tmp_path.glob("frames/*.xml")).read_text().count("<object>") > 50
