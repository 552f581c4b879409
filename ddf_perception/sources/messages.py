"""ROS messages to pipeline inputs. They are read by attribute, so rclpy's and rosbags' both do."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ddf_perception.arrays import Array
from ddf_perception.errors import InputError
from ddf_perception.geo.camera import Camera
from ddf_perception.sources import px4
from ddf_perception.sources.images import decode_image
from ddf_perception.survey.navigation import Fix, Frame
from ddf_perception.survey.pipeline import Pipeline

_YAW_LOCK, _YAW_IN_VEHICLE_FRAME, _YAW_IN_EARTH_FRAME = 16, 32, 64  # MAVLink's gimbal flags


class MovingTransforms(NamedTuple):
    """A message from /tf. A bare TFMessage is one from /tf_static."""

    transforms: Any


def feed(pipeline: Pipeline, message: Any) -> None:
    kind = type(message).__name__.rpartition("__")[2]  # rosbags puts the package in front
    with pipeline.intake.lock:
        _READERS[kind](pipeline, message)
        pipeline.intake.advance()


def _stamp_s(message: Any) -> float:
    return message.header.stamp.sec + 1e-9 * message.header.stamp.nanosec


def _pose(place: Any, turn: Any) -> Array:
    return np.array([place.x, place.y, place.z, turn.x, turn.y, turn.z, turn.w])


def _on_image(pipeline: Pipeline, message: Any) -> None:
    header, decode = message.header, partial(decode_image, message)
    pipeline.intake.offer(
        Frame(_stamp_s(message), header.frame_id, header, memoryview(message.data), decode)
    )


def _on_camera_info(pipeline: Pipeline, message: Any) -> None:
    if pipeline.navigation.camera_is_given:
        return
    fx, _, cx, _, fy, cy = map(float, message.k[:6])
    lens = tuple(map(float, message.d)), message.distortion_model or "plumb_bob"
    roi, size_wh = message.roi, (message.width, message.height)
    if roi.width and roi.height:
        size_wh, cx, cy = (roi.width, roi.height), cx - roi.x_offset, cy - roi.y_offset
    try:
        camera = Camera(size_wh, (fx, fy), (cx, cy), *lens)
    except InputError as error:
        pipeline.navigation.no_camera = f"Cannot geotag: {error}."
        return
    if camera != pipeline.navigation.camera:  # the old one has its outline worked out
        pipeline.navigation.camera = camera


def _on_pose(pipeline: Pipeline, message: Any) -> None:
    pipeline.navigation.pose_frame = message.header.frame_id or "map"
    pipeline.navigation.add_pose(
        _stamp_s(message), _pose(message.pose.position, message.pose.orientation)
    )


def _on_fix(pipeline: Pipeline, message: Any) -> None:
    if message.status.status < 0:
        return
    variance = (message.position_covariance[0] + message.position_covariance[4]) / 2
    sigma_m = (
        math.sqrt(variance) if message.position_covariance_type and 0 < variance < 1e6 else None
    )
    place = message.longitude, message.latitude, message.altitude
    pipeline.navigation.add_fix(Fix(_stamp_s(message), *place, sigma_m))


def _on_transforms(pipeline: Pipeline, message: Any) -> None:
    for one in message.transforms:
        pose = _pose(one.transform.translation, one.transform.rotation)
        pipeline.navigation.mount.add_fixed(one.header.frame_id, one.child_frame_id, pose)


def _on_moving_transforms(pipeline: Pipeline, message: Any) -> None:
    for one in message.transforms:
        pose = _pose(one.transform.translation, one.transform.rotation)
        pipeline.navigation.mount.add_moving(
            one.header.frame_id, one.child_frame_id, _stamp_s(one), pose
        )


def _on_imu(pipeline: Pipeline, message: Any) -> None:
    turn = message.orientation
    pipeline.navigation.attitudes.add(
        _stamp_s(message), np.array([0, 0, 0, turn.x, turn.y, turn.z, turn.w])
    )


def _on_range(pipeline: Pipeline, message: Any) -> None:
    if message.min_range < message.range < message.max_range:
        pipeline.navigation.add_range(_stamp_s(message), message.range, along_body=True)


def _on_gimbal(pipeline: Pipeline, message: Any) -> None:
    if hasattr(message, "header"):
        stamp_s, flags = _stamp_s(message), message.flags
        x, y, z, w = (getattr(message.q, axis) for axis in "xyzw")
    else:  # PX4's message of the same name
        stamp_s, flags, (w, x, y, z) = message.timestamp / 1e6, message.device_flags, message.q
    from_north = flags & _YAW_IN_EARTH_FRAME or (
        flags & _YAW_LOCK and not flags & _YAW_IN_VEHICLE_FRAME
    )
    pipeline.navigation.mount.add_gimbal(stamp_s, np.array([x, y, z, w], float), bool(from_north))


_READERS: dict[str, Callable[[Pipeline, Any], None]] = {
    "Image": _on_image,
    "CompressedImage": _on_image,
    "CameraInfo": _on_camera_info,
    "PoseStamped": _on_pose,
    "NavSatFix": _on_fix,
    "TFMessage": _on_transforms,
    "MovingTransforms": _on_moving_transforms,
    "Imu": _on_imu,
    "Range": _on_range,
    "GimbalDeviceAttitudeStatus": _on_gimbal,
    "VehicleOdometry": px4.on_odometry,
    "VehicleGlobalPosition": px4.on_global_position,
    "VehicleLocalPosition": px4.on_local_position,
}
