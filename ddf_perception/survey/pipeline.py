"""Camera and pose in, detections and a field map out. The node and the commands all drive this."""

from ddf_perception.errors import InputError, one_line
from ddf_perception.field.field_map import FieldMap, Reading
from ddf_perception.field.layout import Layout
from ddf_perception.inference.detector import Detector
from ddf_perception.survey.album import Album
from ddf_perception.survey.intake import Intake
from ddf_perception.survey.journal import Journal
from ddf_perception.survey.look import Answer, Look
from ddf_perception.survey.navigation import Frame, Navigation, Shot
from ddf_perception.survey.notices import DISK, Notices
from ddf_perception.survey.observer import TOO_HIGH, Observer, UnusableFrameError
from ddf_perception.survey.result import WRONG_MOUNT, Facts, Survey, boundary_in_map, survey_of
from ddf_perception.survey.settings import Rig
from ddf_perception.survey.stopwatch import Stopwatch


class Pipeline:
    """One thread may feed `navigation` and `intake`, a second look, and a third map."""

    def __init__(
        self, detector: Detector, layout: Layout, rig: Rig, boundary_wkt: str = ""
    ) -> None:
        self.notices, self.stopwatch = Notices(), Stopwatch()
        self.navigation = Navigation(rig, self.notices)
        self.map = FieldMap(layout, rig.ground_level_m)
        self.detector, self._observer = detector, Observer(detector, self.stopwatch)
        self.intake = Intake(
            self.navigation,
            self._observer,
            lambda track: self.map.registration.predict(track),  # an earlier map may replace this
            self.notices,
        )
        self.boundary_wkt = boundary_wkt
        self.journal: Journal | None = None
        self.earlier: Facts | None = None  # of the flights that this one goes on from
        self._placed: tuple[Look, list[int]] | None = None  # and the views that it moved

    def look_at_new_ground(self) -> Look | None:
        """Runs the network on the next picked frame. Pass the result to `map_look`."""
        while shot := self.intake.take_picked():
            try:
                return self._look(shot)
            except (InputError, UnusableFrameError) as error:
                self._reject(error)
        return None

    def map_photo(self, shot: Shot) -> None:
        """Every photo is mapped, and one from too high is still given its place."""
        self.intake.frames += 1
        try:
            try:
                look = self._look(shot)
            except UnusableFrameError as error:
                if error.args[0] != TOO_HIGH:
                    raise
                self.notices.say(*error.args)
                look = self._observer.look_from_afar(
                    shot, self.map.registration.predict(shot.track)
                )
        except (InputError, UnusableFrameError) as error:
            return self._reject(error)
        self.map_look(look)

    def map_look(self, look: Look) -> None:
        """Places the frame while the network is still at work on it. Its finds can wait."""
        self.take_finds()
        try:
            with self.stopwatch("features"):
                sighting = self._observer.sighting(look)
        except UnusableFrameError as error:
            return self._reject(error)
        with self.stopwatch("register"):
            moved = self.map.place(sighting)
        self._placed = (look, moved) if moved else None
        if self.map.registration.mount_is_wrong:
            self.notices.say("wrong mount", WRONG_MOUNT)

    def take_finds(self) -> None:
        """Of the frame placed last. Put off, this lets the network start on the next frame."""
        if self._placed is None:
            return
        (look, moved), self._placed = self._placed, None
        with self.stopwatch("waiting for the network"):
            finds = self._observer.finds(look)
        with self.stopwatch("plants"):
            self.map.add_finds(finds)
        if self.journal:
            with self.stopwatch("journal"):
                self.journal.note_view(look, finds, moved)
                self.keep()

    def look_at_newest(self) -> Answer | None:
        """Detections for the newest frame that mapping had no use for."""
        spare = self.intake.take_spare()
        try:
            if isinstance(spare, Frame):
                return self._observer.glance(spare)
            return self._look(spare).answer if spare else None
        except (InputError, UnusableFrameError) as error:
            self.notices.say(*_cause_and_text(error))
            return None

    def catch_up(self) -> None:
        while look := self.look_at_new_ground():
            self.map_look(look)

    def read_news(self) -> Reading:
        self.take_finds()
        self._set_boundary()
        with self.stopwatch("rows"):
            return self._kept(self.map.read_news())

    def survey(self) -> Survey:
        """The result so far. Mapping can go on afterwards."""
        if not self.map.registration.views:
            cause = self.notices.main_loss() or "None arrived."
            raise InputError(f"no picture could be mapped. {cause}")
        self.take_finds()
        self._set_boundary()
        album = self.journal.album if self.journal else Album()
        with self.stopwatch("rows"):
            survey = survey_of(self.map, self._facts(), album)
        if self.journal:
            self.journal.note_moves(range(len(self.map.registration.views)))
        self._kept(survey.reading)
        return survey

    def keep(self) -> None:
        """Brings the journal up to date. What cannot be written is tried again the next time."""
        if self.journal and self.journal.behind:
            try:
                self.journal.write(self._facts())
            except OSError as error:
                self.notices.say(
                    DISK, f"The survey was not being saved for a time: {one_line(error)}."
                )

    def _kept(self, reading: Reading) -> Reading:
        if self.journal:
            self.journal.note_changes(reading.changes)
            self.keep()
        return reading

    def _set_boundary(self) -> None:
        if self.map.boundary is None and self.navigation.geo:
            self.map.boundary = boundary_in_map(self.boundary_wkt, self.navigation.geo)

    def _facts(self) -> Facts:
        assert self.navigation.geo is not None
        model, backend, earlier = self.detector.model, self.detector.backend, self.earlier
        return Facts(
            model_file=model.path.name,
            model_sha256=model.sha256,
            model=model.info,
            backend=backend.name,
            precision=backend.precision,
            layout=self.map.layout,
            boundary_wkt=self.boundary_wkt,
            origin=self.navigation.geo.origin,
            frames=self.intake.frames + (earlier.frames if earlier else 0),
            notices=list(
                dict.fromkeys([*(earlier.notices if earlier else ()), *self.notices.lines()])
            ),
        )

    def _look(self, shot: Shot) -> Look:
        return self._observer.look(shot, self.map.registration.predict(shot.track))

    def _reject(self, error: Exception) -> None:
        self.notices.lose_frame(*_cause_and_text(error))
        self.intake.retry()


def _cause_and_text(error: Exception) -> tuple[str, str]:
    if isinstance(error, UnusableFrameError):
        return error.args[0], error.args[1]
    return str(error), f"{str(error)[0].upper()}{str(error)[1:]}."
