"""PX4's own messages: north-east-down, forward-right-down, w first, in microseconds."""

from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from ddf_perception.geo.poses import ENU_FROM_NED, FRD_FROM_FLU
from ddf_perception.survey.navigation import Fix
from ddf_perception.survey.pipeline import Pipeline

_POSE_FRAME_NED = 1
_RANGE_SENSOR = 1


def _stamp_s(message: Any) -> float:
    return (message.timestamp_sample or message.timestamp) / 1e6


def on_odometry(pipeline: Pipeline, message: Any) -> None:
    if message.pose_frame != _POSE_FRAME_NED:
        return pipeline.notices.say("no north", "PX4's odometry is not aligned with north yet.")
    quaternion, pose = np.roll(message.q, -1).astype(float), np.full(7, np.nan)
    if abs(np.linalg.norm(quaternion) - 1) < 0.01:
        pose[:3] = ENU_FROM_NED.apply(np.array(message.position, float))
        pose[3:] = (ENU_FROM_NED * Rotation.from_quat(quaternion) * FRD_FROM_FLU).as_quat()
    pipeline.navigation.add_pose(_stamp_s(message), pose)


def on_global_position(pipeline: Pipeline, message: Any) -> None:
    if getattr(message, "lat_lon_valid", True) and not message.dead_reckoning:  # new in PX4 1.16
        # `eph` is radial, and `alt` is above sea level.
        sigma_m = message.eph / np.sqrt(2) if 0 < message.eph < 1e3 else None
        place = message.lon, message.lat, message.alt_ellipsoid
        pipeline.navigation.add_fix(Fix(_stamp_s(message), *place, sigma_m))


def on_local_position(pipeline: Pipeline, message: Any) -> None:
    if message.dist_bottom_valid and message.dist_bottom_sensor_bitfield & _RANGE_SENSOR:
        pipeline.navigation.add_range(_stamp_s(message), message.dist_bottom, along_body=False)
