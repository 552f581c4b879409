"""Recordings as a drone leaves them."""

import pytest
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from autopilots import as_px4, in_single_precision
from ddf_perception.errors import InputError
from ddf_perception.sim.messages import TOPICS, TYPES
from ddf_perception.sources.bag import bag_messages
from ddf_perception.survey.notices import Notices
from support import Trial, rates

STAMPS = "uint64 timestamp\nuint64 timestamp_sample\n"
PX4 = {
    "VehicleOdometry": ("vehicle_odometry", "uint8 pose_frame\nfloat32[3] position\nfloat32[4] q"),
    "VehicleGlobalPosition": (
        "vehicle_global_position_v2",
        "float64 lat\nfloat64 lon\nfloat32 alt\nfloat32 alt_ellipsoid\n"
        "float32 eph\nbool dead_reckoning",
    ),
}


@pytest.fixture(scope="module")
def trial():
    return Trial()


@pytest.fixture(scope="module")
def arrivals(trial):
    return list(trial.arrivals())


def record(path, arrivals, storage, topics=TOPICS, types=TYPES):
    with Writer(path, version=8, storage_plugin=storage) as bag:
        connections = {
            kind: bag.add_connection(topic, kind, typestore=types) for kind, topic in topics.items()
        }
        for time_s, message in arrivals:
            kind = message.__msgtype__
            bag.write(connections[kind], round(time_s * 1e9), types.serialize_cdr(message, kind))
    return path


@pytest.mark.parametrize("storage", StoragePlugin)
def test_a_recording_that_was_cut_off_is_read_as_far_as_it_goes(arrivals, tmp_path, storage):
    bag, notices = record(tmp_path / "bag", arrivals, storage), Notices()
    whole = [one.__msgtype__ for one in bag_messages(bag, notices, {})]
    assert (len(whole), notices.lines()) == (len(arrivals), [])
    (bag / "metadata.yaml").unlink()
    (file,) = bag.iterdir()
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    salvaged = [one.__msgtype__ for one in bag_messages(bag, notices, {})]
    assert salvaged == whole[: len(salvaged)]
    assert 0.4 < len(salvaged) / len(whole) < 0.8
    assert "cut off" in notices.lines()[0]


def test_a_px4_bag_gives_the_same_map_as_mavros(trial, arrivals, tmp_path):
    types, topics = get_typestore(Stores.ROS2_HUMBLE), dict(TOPICS)
    for name, (topic, fields) in PX4.items():
        types.register(get_types_from_msg(STAMPS + fields, f"px4_msgs/msg/{name}"))
        topics[f"px4_msgs/msg/{name}"] = f"/fmu/out/{topic}"

    def make(name, **fields):
        return types.types[f"px4_msgs/msg/{name}"](**fields)

    translated = [(time_s, as_px4(message, make)) for time_s, message in arrivals]
    bag = record(tmp_path / "bag", translated, StoragePlugin.MCAP, topics, types)
    px4 = trial.survey(bag_messages(bag, Notices(), {}))
    mavros = trial.survey(in_single_precision(message) for _, message in arrivals)
    for ours, theirs in zip(px4.registration.views, mavros.registration.views, strict=True):
        assert abs(ours.sighting.track) == pytest.approx(abs(theirs.sighting.track), abs=1e-9)
    assert rates(px4.reading.missing["xy"], mavros.reading.missing["xy"], 0.02) == (1, 1)
    assert min(rates(px4.reading.plants_xy, mavros.reading.plants_xy, 0.02)) > 0.99


def test_two_cameras_are_listed_for_the_user_to_choose(arrivals, tmp_path):
    picture = next(one.message for one in arrivals if "Image" in one.message.__msgtype__)
    with Writer(tmp_path / "bag", version=8) as bag:
        for topic in ("/left", "/right"):
            connection = bag.add_connection(topic, picture.__msgtype__, typestore=TYPES)
            bag.write(connection, 1, TYPES.serialize_cdr(picture, picture.__msgtype__))
    with pytest.raises(InputError, match="choose with --image-topic: /left, /right"):
        next(bag_messages(tmp_path / "bag", Notices(), {}))
