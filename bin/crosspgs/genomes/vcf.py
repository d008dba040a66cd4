"""Reads a VCF, gVCF or BCF near the wanted variants.

A whole genome has tens of millions of lines. A kernel finds where each one lies, and only those
that matter are parsed.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crosspgs.errors import InputError
from crosspgs.genomes import vcf_text
from crosspgs.genomes.genome import HUMAN_CHROMOSOME_1, NO_ALLELE, Genome
from crosspgs.genomes.loci import chromosome_start, plain_chromosomes
from crosspgs.genomes.vcf_calls import Parsed, parse_lines, read_dosages
from crosspgs.genomes.wanted import Targets
from crosspgs.genotypes.formats.vcf_records import DOSAGE_FIELDS
from crosspgs.genotypes.steps.decode_vcf import HEAD_RECORDS, head_of, is_block, open_vcf
from crosspgs.kernels.vcf_lines import place_lines

CONTIG_LENGTH = re.compile(r"^##contig=<(?=.*\bID=([^,>]+))(?=.*\blength=(\d+))", re.MULTILINE)
LINE_BREAK = 10
MOST_CALLS = 10**9  # people x variants, of which each takes a byte in memory
RSID_ENDING = r"^(rs\d+)[:;_].*"  # as in rs123:4293:A:G


def read_vcf(path: Path, index: Path | None, targets: Targets, absent: str | None) -> Genome:
    """Read the records near the `targets`, and the file's first, which show what kind it is."""
    reader = open_vcf(path)
    people = reader.samples
    header = reader.raw_header
    if len(people) > 1 and "##FORMAT=<ID=LEN," in header:
        raise InputError(
            f"{path.name}: its people's blocks have lengths of their own (LEN), which cannot be "
            "read. Give each person's own gVCF."
        )
    head = head_of(path)
    has_blocks = any(map(is_block, head))
    # In a sequenced genome, IDs would find only the variants that the person carries.
    is_sequenced = has_blocks or absent == "reference"
    selection = _Selection(path.name, targets, by_id=not is_sequenced)
    needs_ids = not is_sequenced and len(targets.ids) and any(record.ID for record in head)
    if index and not needs_ids and vcf_text.worth_using(index, path, targets.regions):
        contigs = vcf_text.indexed_contigs(path, index, targets.human)
        selection.chromosomes.update(contigs.values())
        chunks = vcf_text.indexed_lines(path, index, contigs, targets.regions, HEAD_RECORDS)
    else:
        chunks = vcf_text.all_lines(path)

    # A sequencer's GP is not an imputed dosage, but the certainty of its GT.
    imputed = not is_sequenced and any(f"##FORMAT=<ID={key}," in header for key in DOSAGE_FIELDS)
    # A merge of gVCFs has ./. where a person was not covered.
    is_merge = absent == "reference" and len(people) > 1 and not has_blocks
    parts: list[Parsed] = []
    for lines, places in selection.of(chunks):
        parts.append(parse_lines(path.name, lines, places, len(people), is_merge, imputed))
        if imputed:
            read_dosages(path.name, header, lines, parts[-1])
        require_few_calls(path.name, sum(len(part.rows) for part in parts), len(people))
    if not parts:
        raise InputError(f"{path.name}: it holds no variants.")

    rows = pd.concat([part.rows for part in parts], ignore_index=True)
    starts_record = rows.pop("starts_line")
    lengths = _chromosome_lengths(header, targets.human)
    return Genome(
        path.name,
        people,
        rows.assign(record=starts_record.cumsum()),
        np.vstack([part.copies for part in parts]),
        np.sum([part.haploid_excess for part in parts], axis=0),
        selection.chromosomes,
        has_blocks=has_blocks or any(part.has_blocks for part in parts),
        has_reads=not imputed and any(part.has_reads for part in parts),
        lengths=lengths,
        build=HUMAN_CHROMOSOME_1.get(lengths.get("1", 0)),
        counts=sum((part.counts for part in parts), Counter()),
    )


