"""Whether two runs of one model agree. DETR engines are known to go wrong without any error."""

import cv2
import numpy as np

from ddf_perception.arrays import Array, Picture
from ddf_perception.inference.model_file import PAD_GREY

_COMPARED_BOXES = 30
_FOUND_SCORE, _FEWEST_FOUND = 0.4, 10
# For each precision: pixels and score that a box may be off by, and the share that must hold.
_TOLERANCES = {"fp32": (1, 0.05, 0.9), "fp16": (1, 0.05, 0.9), "int8": (2, 0.1, 0.8)}


def trial_tile(side_px: int) -> Picture:
    """Rows of green dots and small dark ones, for a new engine to be right or wrong about."""
    rng = np.random.default_rng(0)
    tile = rng.integers(PAD_GREY - 8, PAD_GREY + 8, (side_px, side_px, 3), np.uint8)
    for x in range(side_px // 8, side_px, side_px // 4):
        for y in range(15, side_px, 25):
            cv2.circle(tile, (x, y), int(rng.integers(5, 9)), (70, 170, 110), -1, cv2.LINE_AA)
            hole_px = int(rng.integers(2, 5))
            cv2.circle(tile, (x + side_px // 16, y), hole_px, (25, 30, 35), -1, cv2.LINE_AA)
    return tile


def agrees(
    outputs: tuple[Array, Array], reference: tuple[Array, Array], precision: str = "fp32"
) -> bool:
    """Whether each has the other's best boxes, and its finds of each class, in any order."""
    pixels, score, share = _TOLERANCES[precision]

    def has_best_of(ours: tuple[Array, Array], theirs: tuple[Array, Array]) -> bool:
        best = np.argsort(-theirs[1].max(1))[:_COMPARED_BOXES]
        found = [one for one in theirs[1].T > _FOUND_SCORE if one.sum() >= _FEWEST_FOUND]
        placed = np.abs(theirs[0][:, None] - ours[0]).max(2) < pixels
        held = (placed & (np.abs(theirs[1][:, None] - ours[1]).max(2) < score)).any(1)
        return all(held[group].mean() >= share for group in (best, *found))

    finite = all(np.isfinite(part).all() for part in outputs)
    return finite and has_best_of(outputs, reference) and has_best_of(reference, outputs)
