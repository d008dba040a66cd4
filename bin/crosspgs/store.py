"""The one way in which tasks pass objects to each other.

These files never leave the work folder, and a change to the code repeats the tasks that wrote
them, so they need no format version.
"""

import mmap
import os
import pickle
from pathlib import Path
from typing import TypeVar

Artefact = TypeVar("Artefact")
ALIGNMENT = 64  # each array starts on a cache line, as the kernels expect
FOOTER_BYTES = 8  # at the end of a file; they say where the pickled object starts


def save(path: Path, artefact: object) -> None:
    """Write any object: first its arrays, as they lie in memory, and then the rest of it."""
    buffers: list[pickle.PickleBuffer] = []
    pickled = pickle.dumps(artefact, protocol=5, buffer_callback=buffers.append)
    places = []
    with path.open("wb") as file:
        for buffer in buffers:
            padding = -file.tell() % ALIGNMENT
            start = file.seek(padding, os.SEEK_CUR)
            length = file.write(buffer.raw())
            places.append(slice(start, start + length))
        object_start = file.tell()
        pickle.dump((pickled, places), file)
        file.write(object_start.to_bytes(FOOTER_BYTES))


def load(path: Path, kind: type[Artefact], **expected: object) -> Artefact:
    """Read a `kind` whose fields have the `expected` values, such as its fold.

    Arrays are mapped, so only what is used is read, and the tasks on a node share it.
    """
    with path.open("rb") as file:
        mapped = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    object_start = int.from_bytes(mapped[-FOOTER_BYTES:])
    pickled, places = pickle.loads(mapped[object_start:])
    artefact = pickle.loads(pickled, buffers=[mapped[place] for place in places])
    if not isinstance(artefact, kind):
        raise TypeError(f"{path} holds a {type(artefact).__name__}, not a {kind.__name__}")
    for field, value in expected.items():
        stored = getattr(artefact, field)
        if stored != value:
            raise ValueError(f"{path} has {field} {stored}, where {value} was expected")
    return artefact