def require_few_calls(name: str, variants: int, people: int) -> None:
    """Refuse more calls than may be held in memory."""
    if variants * people > MOST_CALLS:
        raise InputError(
            f"{name}: {people:,} people at {variants:,} sites are over {MOST_CALLS:,} calls, the "
            "limit for genomes. Score them in several runs."
        )


def _chromosome_lengths(header: str, human: bool) -> dict[str, int]:
    stated = dict(CONTIG_LENGTH.findall(header))
    names = plain_chromosomes(pd.Series(list(stated), dtype="str"), human)
    return dict(zip(names, map(int, stated.values()), strict=True))


class _Selection:
    """Chooses the lines that are needed, and notes the chromosomes that it passes."""

    def __init__(self, name: str, targets: Targets, by_id: bool) -> None:
        self.name = name
        self.targets = targets
        self.chromosomes: set[str] = set()
        self.passed = 0
        self.ids = None
        if by_id:
            listed = pc.split_pattern(pa.array(targets.ids, pa.large_string()), ",")
            self.ids = pd.Index(
                _without_endings(pc.unique(pc.list_flatten(listed))), object
            ).unique()

    def of(self, chunks: Iterable[bytes]) -> Iterator[tuple[pa.Array, pd.DataFrame]]:
        """For each chunk that has any: its chosen lines, and their `chrom pos first last`."""
        for chunk in chunks:
            text = np.frombuffer(bytearray(chunk), np.uint8)
            starts = np.r_[0, np.flatnonzero(text == LINE_BREAK) + 1]
            pos_at, id_at, ref_at, pos, end = np.empty((5, len(starts) - 1), np.int64)
            place_lines(text, starts, pos_at, id_at, ref_at, pos, end)
            if (damaged := np.flatnonzero(pos < 0)).size:
                raise InputError(
                    f"{self.name}: its record {self.passed + damaged[0] + 1:,} cannot be read. It "
                    "is truncated or damaged; copy it again. `bcftools view` names the fault."
                )

            contigs = _cells(text, starts[:-1], pos_at - 1).dictionary_encode()
            names = self._text(contigs.dictionary).to_pandas()
            names = plain_chromosomes(names, self.targets.human)
            self.chromosomes.update(names)
            contig = contigs.indices.to_numpy()
            start = np.array([chromosome_start(name) for name in names])[contig]
            chosen = self.targets.regions.touch(start + pos, start + end)
            chosen[: max(HEAD_RECORDS - self.passed, 0)] = True
            if self.ids is not None:
                chosen |= self._named(self._text(_cells(text, id_at, ref_at - 1)))
            self.passed += len(pos)

            line = np.flatnonzero(chosen)
            places = pd.DataFrame({"chrom": names.array.take(contig[line]), "pos": pos[line]})
            places = places.assign(first=(start + pos)[line], last=(start + end)[line])
            if len(line):
                yield self._text(_cells(text, starts[line], starts[line + 1] - 1)), places

    def _named(self, ids: pa.Array) -> np.ndarray:
        named = pc.not_equal(ids, NO_ALLELE).to_numpy(zero_copy_only=False)
        assert self.ids is not None
        plain = _without_endings(pc.ascii_lower(ids.filter(named)))
        named[named] = self.ids.get_indexer(pd.Index(plain, object)) >= 0
        return named

    def _text(self, cells: pa.Array) -> pa.Array:
        with suppress(pa.ArrowInvalid):
            return cells.cast(pa.large_string())
        raise InputError(f"{self.name}: it is not UTF-8 text, or it is damaged. Copy it again.")


def _cells(text: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> pa.Array:
    """The parts of `text` between `starts` and `stops`, which are in order."""
    edges = np.r_[np.column_stack([starts, stops]).ravel(), len(text)]
    buffers = [None, pa.py_buffer(edges), pa.py_buffer(text)]
    cells_and_gaps = pa.Array.from_buffers(pa.large_binary(), len(edges) - 1, buffers)
    return cells_and_gaps.take(np.arange(0, len(edges) - 1, 2))


def _without_endings(ids: pa.Array) -> np.ndarray:
    return pc.replace_substring_regex(ids, RSID_ENDING, r"\1").to_numpy(zero_copy_only=False)
