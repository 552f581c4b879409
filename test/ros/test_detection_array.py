import numpy as np
import pytest
from builtin_interfaces.msg import Time
from rclpy.serialization import deserialize_message
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesisWithPose

from ddf_perception.inference.detections import Detections
from ddf_perception.ros.detection_array import serialised


@pytest.mark.parametrize("seed", range(24))
def test_ros_reads_back_the_message_that_was_meant(seed):
    rng = np.random.default_rng(seed)
    header = Header(stamp=Time(sec=1_800_000_000, nanosec=seed), frame_id="c" * (seed % 9))
    classes, count = ("p" * int(rng.integers(1, 10)), "缺苗", "missing_seedling"), seed % 5
    boxes_xyxy = np.sort(rng.uniform(0, 1920, (count, 2, 2)), 1).reshape(-1, 4)
    found = Detections(boxes_xyxy, rng.random(count), rng.integers(3, size=count))

    meant = Detection2DArray(header=header)
    for at in range(count):
        one = Detection2D(header=header, results=[ObjectHypothesisWithPose()])
        one.results[0].hypothesis.class_id = classes[found.class_ids[at]]
        one.results[0].hypothesis.score = float(found.scores[at])
        one.bbox.center.position.x, one.bbox.center.position.y = found.centres_xy[at].tolist()
        one.bbox.size_x, one.bbox.size_y = found.sizes_wh[at].tolist()
        meant.detections.append(one)
    assert deserialize_message(serialised(header, found, classes), Detection2DArray) == meant
