"""The thread that builds the map, so that callbacks stay short."""

import logging
import queue
import threading
import time
from collections.abc import Callable

from ddf_perception.errors import InputError, one_line
from ddf_perception.inference.engines import building
from ddf_perception.live.audience import Audience
from ddf_perception.live.guard import guarded
from ddf_perception.live.spotter import Spotter
from ddf_perception.live.store import Store
from ddf_perception.outputs.folder import headline, write_survey
from ddf_perception.survey.pipeline import Pipeline

log = logging.getLogger(__name__)

_READ_EVERY_S = 1.0
_STREAM_ENDED_S = 0.7

Done = Callable[[bool, str], None]


class Worker:
    def __init__(self, pipeline: Pipeline, store: Store, audience: Audience) -> None:
        self._pipeline, self._store, self._audience = pipeline, store, audience
        self._wake = threading.Event()
        self._saves: queue.SimpleQueue[Done] = queue.SimpleQueue()
        self.spotter = Spotter(pipeline, audience, self._wake.set)
        self.fatal: str | None = None  # why the thread has ended by itself
        self._ending = False
        self._read_s = self._frame_s = time.monotonic()
        self._frames = 0
        self._thread = threading.Thread(target=self._run, name="survey")
        self._thread.start()

    def save(self, done: Done) -> None:
        """`done` is called from the worker's thread, with success and a line for the user."""
        self._saves.put(done)
        self._wake.set()

    def finish(self) -> tuple[bool, str]:
        self._ending = True
        building.give_up.set()
        self._wake.set()
        self._thread.join()
        building.give_up.clear()
        try:
            outcome = self._save()
        finally:
            self.spotter.stop()
        while not self._saves.empty():
            self._saves.get()(*outcome)
        return outcome

    def _run(self) -> None:
        detector = self._pipeline.detector
        try:
            backend = detector.backend
        except (InputError, KeyboardInterrupt) as error:  # the latter: a build was given up
            self.fatal = None if self._ending else one_line(error)
            return
        running = (
            detector.model.path.name,
            backend.name,
            backend.precision,
            self._store.folder.parent,
        )
        self.spotter.start()
        log.info("Running %s on %s in %s; surveying into %s", *running)
        while not self._ending:
            self._wake.clear()
            if not self._saves.empty():
                self._saves.get()(*self._save())
            elif not guarded(self._pipeline, self._step):
                self._wake.wait(0.1)

    def _step(self) -> bool:
        pipeline, now_s = self._pipeline, time.monotonic()
        if self._frames != pipeline.intake.frames:
            self._frames, self._frame_s = pipeline.intake.frames, now_s
        elif now_s - self._frame_s > _STREAM_ENDED_S:
            pipeline.intake.flush()
        if now_s - self._read_s > _READ_EVERY_S:
            self._read_s = now_s
            self._report()
        return self._map_one()

    def _map_one(self, patient: bool = False) -> bool:
        if not self._pipeline.navigation.geo:
            return False
        if not self._pipeline.journal:
            self._store.open()
        if look := self.spotter.take_look(patient):
            self._pipeline.map_look(look)
            self._pipeline.take_finds()
        return look is not None

    def _report(self) -> None:
        pipeline = self._pipeline
        pipeline.keep()
        self._audience.show_reading(pipeline.read_news() if pipeline.map.has_news else None)

    def _save(self) -> tuple[bool, str]:
        if not self._pipeline.detector.started:
            return False, "Nothing saved: the model was not loaded yet"
        guarded(self._pipeline, self._pipeline.intake.flush)
        for _ in range(self.spotter.unmapped):  # not what arrives meanwhile
            guarded(self._pipeline, lambda: self._map_one(patient=True))
        try:
            survey = self._pipeline.survey()
            guarded(self._pipeline, lambda: self._audience.show_reading(survey.reading))
            summary = write_survey(self._store.folder, survey)
        except Exception as error:
            if not isinstance(error, InputError | OSError):
                log.exception("Saving failed")
            return False, f"Nothing saved: {one_line(error)}"
        caution = " (the report has warnings)" if summary["warnings"] else ""
        return True, f"{headline(summary)}{caution}: {self._store.folder}"
