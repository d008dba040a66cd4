"""Measures LD: the whole cohort's from the survey's sample, and then each ancestry's."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs import store
from crosspgs.cohort.cohort import Cohort
from crosspgs.genotypes.blocks import Sample
from crosspgs.genotypes.counts import called_counts, sample_rows
from crosspgs.ld import FEWEST_OF_AN_ANCESTRY, MOST_BAND_ENTRIES
from crosspgs.ld.ancestry import Ancestry, plain_names
from crosspgs.ld.band import build_band, share_outside
from crosspgs.ld.graph import ld_graph, linked_pairs
from crosspgs.ld.groups import Group, find_groups, place_people
from crosspgs.ld.reference import Ld
from crosspgs.ld.sample import AdjustedSample, few_calls
from crosspgs.notes import Notes
from crosspgs.progress import Progress
from crosspgs.stats.adjust import orthonormal_basis
from crosspgs.tables.write import write_tsv

DISTANT = 0.3  # the share of LD outside the band
FEWEST_COPIES = 10  # of the rarer allele, in the sample of an ancestry


@dataclass(frozen=True)
class LdSettings:
    clump_r2: float
    clump_kb: float


def measure_ld(
    settings: LdSettings,
    wanted: list[str],
    roster: Path,
    statistics: Path,
    pcs: list[Path],
    samples: list[Path],
    threads: int = 1,
    out: Path = Path(),
) -> None:
    """Write few_calls.npy, and graph.ld and band.ld as `wanted`. `pcs` holds any computed ones.

    The empty file `mixed` says that the PCs show several ancestries. This step sees no phenotype,
    so -resume keeps it.
    """
    prepared, known, notes = Cohort(roster), pd.read_parquet(statistics), Notes()
    usable = prepared.variants(["chrom", "pos"])[known["usable"]]
    held = _load_samples(samples)
    components = pd.read_parquet(pcs[0]).to_numpy() if pcs else prepared.pcs
    np.save(out / "few_calls.npy", few_calls(held))
    if "graph" in wanted:
        store.save(out / "graph.ld", ld_graph(_pairs(settings, held, usable, threads), len(known)))
    if "band" in wanted:
        basis = orthonormal_basis(components[prepared.ld_people]).astype(np.float32)
        sample = AdjustedSample(held, known["mean"].to_numpy(), basis)
        store.save(out / "band.ld", _banded(prepared, known, usable, sample, threads, notes))
    places = place_people(components, held, prepared.ld_people, known)
    if find_groups(places, None, prepared.trainers):
        (out / "mixed").touch()
    notes.save(out / "ld.notes.json")


def measure_ancestries(
    settings: LdSettings,
    wanted: list[str],
    mixed: bool,
    cohort: Path,
    samples: list[Path],
    genotypes: list[Path],
    threads: int = 1,
    out: Path = Path(),
) -> None:
    """If the cohort has several, write each as <k>.ancestry, and its people in ancestries.tsv.

    They are the labels of --ancestry, or else the clusters of a `mixed` cohort's PCs.
    """
    prepared, notes = Cohort(cohort), Notes()
    labels, predictors, groups = prepared.people.get("group"), prepared.pcs, []
    if labels is not None:
        predictors = np.hstack([predictors, pd.get_dummies(labels).to_numpy(float)])
    if mixed or labels is not None:
        held = _load_samples(samples)
        places = place_people(predictors, held, prepared.ld_people, prepared.statistics)
        groups = find_groups(places, labels, prepared.trainers)
        if mixed and not groups:  # the labels are not of ancestry, or too few people have them
            groups = find_groups(places, None, prepared.trainers)

    names = plain_names(group.labels[0] for group in groups)
    table = prepared.people[["FID", "IID"]].assign(ancestry=None)
    for number, (name, group) in enumerate(zip(names, groups, strict=True)):
        entries = 2 * MOST_BAND_ENTRIES // len(groups)
        given = settings, wanted, prepared, genotypes, name, group, entries, threads
        store.save(out / f"{number}.ancestry", _measure(*given))
        table.loc[group.people, "ancestry"] = name
        notes.count("cohort", "people", f"of the ancestry {name}", len(group.core))
        joined = len(group.people) - len(group.core)
        notes.count("cohort", "people", f"fitted with {name}, the nearest ancestry", joined)
    if groups:
        write_tsv(table, out / "ancestries.tsv")
    notes.save(out / "ancestries.notes.json")


def _measure(
    settings: LdSettings,
    wanted: list[str],
    cohort: Cohort,
    genotypes: list[Path],
    name: str,
    group: Group,
    entries: int,
    threads: int,
) -> Ancestry:
    count = min(len(group.core), max(len(cohort.ld_people), FEWEST_OF_AN_ANCESTRY))
    people = group.core[np.arange(count) * len(group.core) // count]
    held = [
        Sample(
            sample_rows(source, np.array(source.variants), people, threads), source.variants, count
        )
        for source in cohort.open_all(genotypes)
    ]
    counts = np.vstack([called_counts(own, np.array(own.variants), threads)[0] for own in held])
    called, copies = counts.sum(axis=1), counts @ [0, 1, 2]
    mean = copies / called.clip(1)
    sd = np.sqrt((counts @ [0, 1, 4] / called.clip(1) - mean**2).clip(0))
    sd[np.minimum(copies, 2 * called - copies) < FEWEST_COPIES] = 0

    usable = cohort.variants(["chrom", "pos"])[cohort.statistics["usable"]]
    graph = ld = None
    if "graph" in wanted:
        graph = ld_graph(_pairs(settings, held, usable, threads), len(mean))
    if "band" in wanted:
        basis = orthonormal_basis(cohort.pcs[people]).astype(np.float32)
        sample = AdjustedSample(held, mean, basis)
        band = build_band(sample.rows, _chromosomes(usable), sample.freedom, threads, entries)
        spreads = np.array([sd, sample.spreads[0] * (sd > 0)], np.float32)[:, band.variants]
        distant = share_outside(band, sample.rows, sample.freedom) >= DISTANT
        ld = Ld(band, spreads[0], spreads[1], distant, len(mean))
    centre = tuple(cohort.pcs[group.core].mean(axis=0).tolist())
    return Ancestry(name, group, centre, mean, sd, graph, ld)


def _load_samples(paths: list[Path]) -> list[Sample]:
    return sorted((store.load(path, Sample) for path in paths), key=lambda own: own.variants.start)


def _chromosomes(usable: pd.DataFrame) -> list[np.ndarray]:
    return [own.index.to_numpy() for _, own in usable.groupby("chrom")]


def _pairs(
    settings: LdSettings, samples: list[Sample], usable: pd.DataFrame, threads: int
) -> Iterator[np.ndarray]:
    """Yield each chromosome's linked pairs."""
    progress, window = Progress("LD", len(usable)), (settings.clump_r2, settings.clump_kb)
    for _, sites in usable.groupby("chrom", sort=False):
        yield linked_pairs(
            samples, sites.index.to_numpy(), sites["pos"].to_numpy(), *window, threads
        )
        progress.advance(len(sites))


