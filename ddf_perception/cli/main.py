"""Entry point. Commands import their libraries when run, so that help answers at once."""

import argparse
import atexit
import gc
import io
import logging
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

COMMANDS = (
    *("demo", "plan", "survey", "report", "mission", "detect", "frames"),
    *("train", "evaluate", "explain", "ablate", "scenes", "export"),
    *("build_engine", "doctor", "bench"),
)


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="ddf", description="Find missing seedlings from a drone.")
    commands = top.add_subparsers(metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = import_module(f"ddf_perception.cli.{name}")
        summary, _, example = (module.__doc__ or "").partition("\n\n")
        command = commands.add_parser(
            name.replace("_", "-"), help=summary, description=summary, epilog=example
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return top


def main(arguments: Sequence[str] | None = None) -> int:
    args = parser().parse_args(arguments)
    from ddf_perception.errors import InputError, one_line

    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal may lack a class name's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("ddf_perception").setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that partial output is removed
    atexit.register(gc.freeze)  # or ending takes a last look over all the libraries' objects
    try:
        args.run(args)
    except (InputError, OSError) as error:
        return _fail(one_line(error))
    except ModuleNotFoundError as error:
        return _fail(f"{error}; for training, install this package with its [train] extra")
    except KeyboardInterrupt:
        return _fail("interrupted", 130)
    return 0


def _fail(message: str, status: int = 1) -> int:
    print(f"ddf: {message}", file=sys.stderr)
    return status


if __name__ == "__main__":
    sys.exit(main())
