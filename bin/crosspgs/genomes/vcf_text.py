"""Gives the lines of a VCF or BCF as text: all of them, or through its index those of regions."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pysam

from crosspgs.errors import InputError
from crosspgs.genomes.loci import POSITION_MASK, Regions, chromosome_start, plain_chromosomes
from crosspgs.tables.text import MAX_LINE_CHARACTERS, open_bytes

CHUNK_BYTES = 1 << 23
RECORDS_A_CHUNK = 10_000
BYTES_A_LOOK_UP = 1 << 16  # reading so much of a file in order costs as much as one look-up


def all_lines(path: Path) -> Iterator[bytes]:
    """Yield the records in chunks of whole lines."""
    if path.suffix == ".bcf":
        with _opened(path) as file:
            yield from _as_text(file)
        return
    with open_bytes(path) as stream:
        while (line := stream.readline(MAX_LINE_CHARACTERS)).startswith(b"#"):
            pass
        while chunk := line + stream.read(CHUNK_BYTES) + stream.readline(MAX_LINE_CHARACTERS):
            if not chunk.endswith(b"\n"):
                raise InputError(f"{path.name} is truncated: its last line is cut. Copy it again.")
            yield chunk.replace(b"\r\n", b"\n") if b"\r" in chunk else chunk
            line = b""


def worth_using(index: Path, path: Path, regions: Regions) -> bool:
    """Whether the index saves time. One that is older than its file may be of other records."""
    is_current = int(index.stat().st_mtime) >= int(path.stat().st_mtime)
    return is_current and len(regions.first) * BYTES_A_LOOK_UP < path.stat().st_size


def indexed_contigs(path: Path, index: Path, human: bool) -> dict[str, str]:
    """The plain name of each contig that has a record, by its name in the file."""
    with _opened(path, index) as file:
        names = pd.Series(list(file.index or []), dtype="str")
    return dict(zip(names, plain_chromosomes(names, human), strict=True))


def indexed_lines(
    path: Path, index: Path, contigs: dict[str, str], regions: Regions, head: int
) -> Iterator[bytes]:
    """Yield the first `head` records, and then those that touch the regions. Some repeat."""
    with _opened(path, index) as file:
        yield from _as_text(islice(file, head))
        yield from _as_text(_fetched(file, contigs, regions))


def _fetched(
    file: pysam.VariantFile, contigs: dict[str, str], regions: Regions
) -> Iterator[pysam.VariantRecord]:
    for contig, chrom in contigs.items():
        start = chromosome_start(chrom)
        on_it = slice(*np.searchsorted(regions.first, [start, start + POSITION_MASK]))
        for first, last in zip(regions.first[on_it], regions.last[on_it], strict=True):
            yield from file.fetch(contig, first - start - 1, last - start)


def _as_text(records: Iterable[pysam.VariantRecord]) -> Iterator[bytes]:
    lines = map(str, records)
    while chunk := "".join(islice(lines, RECORDS_A_CHUNK)):
        yield chunk.encode()


@contextmanager
def _opened(path: Path, index: Path | None = None) -> Iterator[pysam.VariantFile]:
    pysam.set_verbosity(0)  # htslib calls it an error to have no index
    try:
        with pysam.VariantFile(str(path), index_filename=str(index) if index else None) as file:
            yield file
    except (OSError, ValueError):
        remedy = f", and make {index.name} anew" if index else ""
        raise InputError(
            f"{path.name} cannot be read: it is truncated or damaged. Copy it again{remedy}."
        ) from None
