"""Everything that a configured perception node holds."""

import logging
from contextlib import ExitStack, closing
from pathlib import Path

from rclpy.node import Node

from ddf_perception.live.health import Status, statuses
from ddf_perception.live.store import Store
from ddf_perception.live.worker import Worker
from ddf_perception.ros.inputs import Inputs
from ddf_perception.ros.outputs import Outputs
from ddf_perception.sources.setup import new_pipeline
from ddf_perception.survey.settings import NodeSettings

log = logging.getLogger(__name__)

_ENTITIES = ("timer", "subscription", "publisher")


class Flight:
    def __init__(self, node: Node, settings: NodeSettings) -> None:
        files = {
            name: Path(given).expanduser() if (given := getattr(settings, name)) else None
            for name in ("model", "field", "boundary", "calibration")
        }
        self.pipeline = new_pipeline(settings, settings.backend, settings.precision, **files)
        with ExitStack() as stack:
            before = {kind: set(getattr(node, f"{kind}s")) for kind in _ENTITIES}
            stack.callback(_destroy_others, node, before)
            stack.enter_context(self.pipeline.detector)
            store = Store(self.pipeline, Path(settings.output_dir).expanduser(), settings.resume)
            self.store = stack.enter_context(closing(store))
            self.outputs = Outputs(node, self.pipeline, store)
            self.inputs = Inputs(node, settings, self.pipeline, lambda: self.worker.spotter.wake())
            self.worker = Worker(self.pipeline, store, self.outputs)
            self._stack = stack.pop_all()

    def statuses(self) -> list[Status]:
        answers = self.worker.spotter.answers
        return [self.inputs.status(), *statuses(self.pipeline, self.store, answers)]

    def finish(self) -> bool:
        """Saves the survey. Returns False if there was one, and that failed."""
        with self._stack:
            saved, outcome = self.worker.finish()
            if not self.worker.fatal:
                (log.info if saved else log.warning)(outcome)
        return saved or not self.pipeline.map.registration.views


def _destroy_others(node: Node, kept: dict[str, set[object]]) -> None:
    for kind in _ENTITIES:
        for entity in set(getattr(node, f"{kind}s")) - kept[kind]:
            getattr(node, f"destroy_{kind}")(entity)
