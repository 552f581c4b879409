"""A pipeline from the user's files. Each is read now, so that a fault in one shows at once."""

from pathlib import Path

from ddf_perception.field.layout import Layout, read_layout
from ddf_perception.inference.detector import Detector
from ddf_perception.inference.model_file import read_model
from ddf_perception.memory import keep_freed_memory
from ddf_perception.sources.boundary import read_boundary
from ddf_perception.sources.calibration import read_calibration
from ddf_perception.survey.pipeline import Pipeline
from ddf_perception.survey.settings import Rig

_SPARE_MB = 64  # room for the pictures of one frame


def new_pipeline(
    rig: Rig,
    backend: str,
    precision: str,
    model: Path | None = None,
    field: Path | None = None,
    boundary: Path | None = None,
    calibration: Path | None = None,
) -> Pipeline:
    """The caller closes its detector."""
    keep_freed_memory(_SPARE_MB)
    layout = read_layout(field) if field else Layout()
    boundary_wkt = read_boundary(boundary).wkt if boundary else ""
    pipeline = Pipeline(Detector(read_model(model, precision), backend), layout, rig, boundary_wkt)
    if calibration:
        pipeline.navigation.camera = read_calibration(calibration)
        pipeline.navigation.camera_is_given = True
    return pipeline
