"""The missing seedlings reported so far. Each keeps its id while the map moves under it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from ddf_perception.arrays import Array
from ddf_perception.field.pairing import UNPAIRED, pair_nearest

MISSING = np.dtype(
    [
        ("id", np.uint64),
        ("xy", float, 2),  # in the map frame, as last reported
        ("ground_z_m", np.float32),  # in the autopilot's frame
        ("row", np.int32),
        ("confidence", np.float32),
        ("radius95_m", np.float32),
        ("gap_length_m", np.float32),
        ("anchor", np.int32),  # the nearest plant, which moves with the map
        ("from_anchor_m", np.float32, 2),
    ]
)
_PAGE = 8192
_WORTH_REPORTING = {
    "xy": 0.01,
    "row": 0,
    "confidence": 0.1,
    "radius95_m": 0.05,
    "gap_length_m": 0.05,
}


@dataclass(frozen=True)
class Changes:
    seedlings: Array  # new or changed
    withdrawn: Array


class Ledger:
    """One thread revises it; any may read `entries`."""

    def __init__(self) -> None:
        # By anchor, so that a revision touches few: plants found together have close ids.
        self._pages: dict[int, Array] = {}
        self.next_id = 1

    def __len__(self) -> int:
        return sum(map(len, self._pages.values()))

    @property
    def entries(self) -> Array:
        return _joined(self._pages.values())

    def restore(self, entries: Array, next_id: int) -> None:
        self._pages, self.next_id = _paged(entries), next_id

    def revise(
        self,
        found: Array,
        anchors: Array,
        sites_xy: Callable[[Array], Array],
        settled: Callable[[Array], Array],
        reach_m: float,
    ) -> Changes:
        """Puts `found` in place of the entries near `anchors`, wherever the reading is `settled`.

        Gives `found` its ids, in place.
        """
        pages = dict(self._pages)
        old = _joined(
            pages.pop(page) for page in np.unique(anchors // _PAGE).tolist() if page in pages
        )
        old_xy, found_xy = sites_xy(old), sites_xy(found)
        partner = pair_nearest(found_xy, old_xy, reach_m)
        paired, taken = partner != UNPAIRED, settled(found_xy)
        found["id"][paired] = old["id"][partner[paired]]
        fresh = taken & ~paired
        found["id"][fresh] = self.next_id + np.arange(fresh.sum())
        self.next_id += int(fresh.sum())

        changed = fresh.copy()
        for name, step in _WORTH_REPORTING.items():
            moved = np.abs(found[name][paired] - old[name][partner[paired]]) > step
            changed[paired] |= taken[paired] & (moved.any(1) if moved.ndim > 1 else moved)
        gone = settled(old_xy)
        gone[partner[paired]] = False
        keep = ~gone
        keep[partner[changed & paired]] = False
        self._pages = pages | _paged(np.concatenate([old[keep], found[changed]]))
        return Changes(found[changed], old["id"][gone])


def _paged(entries: Array) -> dict[int, Array]:
    page_of = entries["anchor"] // _PAGE
    return {page: entries[page_of == page] for page in np.unique(page_of).tolist()}


def _joined(pages: Iterable[Array]) -> Array:
    return np.concatenate([np.empty(0, MISSING), *pages])
