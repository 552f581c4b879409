"""Writing that leaves the whole result or nothing."""

import os
import secrets
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ddf_perception.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only if the block succeeds."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


@contextmanager
def new_results(path: Path, names: Iterable[str], what: str) -> Iterator[Path]:
    """A scratch folder whose files, `names`, appear in `path` only if the block succeeds."""
    if any((path / name).exists() for name in names):
        raise InputError(f"{path} already holds {what}; choose another folder")
    if path.is_file():
        raise InputError(f"{path} is a file, not a folder")
    with replacing_files(path) as scratch:
        yield scratch


@contextmanager
def replacing_files(path: Path) -> Iterator[Path]:
    """A scratch folder whose files take their places in `path` only if the block succeeds."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    # An existing folder is kept: it may be a mount point, or the shell's working directory.
    scratch = Path(tempfile.mkdtemp(prefix=".partial-", dir=path if path.exists() else path.parent))
    try:
        yield scratch
        path.mkdir(exist_ok=True)
        for child in scratch.iterdir():
            child.replace(path / child.name)
    finally:
        shutil.rmtree(scratch)


def fresh_name() -> str:
    """The time, with a suffix that keeps names apart: a Jetson's clock may restart at each boot."""
    return f"{time.strftime('%Y-%m-%d_%H%M%S')}_{secrets.token_hex(2)}"
