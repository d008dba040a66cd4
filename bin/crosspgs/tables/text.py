"""Opens users' text files, plain or compressed."""

import gzip
import io
import lzma
import os
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO

from crosspgs.errors import InputError

BLOCK_CHARACTERS = 1 << 23  # read at once, so that memory does not grow with a file
MAX_LINE_CHARACTERS = 1 << 24  # a file without line breaks must not fill the memory


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Open a UTF-8 file, turning whatever goes wrong while it is read into an `InputError`."""
    with open_bytes(path) as stream:
        yield io.TextIOWrapper(stream, encoding="utf-8-sig")


@contextmanager
def open_bytes(path: Path) -> Iterator[BinaryIO]:
    """As `open_text`, for a reader that needs no decoding."""
    # These are loaded here, since most tasks read no text.
    from isal import isal_zlib
    from xopen import xopen, zstd

    damage = (
        EOFError,
        gzip.BadGzipFile,
        zlib.error,
        isal_zlib.error,
        lzma.LZMAError,
        zstd.ZstdError,
    )
    try:
        # Opened without its name, a file's compression is told from its first bytes.
        with (
            open(os.open(path, os.O_RDONLY), "rb") as file,
            xopen(file, "rb", threads=0) as stream,
        ):
            yield stream
    except UnicodeError:
        raise InputError(
            f"{path.name}: it is not UTF-8 text. Save it as text (in Excel, 'CSV UTF-8')."
        ) from None
    except damage as error:  # type: ignore[misc]
        raise InputError(
            f"{path.name}: the compressed file is truncated or damaged ({error}). Copy it again."
        ) from None
    except OSError as error:
        raise InputError(f"{path.name}: it cannot be read ({error.strerror or error}).") from None


def composed(text: str) -> str:
    """Unicode can spell an accented letter as one character or two. Return the first spelling."""
    return unicodedata.normalize("NFC", text)


def read_line(stream: TextIO, name: str) -> str:
    """Return the next line of the file called `name`, or "" at its end."""
    line = stream.readline(MAX_LINE_CHARACTERS)
    if len(line) == MAX_LINE_CHARACTERS:
        raise InputError(f"{name}: a line has over {MAX_LINE_CHARACTERS:,} characters, the limit.")
    return line
