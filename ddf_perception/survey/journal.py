"""A survey on disk as it grows. It outlives a crash, and a later flight can go on with it."""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np
from filelock import BaseFileLock, FileLock, Timeout

from ddf_perception.errors import InputError, one_line
from ddf_perception.field.field_map import FieldMap
from ddf_perception.field.ledger import MISSING, Changes
from ddf_perception.field.tethers import places_of, tethered
from ddf_perception.field.views import Calibration, Finds
from ddf_perception.inference.detections import Detections
from ddf_perception.survey.album import Album, Page
from ddf_perception.survey.look import Look
from ddf_perception.survey.records import found_from, pose_record, view_from, view_record
from ddf_perception.survey.result import Facts, Survey, boundary_in_map, survey_of

JOURNAL_NAME = "journal.sqlite"
_FORMAT_VERSION = 1
_SCHEMA = f"""
BEGIN;
CREATE TABLE survey (id INTEGER PRIMARY KEY, facts TEXT, state TEXT);
CREATE TABLE views (id INTEGER PRIMARY KEY, record BLOB);
CREATE TABLE poses (id INTEGER PRIMARY KEY, pose BLOB);
CREATE TABLE missing (id INTEGER PRIMARY KEY, entry BLOB, view INTEGER, x REAL, y REAL, z REAL);
PRAGMA user_version = {_FORMAT_VERSION};
COMMIT;
"""


class Glimpse(NamedTuple):
    """Enough of a journal to decide whether to go on with it."""

    facts: Facts
    last_stamp_s: float
    written_s: float  # by the computer's clock
    cameras_xy: np.ndarray


@contextmanager
def _reading(folder: Path) -> Iterator[sqlite3.Connection]:
    path = folder / JOURNAL_NAME
    if not path.is_file():
        folder.stat()
        inside = sorted(one.parent.name for one in folder.glob(f"*/{JOURNAL_NAME}"))
        hint = f"; name one of the folders in it, such as {inside[-1]}" if inside else ""
        raise InputError(f"{folder} is not a survey: it has no {JOURNAL_NAME}{hint}")
    try:
        with closing(sqlite3.connect(path)) as database:
            if database.execute("PRAGMA user_version").fetchone()[0] > _FORMAT_VERSION:
                raise InputError(f"{path} was written by a newer release")
            yield database
    except (sqlite3.Error, BadZipFile, ValueError, LookupError) as error:
        raise InputError(f"{path} is damaged: {one_line(error)}") from None


def glimpse(folder: Path) -> Glimpse:
    with _reading(folder) as database:
        row = database.execute("SELECT facts, state FROM survey").fetchone()
        if row is None:
            raise InputError(f"{folder} ended before any picture was mapped")
        state = json.loads(row[1])
        places = [np.frombuffer(pose)[:2] for (pose,) in database.execute("SELECT pose FROM poses")]
        facts = Facts.model_validate_json(row[0])
        return Glimpse(facts, state["last_stamp_s"], state["written_s"], np.array(places))


def hold(folder: Path) -> BaseFileLock:
    """Only one process at a time may write to a survey."""
    lock = FileLock(folder / ".lock", thread_local=False)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(f"{folder} is in use by a running node or command") from None
    return lock


def restore(folder: Path, field: FieldMap, album: Album) -> None:
    with _reading(folder) as database:
        database.execute("BEGIN")  # one moment of it, even if a node is still writing
        state = json.loads(database.execute("SELECT state FROM survey").fetchone()[0])
        offset_s, readout_s, *mount_error_rad = state["calibration"]
        field.registration.calibration = Calibration(offset_s, readout_s, np.array(mount_error_rad))
        field.registration.motion_agrees = state["motion_agrees"]
        for row in database.execute(
            "SELECT id, record, pose FROM views JOIN poses USING (id) ORDER BY id"
        ):
            view, finds, page = view_from(*row)
            field.restore(view, finds)
            album.pages += [page] if page else []
        rows = database.execute("SELECT entry, view, x, y, z FROM missing").fetchall()
        missing = np.frombuffer(b"".join(row[0] for row in rows), MISSING).copy()
        tethers = np.reshape([row[1:] for row in rows], (-1, 4))
        sites_xy = places_of(tethers[:, 0].astype(int), tethers[:, 1:], field.registration.views)
        field.restore_missing(missing, sites_xy, state["next_id"])


