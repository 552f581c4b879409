"""The node's publishers."""

import math
import time

from cv_bridge import CvBridge
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection2DArray, LabelInfo, VisionClass
from visualization_msgs.msg import MarkerArray

from ddf_perception.arrays import Array
from ddf_perception.field.field_map import Reading
from ddf_perception.live.store import Store
from ddf_perception.msg import MissingSeedlingArray, StandSummary
from ddf_perception.outputs.drawing import annotated
from ddf_perception.ros.conversions import camera_transform, seedling_messages
from ddf_perception.ros.detection_array import serialised
from ddf_perception.ros.markers import Markers, size_of
from ddf_perception.survey.look import Answer
from ddf_perception.survey.pipeline import Pipeline

_LATEST = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# What RViz gets has to cross a radio link: together 1.6 Mbit/s.
_PICTURE_BYTES_S, _MARKER_BYTES_S = 140_000, 60_000


class _Budget:
    def __init__(self, bytes_a_second: float) -> None:
        self._bytes_a_second, self._free_s = bytes_a_second, 0.0

    @property
    def has_room(self) -> bool:
        return time.monotonic() >= self._free_s

    def spend(self, size: int) -> None:
        self._free_s = time.monotonic() + size / self._bytes_a_second


class Outputs:
    def __init__(self, node: Node, pipeline: Pipeline, store: Store) -> None:
        self._pipeline, self._store = pipeline, store
        self._info = info = pipeline.detector.model.info
        self._detections = node.create_publisher(Detection2DArray, "~/detections", 10)
        self._missing = node.create_publisher(MissingSeedlingArray, "~/missing_seedlings", 1000)
        self._markers = node.create_publisher(MarkerArray, "~/markers", 10)
        self._stand = node.create_publisher(StandSummary, "~/stand", _LATEST)
        self._annotated = node.create_publisher(CompressedImage, "~/image_annotated/compressed", 1)
        self._drawing = Markers(pipeline)
        self._picture_budget, self._marker_budget = (
            _Budget(_PICTURE_BYTES_S),
            _Budget(_MARKER_BYTES_S),
        )
        self._tf = node.create_publisher(TFMessage, "/tf", 10)
        self._camera_frame = f"{node.get_namespace()}/ddf_camera".lstrip("/")
        self._told_earlier = False
        classes = [
            VisionClass(class_id=at, class_name=name) for at, name in enumerate(info.classes)
        ]
        self._labels = node.create_publisher(LabelInfo, "~/label_info", _LATEST)
        self._labels.publish(LabelInfo(class_map=classes, threshold=min(info.score_thresholds)))
        self._viewers = 0
        self._bridge = CvBridge()

    def wants_detections(self) -> bool:
        return bool(self._detections.get_subscription_count()) or self._picture_is_due()

    def _picture_is_due(self) -> bool:
        return bool(self._annotated.get_subscription_count()) and self._picture_budget.has_room

    def show_answer(self, answer: Answer) -> None:
        if self._detections.get_subscription_count():
            header, classes = answer.frame.header, self._info.classes
            self._detections.publish(serialised(header, answer.detections, classes))
        if self._picture_is_due():
            picture = self._bridge.cv2_to_compressed_imgmsg(annotated(answer, self._info))
            picture.header = answer.frame.header
            self._picture_budget.spend(len(picture.data))
            self._annotated.publish(picture)

    def show_reading(self, reading: Reading | None) -> None:
        field, geo = self._pipeline.map, self._pipeline.navigation.geo
        if reading:
            seedlings, withdrawn = reading.changes.seedlings, reading.changes.withdrawn
            if self._pipeline.earlier and not self._told_earlier:  # subscribers may be new too
                seedlings, self._told_earlier = field.ledger.entries, True
            if (len(seedlings) or len(withdrawn)) and self._missing.get_subscription_count():
                message = self.missing_message(seedlings)
                message.withdrawn = withdrawn.tolist()
                self._missing.publish(message)

        plants, missing = field.plant_count, len(field.ledger)
        totals = StandSummary(
            header=self._header(),
            survey=self._store.folder.name,
            plants=plants,
            missing=missing,
            emergence=plants / (plants + missing) if plants else math.nan,
            frames_received=self._pipeline.intake.frames,
            frames_mapped=len(field.registration.views),
        )
        self._stand.publish(totals)

        viewers = self._markers.get_subscription_count()
        joined, self._viewers = viewers > self._viewers, viewers
        if joined:
            self._drawing.forget()
        if geo and viewers and field.registration.views:
            self._tf.publish(camera_transform(self._header(), self._camera_frame, self._pipeline))
            if self._marker_budget.has_room:
                markers = self._drawing.update(self._header(), geo, _MARKER_BYTES_S)
                self._marker_budget.spend(sum(map(size_of, markers.markers)))
                if markers.markers:
                    self._markers.publish(markers)

    def missing_message(self, missing: Array) -> MissingSeedlingArray:
        geo = self._pipeline.navigation.geo
        seedlings = seedling_messages(missing, geo) if geo and len(missing) else []
        return MissingSeedlingArray(
            header=self._header(), survey=self._store.folder.name, seedlings=seedlings
        )

    def _header(self) -> Header:
        """Stamped with the last frame that was mapped."""
        views = self._pipeline.map.registration.views
        stamp = Time(seconds=views[-1].sighting.stamp_s if views else 0).to_msg()
        return Header(stamp=stamp, frame_id=self._pipeline.navigation.pose_frame)
