"""The paper's Tables 2 and 3, or DDF-YOLO's options: each variant, trained over several seeds."""

import json
import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from ddf_perception.inference.model_file import read_model
from ddf_perception.labels.dataset import Dataset
from ddf_perception.labels.evaluation import evaluate
from ddf_perception.training.job import Job, train
from ddf_perception.training.model.size import millions_and_gflops
from ddf_perception.training.recipes import preset_with

log = logging.getLogger(__name__)


def variants(table: str) -> dict[str, dict[str, Any]]:
    if table == "yolo":
        return {
            "baseline": {},
            "DySample": {"upsampling": "dysample"},
            "stride-4": {"finest_stride_px": 4},
            "Focaler-ECIoU": {"box_loss": "focaler_eciou"},
        }
    if table == "3":
        return {one: {"kernel_shapes": one} for one in ("S", "H", "V", "SH", "SV", "HV", "SHV")}
    return {
        "+".join(["baseline", *["DGMB"] * dgmb, *["DAATE"] * daate, *["FASN"] * fasn]): {
            "dgmb": dgmb,
            "daate": daate,
            "upsampling": "fasn" if fasn else "nearest",
        }
        for dgmb, daate, fasn in product((False, True), repeat=3)
    }


def ablate(
    job: Job, dataset: Dataset, test: Dataset | None, table: str, seeds: int, out: Path
) -> Iterator[dict[str, Any]]:
    """A row for each variant. Runs that `out` already holds are not trained again."""
    for name, switches in variants(table).items():
        changes, runs = {**job.changes, **switches}, []
        for seed in range(job.seed, job.seed + seeds):
            log.info("%s, seed %d", name, seed)
            model = train(replace(job, seed=seed, changes=changes), dataset, out / f"{name}_{seed}")
            if model and test:
                runs.append(evaluate(read_model(model), test, job.gsd).figures())
            elif model:
                runs.append(json.loads(model.with_name("scores.json").read_bytes()))
        if runs:
            shape = preset_with(job.preset or "", job.config, changes).architecture
            row = dict(zip(("parameters_m", "gflops"), millions_and_gflops(shape), strict=True))
            for figure in ("map50", "map50_95"):
                values = [run[figure] for run in runs]
                row[figure] = float(np.mean(values))
                row[f"{figure}_sd"] = float(np.std(values, ddof=len(values) > 1))
            yield {"variant": name, **{key: round(value, 4) for key, value in row.items()}}
