"""The one way in which tasks pass objects to each other.

These files never leave the work folder, and a change to the code repeats the tasks that wrote
them, so they need no format version.
"""

import mmap
import pickle
from pathlib import Path
from typing import TypeVar

Artefact = TypeVar("Artefact")
ALIGNMENT = 64  # a cache line
FOOTER = 8  # bytes that say where the object itself starts


def save(path: Path, artefact: object) -> None:
    """Its arrays come first, as they lie in memory."""
    buffers: list[pickle.PickleBuffer] = []
    pickled, places = pickle.dumps(artefact, 5, buffer_callback=buffers.append), []
    with path.open("wb") as file:
        for buffer in buffers:
            start = file.seek(-file.tell() % ALIGNMENT, 1)
            places.append(slice(start, start + file.write(buffer.raw())))
        start = file.tell()
        pickle.dump((pickled, places), file)
        file.write(start.to_bytes(FOOTER))


def load(path: Path, kind: type[Artefact], **expected: object) -> Artefact:
    """Read a `kind` whose fields have the `expected` values, such as its fold.

    Arrays are mapped, so only what is used is read, and the tasks on a node share it.
    """
    with path.open("rb") as file:
        mapped = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    pickled, places = pickle.loads(mapped[int.from_bytes(mapped[-FOOTER:]) :])
    artefact = pickle.loads(pickled, buffers=[mapped[place] for place in places])
    if not isinstance(artefact, kind):
        raise TypeError(f"{path} holds a {type(artefact).__name__}, not a {kind.__name__}")
    for field, value in expected.items():
        if (found := getattr(artefact, field)) != value:
            raise ValueError(f"{path} has {field} {found}, where {value} was expected")
    return artefact
