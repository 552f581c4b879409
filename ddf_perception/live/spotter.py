"""The thread that runs the network, so that no work on the map holds up the detections."""

import threading
import time
from collections import deque
from collections.abc import Callable

from ddf_perception.live.audience import Audience
from ddf_perception.live.guard import guarded
from ddf_perception.live.health import Pulse
from ddf_perception.survey.look import Answer, Look
from ddf_perception.survey.pipeline import Pipeline

_MOST_AHEAD = 2  # each look holds its pictures, and was aimed by a map that lacked the ones before
_LONGEST_SILENCE_S = 0.3  # while the map is behind, and needs the cores


class Spotter:
    """Shows new ground and hands it on to be mapped. With time to spare, the newest frame."""

    def __init__(self, pipeline: Pipeline, audience: Audience, on_look: Callable[[], None]) -> None:
        self.answers = Pulse()
        self._pipeline, self._audience, self._on_look = pipeline, audience, on_look
        self._looks: deque[Look] = deque()
        self._wake, self._stepped = threading.Event(), threading.Condition()
        self._looking = self._ending = False
        self._shown_s: float | None = None
        self._thread = threading.Thread(target=self._run, name="spotter")

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._ending = True
        self.wake()
        if self._thread.is_alive():
            self._thread.join()

    def wake(self) -> None:
        self._wake.set()

    @property
    def unmapped(self) -> int:
        """Frames of new ground. They are counted in the order they travel, so none is missed."""
        return self._pipeline.intake.backlog + self._looking + len(self._looks)

    def take_look(self, patient: bool) -> Look | None:
        """`patient` waits for one that is on its way."""
        with self._stepped:
            self._stepped.wait_for(lambda: self._looks or not (patient and self.unmapped))
        look = self._looks.popleft() if self._looks else None
        self.wake()
        return look

    def _run(self) -> None:
        while not self._ending:
            self._wake.clear()
            more = guarded(self._pipeline, self._step)
            with self._stepped:
                self._looking = False
                self._stepped.notify()
            if not more:
                self._wake.wait(0.1)

    def _step(self) -> bool:
        pipeline = self._pipeline
        if pipeline.journal and pipeline.intake.backlog and len(self._looks) < _MOST_AHEAD:
            self._looking = True
            if look := pipeline.look_at_new_ground():
                self._show(look.answer)  # first, also so that a failure leaves the map untouched
                self._looks.append(look)
                self._on_look()
            return True
        if pipeline.intake.backlog and self.answers.silent_s < _LONGEST_SILENCE_S:
            return False
        answer = pipeline.look_at_newest() if self._audience.wants_detections() else None
        if answer:
            self._show(answer)
        return answer is not None

    def _show(self, answer: Answer) -> None:
        stamp_s = answer.frame.stamp_s
        # A frame picked in hindsight is older than one already answered.
        if self._shown_s is None or not stamp_s or not 0 <= self._shown_s - stamp_s < 5:
            self._shown_s = stamp_s
            self._audience.show_answer(answer)
            self.answers.beat(time.monotonic() - answer.frame.arrived_s)
