"""Text files, gzipped when their name ends in ``.gz``."""

import gzip
import os
import shutil
import tempfile
import zlib
from collections.abc import Generator, Iterable
from pathlib import Path

from ..core import limits
from .source import Fault

PathLike = str | os.PathLike[str]


def as_path(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"path must be a file name, not a {type(path).__name__}")
    return Path(path)


def format_suffix(path: Path) -> str:
    """``.posg`` for both ``tiger.posg`` and ``tiger.posg.gz``."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_lines(path: Path) -> Generator[str, None, None]:
    """The lines of a UTF-8 file. Other bytes, as in a Latin-1 comment, become U+FFFD."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    count = 0
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            while line := file.readline(limits.LINE_CHARACTERS):
                count += 1
                if len(line) == limits.LINE_CHARACTERS:
                    raise Fault(
                        count,
                        f"the line is over the limit of {limits.LINE_CHARACTERS:,} characters",
                    )
                yield line
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise Fault(count + 1, f"cannot decompress the file: {error}") from None


def write_atomically(path: Path, chunks: Iterable[str]) -> None:
    """Write beside `path`, then rename, so that a failure leaves any old file whole."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise ValueError(f"cannot write to {path}: it is not a regular file")
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".adm-") as folder:
            draft = Path(folder, target.name)
            with opener(draft, "wt", encoding="utf-8", newline="\n") as file:
                file.writelines(chunks)
            with draft.open("ab") as written:
                os.fsync(written.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