def read_survey(folder: Path) -> Survey:
    facts, album = glimpse(folder).facts, Album(folder)
    field = FieldMap(facts.layout)
    field.boundary = boundary_in_map(facts.boundary_wkt, facts.geo)
    restore(folder, field, album)
    return survey_of(field, facts, album)


def read_found(folder: Path, page: Page) -> Detections:
    """The network's boxes stay on disk: over a large field they outweigh the map's plants."""
    with _reading(folder) as database:
        row = database.execute("SELECT record FROM views WHERE id = ?", (page.view,)).fetchone()
        return found_from(row[0])


class Journal:
    """Notes wait in memory until `write` succeeds, so a full disk loses nothing by itself."""

    def __init__(self, folder: Path, field: FieldMap, durable: bool = True) -> None:
        self.folder, self.album = folder, Album(folder)
        self._field, self._durable = field, durable
        self._database: sqlite3.Connection | None = None
        self._views: dict[int, bytes] = {}
        self._moved: set[int] = set()
        self._missing: dict[int, tuple[object, ...] | None] = {}

    @property
    def behind(self) -> bool:
        return bool(self._moved or self._missing)

    def note_view(self, look: Look, finds: Finds, moved: list[int]) -> None:
        index = moved[-1]
        view, page = self._field.registration.views[index], self.album.add(index, look)
        self._views[index] = view_record(index, view, finds, page, look.found)
        self.note_moves(moved)

    def note_moves(self, moved: Iterable[int]) -> None:
        self._moved.update(moved)

    def note_changes(self, changes: Changes) -> None:
        self._missing |= dict.fromkeys(changes.withdrawn.tolist())
        if len(seedlings := changes.seedlings):
            tethers = tethered(self._field.sites_xy(seedlings), self._field.registration.views)
            views, directions = (one.tolist() for one in tethers)
            for entry, view, direction in zip(seedlings, views, directions, strict=True):
                self._missing[int(entry["id"])] = entry.tobytes(), view, *direction

    def write(self, facts: Facts) -> None:
        registration = self._field.registration
        views, calibration = registration.views, registration.calibration
        state = {
            "calibration": [
                calibration.time_offset_s,
                calibration.readout_s,
                *calibration.mount_error_rad,
            ],
            "motion_agrees": registration.motion_agrees,
            "next_id": self._field.ledger.next_id,
            "last_stamp_s": views[-1].sighting.stamp_s,
            "written_s": time.time(),
        }
        poses = ((at, pose_record(views[at].viewpoint)) for at in self._moved)
        known = ((at, *row) for at, row in self._missing.items() if row)
        withdrawn = ((at,) for at, row in self._missing.items() if not row)
        try:
            with self._connected() as database:
                database.execute(
                    "REPLACE INTO survey VALUES (1, ?, ?)",
                    (facts.model_dump_json(), json.dumps(state)),
                )
                database.executemany("REPLACE INTO views VALUES (?, ?)", self._views.items())
                database.executemany("REPLACE INTO poses VALUES (?, ?)", poses)
                database.executemany("REPLACE INTO missing VALUES (?, ?, ?, ?, ?, ?)", known)
                database.executemany("DELETE FROM missing WHERE id = ?", withdrawn)
        except sqlite3.Error as error:
            self.close()
            raise OSError(f"cannot write {self.folder / JOURNAL_NAME}: {error}") from None
        self._views, self._moved, self._missing = {}, set(), {}

    def close(self) -> None:
        if self._database:
            self._database.close()
        self._database = None

    def _connected(self) -> sqlite3.Connection:
        if self._database is None:
            self._database = sqlite3.connect(self.folder / JOURNAL_NAME, check_same_thread=False)
            self._database.execute("PRAGMA journal_mode = WAL")
            self._database.execute(f"PRAGMA synchronous = {'FULL' if self._durable else 'NORMAL'}")
            if not self._database.execute("PRAGMA user_version").fetchone()[0]:
                self._database.executescript(_SCHEMA)
        return self._database
