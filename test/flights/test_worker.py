import threading
import time
from contextlib import closing

from ddf_perception.live.store import Store
from ddf_perception.live.worker import Worker
from ddf_perception.sources.messages import feed
from ddf_perception.survey.journal import read_survey
from support import Trial


class StuckAudience:
    """Holds up the map's thread, as a long adjustment or a save does."""

    def __init__(self):
        self.stamps_s, self.stuck, self.freed = [], threading.Event(), threading.Event()

    def wants_detections(self):
        return True

    def show_answer(self, answer):
        self.stamps_s.append(answer.frame.stamp_s)

    def show_reading(self, _):
        self.stuck.set()
        self.freed.wait()


def test_detections_go_on_while_the_map_is_held_up_and_no_ground_is_lost(tmp_path):
    trial, audience = Trial(), StuckAudience()
    pipeline, messages = trial.pipeline(), list(trial.messages())
    with closing(Store(pipeline, tmp_path, "never")) as store:
        worker = Worker(pipeline, store, audience)
        try:
            assert audience.stuck.wait(60)
            for message in messages:
                feed(pipeline, message)
            deadline_s = time.monotonic() + 60
            while not audience.stamps_s and time.monotonic() < deadline_s:
                time.sleep(0.05)
            assert audience.stamps_s
            assert not pipeline.map.registration.views
        finally:
            audience.freed.set()
            saved, outcome = worker.finish()
    assert saved, outcome
    assert audience.stamps_s == sorted(audience.stamps_s)
    assert min(map(min, trial.score(read_survey(store.folder)))) > 0.95
