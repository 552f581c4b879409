"""The folder of a survey in flight: a new one, or an earlier one that this flight goes on with."""

import logging
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from ddf_perception.errors import InputError, one_line
from ddf_perception.field.field_map import FieldMap
from ddf_perception.files import fresh_name
from ddf_perception.geo.geodesy import GeoReference
from ddf_perception.survey.journal import JOURNAL_NAME, Glimpse, Journal, glimpse, hold, restore
from ddf_perception.survey.navigation import Fix
from ddf_perception.survey.pipeline import Pipeline

log = logging.getLogger(__name__)

_RECENT_S = 2 * 3600
_SAME_GROUND_M = 100
_FARTHEST_NAMED_M = 5000
_MOST_CANDIDATES = 20


class Store:
    def __init__(self, pipeline: Pipeline, output_dir: Path, resume: str) -> None:
        """Makes a folder at once, so that a wrong path fails before take-off."""
        self._pipeline, self._named = pipeline, resume not in ("auto", "never")
        self._candidates: dict[Path, Glimpse] = {}
        if self._named:
            folder = Path(resume).expanduser()
            self._candidates[folder] = glimpse(folder)
            hold(folder).release()
            if other := self._differs(self._candidates[folder]):
                raise InputError(f"cannot go on with {folder}: it was made with another {other}")
        output_dir.mkdir(parents=True, exist_ok=True)
        if resume == "auto":
            journals = sorted(
                output_dir.glob(f"*/{JOURNAL_NAME}"), key=lambda one: -one.parent.stat().st_mtime
            )
            for journal in journals[:_MOST_CANDIDATES]:
                with suppress(InputError):  # a damaged one is left as it is
                    self._candidates[journal.parent] = glimpse(journal.parent)
        self.folder = output_dir / fresh_name()
        self.folder.mkdir()
        self._locks = [hold(self.folder)]
        self._earlier: Path | None = None
        pipeline.navigation.earlier_geo = self._choose

    def open(self) -> None:
        """Once there is a fix. Reading a large earlier survey takes a while."""
        pipeline = self._pipeline
        if self._earlier:
            field = FieldMap(pipeline.map.layout)
            journal = Journal(self._earlier, field)
            try:
                restore(self._earlier, field, journal.album)
            except InputError as error:
                pipeline.notices.say("resume", f"A new survey was begun: {one_line(error)}.")
            else:
                self._remove_if_unused()
                self.folder, pipeline.earlier = self._earlier, self._candidates[self._earlier].facts
                pipeline.map, pipeline.journal = field, journal
                log.info("Going on with %s, which has %d missing", self.folder, len(field.ledger))
                return
        pipeline.journal = Journal(self.folder, pipeline.map)
        log.info("A new survey: %s", self.folder)

    def close(self) -> None:
        if self._pipeline.journal:
            self._pipeline.journal.close()
        for lock in self._locks:
            lock.release()
        self._remove_if_unused()

    def _remove_if_unused(self) -> None:
        with suppress(OSError):
            if not (self.folder / JOURNAL_NAME).exists():
                Path(self._locks[0].lock_file).unlink(missing_ok=True)
                self.folder.rmdir()

    def _differs(self, earlier: Glimpse) -> str | None:
        pipeline, facts = self._pipeline, earlier.facts
        same = {
            "model": facts.model_sha256 == pipeline.detector.model.sha256,
            "field file": facts.layout == pipeline.map.layout,
            "boundary": facts.boundary_wkt == pipeline.boundary_wkt,
        }
        return next((name for name in same if not same[name]), None)

    def _choose(self, fix: Fix) -> GeoReference | None:
        for folder, earlier in sorted(self._candidates.items(), key=lambda one: -one[1].written_s):
            geo = earlier.facts.geo
            # Take-off counts as the same ground: the next battery starts there, not at the crop.
            known_xy = np.vstack([earlier.cameras_xy, geo.origin[2:]])
            here_xy = geo.map_from_lonlat(np.array([fix.longitude, fix.latitude]))
            apart_m = np.hypot(*(known_xy - here_xy).T).min()
            # Both clocks must agree, since either may have been reset.
            age_s = max(
                abs(fix.stamp_s - earlier.last_stamp_s), abs(time.time() - earlier.written_s)
            )
            fits = apart_m < _SAME_GROUND_M and age_s < _RECENT_S and not self._differs(earlier)
            if fits or (self._named and apart_m < _FARTHEST_NAMED_M):
                with suppress(InputError):  # another node has it
                    self._locks.append(hold(folder))
                    self._earlier = folder
                    return geo
        if self._named:
            self._pipeline.notices.say(
                "resume", "A new survey was begun: the one named is far away, or in use."
            )
        return None