def _banded(
    cohort: Cohort,
    statistics: pd.DataFrame,
    usable: pd.DataFrame,
    sample: AdjustedSample,
    threads: int,
    notes: Notes,
) -> Ld:
    band = build_band(sample.rows, _chromosomes(usable), sample.freedom, threads)
    width = round(len(band.values) / len(usable))
    notes.count("cohort", "variants", "in the LD window of a variant, on average", width)
    outside = share_outside(band, sample.rows, sample.freedom)
    if outside >= DISTANT:
        notes.warn(
            f"{outside:.0%} of the cohort's LD is between distant variants, as it is among "
            "relatives or with ancestry that the PCs miss. lassosum and bayes see only nearby LD, "
            "so they predict less well than full, and cannot measure heritability."
        )

    own = statistics.iloc[band.variants]
    in_sample, share_left = sample.spreads[:, band.variants]
    sd = own["sd"].to_numpy()
    adjusted = sd * np.sqrt(share_left * own["called"].to_numpy() / len(cohort.people))
    if len(cohort.trainers) < len(cohort.people):  # the others may be of another ancestry
        sd = adjusted = in_sample
    return Ld(
        band,
        sd.astype(np.float32),
        adjusted.astype(np.float32),
        outside >= DISTANT,
        len(statistics),
    )
