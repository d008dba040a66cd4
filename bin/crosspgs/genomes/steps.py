"""From each person's own file to one set of genotypes at the variants of the scores.

DECODE_VCF marks the files that are genomes. LIST_WANTED says which sites the scores need,
READ_GENOME copies what each file has near them, and CALL_GENOMES turns that into calls.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from crosspgs import store
from crosspgs.errors import InputError
from crosspgs.genomes import gaps
from crosspgs.genomes.arrays import find_in_array
from crosspgs.genomes.batch import Batch, joined, write_genotypes
from crosspgs.genomes.consumer import read_consumer_file
from crosspgs.genomes.fasta import Fasta
from crosspgs.genomes.found import INFERRED, Found
from crosspgs.genomes.genome import Genome
from crosspgs.genomes.sequenced import Sequenced
from crosspgs.genomes.vcf import read_vcf, require_few_calls
from crosspgs.genomes.wanted import (
    Targets,
    Wanted,
    wanted_by_model,
    wanted_by_proxies,
    wanted_by_weights,
)
from crosspgs.genotypes.builds import Liftover
from crosspgs.genotypes.chromosomes import looks_human
from crosspgs.genotypes.formats import CONSUMER
from crosspgs.genotypes.formats.filesets import SAVED_SITES, save_people
from crosspgs.genotypes.formats.plink import People
from crosspgs.graph import Step, each
from crosspgs.model.saved import Model
from crosspgs.notes import Notes
from crosspgs.weights.calls import SAY_WHAT_IS_ABSENT

SCOPE = "the genomes"  # of the counts, which add up over the files, since those may name people


@dataclass(frozen=True)
class WantedSettings:
    """The parameters that `list_wanted` depends on."""

    model: Path | None
    weights: list[Path]
    weights_columns: str | None
    proxies: Path | None
    build: str | None
    chain: Path | None


@dataclass(frozen=True)
class ReadSettings:
    """The parameters that `read_genome` depends on."""

    absent: str | None


@dataclass(frozen=True)
class CallSettings:
    """The parameters that `call_genomes` depends on."""

    genotype_files: list[dict[str, Any]]
    absent: str | None
    ambiguous: str
    reference: Path | None


@Step(
    "LIST_WANTED",
    "Lists the variants of --model or --weights, which are all that is read of a genome.",
    workflow="PREPARE_INPUTS",
    when=lambda run: run.reads_genomes,
    needs=lambda plan: "genome_marks",
    makes={"wanted": "wanted", "targets": "targets"},
    labels=["tables"],
)
def list_wanted(settings: WantedSettings, out: Path, loaded_model: Model | None = None) -> None:
    """Save the `Wanted` of each score, and the `Targets` of them all."""
    scores = list(wanted_by_weights(settings.weights, settings.weights_columns, settings.build))
    if settings.model:
        scores.append(wanted_by_model(loaded_model or Model.load(settings.model)))
    if settings.proxies:
        scores.append(wanted_by_proxies(settings.proxies))
    human = looks_human(pd.concat([score.variants["chrom"] for score in scores]).dropna())
    scores = [score.in_species(human) for score in scores]
    if settings.chain:
        chain = Liftover(settings.chain, human)
        scores = [score.with_lifted(chain) for score in scores]
    store.save(out / "wanted", scores)
    store.save(out / "targets", Targets.of(scores, human))


@Step(
    "READ_GENOME",
    "Copies the records of a gVCF, VCF or consumer file that lie near the wanted variants.",
    workflow="PREPARE_INPUTS",
    when=lambda run: run.reads_genomes,
    jobs=lambda plan: each(file=plan.files),
    needs=lambda plan: "genome_marks",
    makes={"genomes": "*.genome"},
    labels=["vcf_decoding"],
)
def read_genome(
    settings: ReadSettings, vcf: Path, vcf_index: Path | None, targets: Path, out: Path
) -> None:
    """Save the file's `Genome`."""
    if vcf.name.endswith(CONSUMER):
        genome = read_consumer_file(vcf)
    else:
        genome = read_vcf(vcf, vcf_index, store.load(targets, Targets), settings.absent)
    store.save(out / f"{vcf.name}.genome", genome)


