"""Chooses the frames worth mapping: neighbours overlap by 90%, and a plant needs three views."""

from collections.abc import Callable

import shapely

from ddf_perception.survey.navigation import Shot

_NEW_SHARE = 0.3
_WORTHWHILE_SHARE = 0.05


class Picker:
    def __init__(self, footprint_of: Callable[[Shot], shapely.Geometry]) -> None:
        self._footprint_of = footprint_of
        self._last: Shot | None = None
        self._best: tuple[float, Shot] | None = None  # the passed-over frame with most new ground

    def offer(self, shot: Shot, footprint: shapely.Geometry) -> list[Shot]:
        new = self._new_share(footprint)
        if new >= _NEW_SHARE:
            # After a break in the stream, the frame before it holds ground that no other does.
            picked = [*self.flush(), shot] if new > 2 * _NEW_SHARE else [shot]
            self._last, self._best = shot, None
            return picked
        if self._best is None or new > self._best[0]:
            self._best = new, shot
        elif new < self._best[0] - _WORTHWHILE_SHARE:  # the drone has turned back
            return self.flush()
        return []

    def flush(self) -> list[Shot]:
        """The best frame passed over, for when no better one is coming."""
        if self._best is None or self._best[0] < _WORTHWHILE_SHARE:
            return []
        self._last, self._best = self._best[1], None
        return [self._last]

    def retry(self) -> None:
        """The last pick was of no use, so the next frame is to be tried."""
        self._last = self._best = None

    def _new_share(self, footprint: shapely.Geometry) -> float:
        if self._last is None:
            return 1.0
        return 1 - (footprint & self._footprint_of(self._last)).area / footprint.area
