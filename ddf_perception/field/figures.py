"""Stand figures for the field, each row and each grid cell. docs/formats.md defines them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import stdtrit

from ddf_perception.arrays import Array
from ddf_perception.field.field_map import Reading
from ddf_perception.field.gaps import MISS_SPACINGS

GAP_CLASSES_M = (0.0, 0.3, 0.6, 0.9, np.inf)
_GAP_CLASS_NAMES = ("under_0.3_m", "0.3_to_0.6_m", "0.6_to_0.9_m", "over_0.9_m")
_MULTIPLE_SPACINGS = 0.5

Figures = dict[str, Any]


class StandFigures:
    def __init__(self, reading: Reading) -> None:
        stand, scale = reading.stand, reading.placement.scale
        self._reading = reading
        rows = [block.rows for block in stand.blocks]
        # A lone photo's height is a barometer's guess; the planter's row spacing corrects it.
        scales = [
            1 / block.stated_fit.scale if reading.sampled and block.stated_fit else scale
            for block in stand.blocks
        ]
        row_scale = np.repeat(scales, rows)
        self._sample_of_row = np.repeat([block.sample for block in stand.blocks], rows).astype(int)
        spacing_m = row_scale * np.repeat([block.plant_spacing_m for block in stand.blocks], rows)
        width_m = row_scale * np.repeat(
            [np.mean(block.row_spacing_m or 0) for block in stand.blocks], rows
        )
        self.plant_to_next_m = row_scale[stand.plant_row] * stand.plant_to_next_m
        self._spacings = self.plant_to_next_m / spacing_m[stand.plant_row]
        # A site stands for one spacing of row, and a plant also for the remainder to the next.
        sites = np.nan_to_num(self._spacings, nan=1.0)
        sites -= np.maximum(np.rint(sites) - 1, 0)
        self._plant_m2 = sites * (spacing_m * width_m)[stand.plant_row]
        self._missing_m2 = (spacing_m * width_m)[stand.missing_row]
        self._gap_m = scale * stand.gap_lengths_m
        self._gap_site = np.unique(stand.missing_gap, return_index=True)[1]

    def for_field(self) -> Figures:
        stand = self._reading.stand
        plants, missing = np.zeros_like(stand.plant_row), np.zeros_like(stand.missing_row)
        return next(self._by_group(plants, missing, 1))

    def by_row(self) -> list[Figures]:
        stand = self._reading.stand
        rows = self._by_group(stand.plant_row, stand.missing_row, sum(b.rows for b in stand.blocks))
        return [{"row": number, **figures} for number, figures in enumerate(rows, 1)]

    def intervals95(self) -> Figures | None:
        """For a sampling flight: where the whole field's figures lie, by the patches' scatter."""
        stand, samples = self._reading.stand, self._sample_of_row
        if not self._reading.sampled or len(set(samples)) < 2:
            return None
        groups = samples[stand.plant_row], samples[stand.missing_row], samples.max() + 1
        patches = [one for one in self._by_group(*groups) if one["plants"]]
        plants, missing, area_m2 = (
            np.array([one[name] for one in patches]) for name in ("plants", "missing", "area_m2")
        )
        density = _interval95(1e4 * plants, area_m2).round().tolist() if area_m2.all() else None
        emergence = np.minimum(_interval95(plants, plants + missing), 1).round(4).tolist()
        return {"samples": len(patches), "emergence": emergence, "plants_per_ha": density}

    def by_cell(self, cell_m: float) -> tuple[Array, list[Figures]]:
        """The cells' middles in the map frame, and their figures."""
        places = self._reading.plants_xy, self._reading.missing["xy"]
        keys = [(xy // cell_m).astype(np.float32).view(np.complex64).ravel() for xy in places]
        corners = np.union1d(*map(np.unique, keys))
        plant_cell, missing_cell = (np.searchsorted(corners, one) for one in keys)
        middles_xy = (np.column_stack([corners.real, corners.imag]).astype(float) + 0.5) * cell_m
        return middles_xy, list(self._by_group(plant_cell, missing_cell, len(corners)))

    def _by_group(self, plant_group: Array, missing_group: Array, groups: int) -> Iterator[Figures]:
        def per_plant(weights: Array | None = None) -> Array:
            return np.bincount(plant_group, weights, groups)

        plants, missing = per_plant(), np.bincount(missing_group, minlength=groups)
        area_m2 = per_plant(self._plant_m2) + np.bincount(missing_group, self._missing_m2, groups)
        miss, multiple = self._spacings > MISS_SPACINGS, self._spacings <= _MULTIPLE_SPACINGS
        measured = np.isfinite(self._spacings)
        single = measured & ~miss & ~multiple
        distances, misses, multiples, singles = map(per_plant, (measured, miss, multiple, single))
        total, squares = (
            per_plant(np.where(single, self._spacings, 0) ** power) for power in (1, 2)
        )
        spread = np.sqrt(np.maximum(squares * singles - total**2, 0))
        gaps = np.zeros((groups, len(_GAP_CLASS_NAMES)), int)
        np.add.at(
            gaps, (missing_group[self._gap_site], np.digitize(self._gap_m, GAP_CLASSES_M) - 1), 1
        )
        for at in range(groups):
            yield {
                "plants": int(plants[at]),
                "missing": int(missing[at]),
                "emergence": _ratio(plants[at], plants[at] + missing[at]),
                "area_m2": round(float(area_m2[at]), 2),
                "plants_per_ha": _ratio(1e4 * plants[at], area_m2[at], 0),
                "gaps": int(gaps[at].sum()),
                "gaps_by_length": dict(zip(_GAP_CLASS_NAMES, gaps[at].tolist(), strict=True)),
                "miss_index": _ratio(misses[at], distances[at]),
                "multiple_index": _ratio(multiples[at], distances[at]),
                "spacing_precision": _ratio(spread[at], total[at]),
            }


def _ratio(part: float, whole: float, decimals: int = 4) -> float | None:
    return round(float(part / whole), decimals) if whole else None


def _interval95(parts: Array, wholes: Array) -> Array:
    """Of a ratio of sums over clusters."""
    ratio, count = parts.sum() / wholes.sum(), len(parts)
    error = np.std(parts - ratio * wholes, ddof=1) / np.sqrt(count) / wholes.mean()
    return np.maximum(ratio + stdtrit(count - 1, [0.025, 0.975]) * error, 0)
