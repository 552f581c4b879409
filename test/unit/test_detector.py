import logging
import subprocess
import sys
from itertools import combinations

import cv2
import numpy as np
import pytest
import shapely
from scipy.spatial import KDTree

from ddf_perception.checkup.timing import field_picture
from ddf_perception.inference import backends
from ddf_perception.inference.agreement import agrees, trial_tile
from ddf_perception.inference.detections import LOWEST_THRESHOLD, Detections
from ddf_perception.inference.detector import Detector
from ddf_perception.inference.model_file import read_model
from ddf_perception.inference.pictures import rescaled
from ddf_perception.inference.tiling import packed, pieces
from ddf_perception.sim.scene import Look, paint
from ddf_perception.sim.stand import Planting, sow
from support import detector, rates


def test_pieces_cover_the_picture_and_each_point_has_one_owner(rng):
    size_wh = rng.integers(1, 4000, 2)
    windows, owned, _ = map(np.array, zip(*pieces(tuple(size_wh), 800, 32), strict=True))
    assert (windows[:, 2:] - windows[:, :2] <= 800).all()
    for point in rng.random((200, 2)) * size_wh:
        (owner,) = np.flatnonzero(((point >= owned[:, :2]) & (point < owned[:, 2:])).all(1))
        assert (windows[owner, :2] <= np.maximum(point - 16, 0)).all()
        assert (windows[owner, 2:] >= np.minimum(point + 16, size_wh)).all()


def test_packed_pieces_all_fit_and_never_touch(rng):
    loose = pieces(tuple(rng.integers(1, 4000, 2)), 800, 32)
    tiles = packed(loose, 800)
    assert sum(map(len, tiles)) == len(loose)
    for tile in tiles:
        boxes = [shapely.box(*one.corner_xy, *one.corner_xy + one.size_wh) for one in tile]
        assert shapely.box(0, 0, 800, 800).contains(shapely.union_all(boxes))
        assert all(one.distance(other) >= 8 for one, other in combinations(boxes, 2))
    assert len(packed(pieces((1920, 1080), 800, 32), 800)) == 4


class DotFinder:
    """Stands in for a network that has only 100 queries."""

    name = "dots"

    def run(self, tiles):
        return list(map(self.find, tiles))

    def find(self, tile):
        dots = cv2.connectedComponentsWithStats(np.uint8(tile[..., 0] > 200))[2][1:101, :4]
        boxes, scores = np.zeros((100, 4)), np.zeros((100, 2))
        boxes[: len(dots)] = np.hstack([dots[:, :2], dots[:, :2] + dots[:, 2:]])
        scores[: len(dots), 0] = 0.9
        return boxes, scores


def test_a_crowd_past_the_number_of_queries_is_found_whole_and_once(monkeypatch):
    monkeypatch.setattr(detector(), "backend", DotFinder())
    picture = np.zeros((1100, 1900, 3), np.uint8)
    centres = [(x, y) for x in range(10, 1890, 23) for y in range(10, 1090, 29)]
    for centre in centres:
        cv2.circle(picture, centre, 5, (255,) * 3, -1)
    assert rates(detector().detect(picture).centres_xy, np.add(centres, 0.5), 0.1) == (1, 1)


@pytest.mark.parametrize("gsd_m", [0.0015, 0.003, 0.005])
def test_the_shipped_model_finds_seedlings_in_the_pictures_own_pixels(gsd_m):
    rng = np.random.default_rng(1)
    stand = sow(Planting(rows=12, length_m=4, headland_m=0.2), rng)
    picture = rescaled(paint(stand, Look(weeds_per_m2=0), 0.003, rng).picture, 0.003 / gsd_m)
    found = detector().detect(picture, gsd_m)
    plants, holes = (found[found.class_ids == kind].centres_xy * gsd_m for kind in (0, 1))
    assert min(rates(plants, stand.sites_xy[stand.alive], 0.02)) > 0.98
    precision, recall = rates(holes, stand.sites_xy[~stand.alive], 0.02)
    assert precision > 0.85
    assert recall > 0.5  # soil covers 30% of the holes


def test_the_shipped_model_describes_itself_and_is_small():
    model = read_model()
    assert model.info.classes == ("seedling", "missing_seedling")
    assert len(model.graph) < 10e6


def test_the_cpu_back_ends_agree_and_a_wrong_answer_would_not():
    tile = trial_tile(800)
    with Detector(read_model(), "onnxruntime") as other:
        boxes, scores = reference = other.backend.run([tile])[0]
    assert detector().backend.name == "openvino"
    assert agrees(detector().backend.run([tile])[0], reference)
    assert not agrees((boxes + 2, scores), reference)
    assert not agrees((boxes, scores * 0.7), reference)
    assert not agrees((boxes, scores * [1, 0.7]), reference)


@pytest.mark.parametrize("precision", ["fp16", "int8"])
@pytest.mark.parametrize("backend", ["onnxruntime", "openvino"])
def test_the_lowered_graphs_agree_with_fp32(precision, backend):
    tiles, picture = [trial_tile(800)], field_picture((800, 800))
    with Detector(read_model(precision=precision), backend) as lowered:
        assert agrees(lowered.backend.run(tiles)[0], detector().backend.run(tiles)[0], precision)
        found, exact = lowered.detect(picture), detector().detect(picture)
    assert min(rates(found.centres_xy, exact.centres_xy, 1.0)) > 0.98
    nearest = KDTree(found.centres_xy).query(exact.centres_xy)[1]
    assert np.abs(found.boxes_xyxy[nearest] - exact.boxes_xyxy).mean() < 0.15


def test_a_gpu_that_cannot_be_used_is_announced(monkeypatch, caplog):
    monkeypatch.setattr(backends, "has_nvidia_gpu", lambda: True)
    monkeypatch.setitem(sys.modules, "pycuda", None)
    assert backends.open_backend(read_model()).name == "openvino"
    (record,) = caplog.records
    assert record.levelno == logging.ERROR
    assert "GPU THAT WILL NOT BE USED" in record.message


def test_inference_loads_neither_torch_nor_telemetry():
    script = (
        "import sys, os; from ddf_perception.sources import setup as f\n"
        "for name in ('openvino', 'onnxruntime'): f.Detector(f.read_model(), name).backend\n"
        "print([m for m in ('torch', 'openvino_telemetry') if sys.modules.get(m)],"
        " os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[] 1\n"


def test_a_leaf_inside_its_plants_box_is_no_second_plant():
    boxes = np.array([[0, 0, 20, 20], [1, 1, 11, 10], [14, 0, 34, 20], [12, 12, 18, 18]], float)
    found = Detections(boxes, np.array([0.9, 0.6, 0.7, 0.5]), np.array([0, 0, 0, 1]))
    assert (found.with_duplicates_demoted().scores > LOWEST_THRESHOLD).tolist() == [1, 0, 1, 1]
