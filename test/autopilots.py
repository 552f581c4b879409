"""The simulator's MAVROS messages as other autopilots and sensors would send them."""

import copy
from types import SimpleNamespace

import numpy as np
from scipy.spatial.transform import Rotation

from support import START_S, is_a, seconds


def made(kind, **fields):
    return type(kind, (SimpleNamespace,), {})(**fields)


def attitude_of(pose):
    turn = pose.pose.orientation
    return Rotation.from_quat([turn.x, turn.y, turn.z, turn.w])


def as_px4(message, make=made):
    """By way of the angles that a pilot reads, not the product's matrices."""
    if not (is_a(message, "PoseStamped") or is_a(message, "NavSatFix")):
        return message
    sampled_us = round(1e6 * (START_S + seconds(message)))
    stamps = {"timestamp_sample": sampled_us, "timestamp": sampled_us + 30_000}
    if is_a(message, "NavSatFix"):
        heights = {"alt": message.altitude + 28.0, "alt_ellipsoid": message.altitude}
        eph = float(np.sqrt(2 * message.position_covariance[0]))
        place = {"lat": message.latitude, "lon": message.longitude}
        return make(
            "VehicleGlobalPosition", **stamps, **place, **heights, eph=eph, dead_reckoning=False
        )
    at, (yaw, pitch, roll) = message.pose.position, attitude_of(message).as_euler("ZYX")
    x, y, z, w = Rotation.from_euler("ZYX", [np.pi / 2 - yaw, -pitch, roll]).as_quat()
    position, q = np.float32([at.y, at.x, -at.z]), np.float32([w, x, y, z])
    return make("VehicleOdometry", **stamps, pose_frame=1, position=position, q=q)


def with_attitude(pose, attitude):
    changed = copy.deepcopy(pose)
    turn = changed.pose.orientation
    turn.x, turn.y, turn.z, turn.w = attitude.as_quat()
    return changed


def in_single_precision(message):
    """As MAVROS gets it from the autopilot, with the very numbers that `as_px4` sends."""
    if is_a(message, "NavSatFix"):
        rounded = copy.deepcopy(message)
        rounded.position_covariance[[0, 4]] = float(np.float32(as_px4(message).eph)) ** 2 / 2
        return rounded
    if not is_a(message, "PoseStamped"):
        return message
    odometry = as_px4(message)
    w, x, y, z = odometry.q.tolist()
    heading, pitch, roll = Rotation.from_quat([x, y, z, w]).as_euler("ZYX")
    rounded = with_attitude(
        message, Rotation.from_euler("ZYX", [np.pi / 2 - heading, -pitch, roll])
    )
    at, (north, east, down) = rounded.pose.position, odometry.position.tolist()
    at.x, at.y, at.z = east, north, -down
    return rounded