@Step(
    "CALL_GENOMES",
    "Calls the wanted variants in each genome, and joins everybody in one set of genotypes.",
    workflow="PREPARE_INPUTS",
    when=lambda run: run.reads_genomes,
    needs=lambda plan: "genome_marks",
    makes={
        "genotypes": "calls{file}/*",
        "variant_lists": "lists{file}/*.variants.parquet",
        "people_lists": "lists{file}/*.people.parquet",
        "listings": "listings",
    },
    labels=["tables"],
)
def call_genomes(
    settings: CallSettings,
    wanted: Path,
    targets: Path,
    genomes: list[Path],
    fai: Path | None,
    out: Path,
) -> None:
    """Write the run's only genotype file, with its lists. Each genome is called on its own."""
    files = _files_by_people(genomes, [file["name"] for file in settings.genotype_files])
    names = pd.Index([name for people in files for name in people], dtype="str").unique()
    scores: list[Wanted] = store.load(wanted, list)
    require_few_calls("--genotypes", sum(len(score.variants) for score in scores), len(names))
    batches = [Batch(score, len(names)) for score in scores]
    sex = np.zeros(len(names), np.int64)
    notes = Notes()
    counts: Counter[tuple[str, str]] = Counter()
    with TemporaryDirectory(dir=out) as scratch:
        human = store.load(targets, Targets).human
        fasta = Fasta(settings.reference, fai, human, Path(scratch)) if settings.reference else None
        for paths in files.values():
            genome = Genome.joined([store.load(path, Genome) for path in paths])
            people = names.get_indexer(genome.people)
            counts += genome.counts
            for batch, found in zip(
                batches, _find(genome, scores, fasta, settings, notes), strict=True
            ):
                batch.add(found, people)
                counts += found.counts
            male = genome.haploid_excess > 0
            if male.any():  # a file that shows some men shows the women too
                sex[people] = np.where(male, 1, 2)
            elif genome.sex:
                sex[people] = genome.sex

    sites, copies = joined(batches)
    name = settings.genotype_files[0]["name"] if len(genomes) == 1 else "genomes"
    for folder in ("calls0", "lists0"):
        (out / folder).mkdir()
    write_genotypes(copies, out / "calls0" / name)
    sites.to_parquet(out / "lists0" / (name + SAVED_SITES))
    save_people(out / "lists0", People.named(pd.Series(names), name, sex))
    if len(batches) == 1:  # as for a model. A plain sum treats absent and missing calls alike
        store.save(out / "listings", batches[0].listings())
    notes.count(SCOPE, "files", "read", len(genomes))
    for (unit, what), count in counts.items():
        notes.count(SCOPE, unit, what, count)
    notes.save(out / "call_genomes.notes.json")


def _files_by_people(paths: list[Path], given: list[str]) -> dict[tuple[str, ...], list[Path]]:
    """Group the saved genomes by their people. `given` has the names of all of --genotypes."""
    files = defaultdict(list)
    unread = list(given)
    for path in paths:
        genome = store.load(path, Genome)
        files[tuple(genome.people)].append(path)
        if genome.name in unread:
            unread.remove(genome.name)
    if len(paths) < len(given):
        raise InputError(
            f"--genotypes: {genome.name} is one person's genome, and {unread[0]} is a cohort's. "
            "Score them in separate runs, or add --absent, which reads both as genomes."
        )
    return files


def _find(
    genome: Genome, scores: list[Wanted], fasta: Fasta | None, settings: CallSettings, notes: Notes
) -> list[Found]:
    """The genome's calls for each score, by the rules of its kind."""
    if genome.has_blocks or (genome.has_reference and settings.absent == "reference"):
        if genome.has_blocks:
            gaps.refuse_unsplit_blocks(genome)
        sequenced = Sequenced(genome, fasta)
        finds = [sequenced.find(score, settings.ambiguous, notes) for score in scores]
        for score, found in zip(scores, finds, strict=True):
            if genome.has_blocks:
                gaps.require_random_gaps(genome, score, found)
            else:
                gaps.require_whole(genome, score, found, notes)
        was_filled = any(found.counts["calls", INFERRED] for found in finds)
        may_be_array = len(genome.people) == 1 and not (genome.has_blocks or genome.has_reads)
        if was_filled and may_be_array and not gaps.lists_only_variants(genome):
            notes.warn(
                "Some VCFs list homozygous reference calls too, as those of arrays do. --absent "
                "reference has filled in the sites that they lack, which is right only if they are "
                "of whole sequenced genomes. Score arrays in a run without it.",
                first=True,
            )
        return finds

    if fasta and genome.has_reference:
        fasta.require_same_genome(genome)
    finds = [find_in_array(genome, score, settings.ambiguous, fasta) for score in scores]
    problem = gaps.why_only_variants(genome, finds) if genome.has_reference else None
    if problem and not settings.absent:
        raise InputError(f"{problem} {SAY_WHAT_IS_ABSENT}")
    if problem:
        notes.warn(
            "Some genomes seem to list variant sites only, and --absent missing takes all others "
            "as not measured. Unless they were called at a fixed list of sites, such gaps are not "
            "random, so these scores are biased.",
            first=True,
        )
    for score, found in zip(scores, finds, strict=True):
        if score.required and not found.listed.any():
            stated = f", which is {genome.build}" if genome.build else ""
            raise InputError(
                f"{genome.name} has none of the {len(found.listed):,} variants of {score.name}, by "
                f"position or by ID. Check that the score is on its genome build{stated}, or give "
                "--chain a file that leads to it."
            )
        if genome.has_reference and not settings.absent:
            gaps.require_random_gaps(genome, score, found)
    return finds
