"""Train every variant of the paper's ablation over seeds, and print mean and deviation.

Example: ddf ablate train.json --test test.json --minutes 20 --out runs/table2
"""

import argparse
import json
from pathlib import Path

from ddf_perception.cli import options

_ROW = (
    "{variant:26}{map50:8.3f} ± {map50_sd:.3f}{map50_95:8.3f} ± {map50_95_sd:.3f}"
    "{gflops:8.1f}{parameters_m:9.2f} M"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    options.add_training(parser, "default: ddf-detr")
    parser.set_defaults(preset="ddf-detr")
    add("--test", type=Path, metavar="DATA", help="to score on (default: held-out pictures)")
    tables = "2: modules (default); 3: kernels; yolo: DDF-YOLO's upsampler, fine level and loss"
    add("--table", choices=("2", "3", "yolo"), default="2", help=tables)
    add("--seeds", type=options.count, default=3, metavar="N", help="default: %(default)s")
    options.add_json(parser)


def run(args: argparse.Namespace) -> None:
    from ddf_perception.labels.reading import read_dataset
    from ddf_perception.training.ablation import ablate
    from ddf_perception.training.job import Job

    dataset = read_dataset(args.data, args.point_size)
    test = read_dataset(args.test, args.point_size) if args.test else None
    rows = list(ablate(options.filled(Job, args), dataset, test, args.table, args.seeds, args.out))
    if rows and args.json:
        print(json.dumps(rows))
    elif rows:
        print(f"{'':26}{'mAP50':>16}{'mAP50-95':>16}{'GFLOPs':>8}{'Parameters':>11}")
        print(*(_ROW.format(**row) for row in rows), sep="\n")
