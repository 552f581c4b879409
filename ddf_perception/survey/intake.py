"""The quick half of the pipeline: frames wait here for their pose, and the useful ones queue."""

import threading
from collections import deque
from collections.abc import Callable

import numpy as np
import shapely

from ddf_perception.geo.poses import motion_on
from ddf_perception.geo.viewpoint import Viewpoint
from ddf_perception.survey.navigation import Frame, Navigation, Shot
from ddf_perception.survey.notices import ON_THE_GROUND, Notices
from ddf_perception.survey.observer import Observer, UnusableFrameError
from ddf_perception.survey.picker import Picker

_POSE_WAIT_S = 0.5
_MOST_WAITING = 30
_MOST_QUEUED_BYTES = 200 * 2**20
_LEAST_OVERLAP = 0.35


class Intake:
    """One thread may feed it while another takes from it. `lock` guards the navigation too."""

    def __init__(
        self,
        navigation: Navigation,
        observer: Observer,
        predict: Callable[[np.ndarray], Viewpoint],
        notices: Notices,
    ) -> None:
        self.frames = 0
        self.lacking: str | None = None  # why the latest frame could not be mapped
        self.on_the_ground = False
        self._navigation, self._observer = navigation, observer
        self._predict, self._notices = predict, notices
        self.lock = threading.RLock()
        self._picker = Picker(self._footprint)
        self._waiting: deque[Frame] = deque()
        self._picked: deque[Shot] = deque()
        self._spare: Shot | Frame | None = None
        self._previous: Shot | None = None
        self._newest_s = -np.inf

    def offer(self, frame: Frame) -> None:
        with self.lock:
            if (
                frame.stamp_s != self._newest_s or not frame.stamp_s
            ):  # else its raw or compressed twin
                self.frames, self._newest_s = self.frames + 1, frame.stamp_s
                self._waiting.append(frame)

    def advance(self, patient: bool = True) -> None:
        """Moves on the frames whose pose has come, or never will."""
        with self.lock:
            while self._waiting:
                frame = self._waiting.popleft()
                placed = self._navigation.place(frame)
                if isinstance(placed, Shot):
                    self._consider(placed)
                elif patient and self._may_yet_be_placed(frame):
                    return self._waiting.appendleft(frame)
                else:
                    self._lose(frame, placed, placed)

    def flush(self) -> None:
        """For when the pictures have stopped."""
        with self.lock:
            self.advance(patient=False)
            self._picked.extend(self._picker.flush())

    @property
    def backlog(self) -> int:
        return len(self._picked)

    @property
    def has_work(self) -> bool:
        return bool(self._picked) or self._spare is not None

    def take_picked(self) -> Shot | None:
        with self.lock:
            return self._picked.popleft() if self._picked else None

    def take_spare(self) -> Shot | Frame | None:
        with self.lock:
            spare, self._spare = self._spare, None
            return spare

    def retry(self) -> None:
        with self.lock:
            self._picker.retry()

    def _may_yet_be_placed(self, frame: Frame) -> bool:
        if len(self._waiting) > _MOST_WAITING or abs(self._newest_s - frame.stamp_s) > _POSE_WAIT_S:
            return False
        # With no poses coming at all, waiting would only delay the detections.
        return (
            self.lacking is None
            or abs(frame.stamp_s - self._navigation.poses.newest_s) < _POSE_WAIT_S
        )

    def _footprint(self, shot: Shot) -> shapely.Geometry:
        try:
            return self._observer.footprint(shot.camera, self._predict(shot.track))
        except UnusableFrameError:
            return shapely.Polygon()

    def _consider(self, shot: Shot) -> None:
        previous, self._previous = self._previous, shot
        try:
            footprint = self._observer.footprint(shot.camera, self._predict(shot.track))
        except UnusableFrameError as error:
            return self._lose(shot.frame, *error.args)
        if previous and previous.frame.content == shot.frame.content:
            return self._lose(shot, "frozen", "The camera sends the same picture again and again.")
        picked = self._picker.offer(shot, footprint)
        if picked and previous:
            self._check_speed(previous, shot, footprint)
        self.lacking, self._spare = None, None if picked and picked[-1] is shot else shot
        self._picked.extend(picked)
        while (
            len(self._picked) > 1
            and sum(len(one.frame.content) for one in self._picked) > _MOST_QUEUED_BYTES
        ):
            self._picked.popleft()
            self._notices.lose_frame("behind", "The computer cannot keep up: fly slower.")

    def _check_speed(self, previous: Shot, shot: Shot, footprint: shapely.Geometry) -> None:
        interval_s = shot.frame.stamp_s - previous.frame.stamp_s
        if (
            self._footprint(previous) & footprint
        ).area < _LEAST_OVERLAP * footprint.area and interval_s > 0:
            speed = np.hypot(*motion_on(shot.track, 0)[0][:2])
            most = _depth_m(footprint) / 2 / interval_s
            if speed <= most:  # then the position has jumped
                return
            self._notices.say(
                "fast",
                f"At {speed:.1f} m/s, pictures {interval_s:.2f} s apart overlap too little: "
                f"fly at {most:.1f} m/s or slower, or raise the frame rate.",
            )

    def _lose(self, spare: Shot | Frame, cause: str, text: str) -> None:
        self.lacking, self._spare = text, spare
        self.on_the_ground = cause == ON_THE_GROUND
        self._notices.lose_frame(cause, text)


def _depth_m(footprint: shapely.Geometry) -> float:
    sides = np.diff(shapely.get_coordinates(footprint.minimum_rotated_rectangle), axis=0)
    return float(np.hypot(*sides.T).min())
