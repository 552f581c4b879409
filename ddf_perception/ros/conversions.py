"""Results to ROS messages."""

import numpy as np
from geometry_msgs.msg import Point, TransformStamped
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from ddf_perception.arrays import Array
from ddf_perception.geo.geodesy import GeoReference
from ddf_perception.msg import MissingSeedling
from ddf_perception.survey.pipeline import Pipeline


def local_points(map_xy: Array, z_m: Array, geo: GeoReference) -> list[Point]:
    local_xy = (map_xy - geo.map_minus_local_m).tolist()
    return [Point(x=x, y=y, z=z) for (x, y), z in zip(local_xy, z_m.tolist(), strict=True)]


def camera_transform(header: Header, frame_id: str, pipeline: Pipeline) -> TFMessage:
    """Where the last frame was mapped from. RViz needs its fixed frame in TF; MAVROS puts none."""
    sighting, geo = pipeline.map.registration.views[-1].sighting, pipeline.navigation.geo
    assert geo is not None
    message = TransformStamped(header=header, child_frame_id=frame_id)
    place, turn = message.transform.translation, message.transform.rotation
    pose = sighting.track[-1] - np.pad([*geo.map_minus_local_m, sighting.lift_m], (0, 4))
    place.x, place.y, place.z, turn.x, turn.y, turn.z, turn.w = pose.tolist()
    return TFMessage(transforms=[message])


def seedling_messages(missing: Array, geo: GeoReference) -> list[MissingSeedling]:
    places = (
        geo.lonlat_from_map(missing["xy"]).tolist(),
        local_points(missing["xy"], missing["ground_z_m"], geo),
    )
    return [
        MissingSeedling(
            longitude=longitude,
            latitude=latitude,
            ellipsoid_height_m=position.z + geo.ellipsoid_minus_local_m,
            position=position,
            **{
                name: one[name].item()
                for name in ("id", "radius95_m", "confidence", "row", "gap_length_m")
            },
        )
        for one, (longitude, latitude), position in zip(missing, *places, strict=True)
    ]
