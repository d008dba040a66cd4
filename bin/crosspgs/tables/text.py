"""Opens users' text files, plain or gzipped."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from crosspgs.errors import InputError

BLOCK_CHARACTERS = 1 << 23
MAX_LINE_CHARACTERS = 1 << 24


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Open a UTF-8 file, turning whatever goes wrong while it is read into an `InputError`."""
    opener = gzip.open if path.suffix.lower() in (".gz", ".bgz") else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as stream:
            yield stream
    except UnicodeError:
        raise InputError(
            f"{path.name}: it is not UTF-8 text. Save it as text (in Excel, 'CSV UTF-8'); "
            "the name of a gzipped file must end in .gz."
        ) from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(
            f"{path.name}: the gzipped file is truncated or damaged ({error}). Copy it again."
        ) from None
    except OSError as error:
        raise InputError(f"{path.name}: it cannot be read ({error.strerror}).") from None


def read_line(stream: TextIO, name: str) -> str:
    line = stream.readline(MAX_LINE_CHARACTERS)
    if len(line) == MAX_LINE_CHARACTERS:
        raise InputError(f"{name}: a line has over {MAX_LINE_CHARACTERS:,} characters, the limit.")
    return line
