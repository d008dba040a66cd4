"""Measures LD: the whole cohort's from the survey's sample, and then each ancestry's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs import store
from crosspgs.cohort.cohort import Cohort
from crosspgs.genotypes.blocks import Genotypes, Sample, load_samples
from crosspgs.genotypes.counts import called_counts, sample_rows
from crosspgs.graph import Size, Step, first_of
from crosspgs.ld import FEWEST_OF_AN_ANCESTRY
from crosspgs.ld.ancestry import Ancestry, plain_names
from crosspgs.ld.band import build_band, share_outside
from crosspgs.ld.graph import LdGraph, ld_graph, linked_pairs
from crosspgs.ld.groups import AncestryGroup, find_groups, place_people
from crosspgs.ld.reference import Ld
from crosspgs.ld.sample import AdjustedSample, few_calls
from crosspgs.notes import Notes
from crosspgs.progress import Progress
from crosspgs.tables.write import write_tsv

DISTANT = 0.3  # the share of LD outside the band
FEWEST_COPIES = 10  # of the rarer allele, in the sample of an ancestry


@dataclass(frozen=True)
class LdSettings:
    clump_r2: float
    clump_kb: float


@Step(
    "LD",
    "Measures LD for every fold and trait: a graph for clumping, and a band for the other methods.",
    workflow="CROSS_PREDICT",
    planned_by="PLAN_RUN",
    jobs=lambda plan: [{"wanted": plan.ld}],
    size=lambda plan: Size(plan.ld_gigabytes, plan.genotypes),
    takes={"roster": first_of("thinned", "roster"), "pcs": "computed_pcs"},
    makes={
        "ld_graph": "graph.ld",
        "ld_band": "band.ld",
        "few_calls": "few_calls.npy",
        "mixed": "mixed",
    },
)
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
    held = load_samples(samples)
    components = pd.read_parquet(pcs[0]).to_numpy() if pcs else prepared.pcs
    np.save(out / "few_calls.npy", few_calls(held))
    if "graph" in wanted:
        store.save(out / "graph.ld", ld_graph(_pairs(settings, held, usable, threads), len(known)))
    if "band" in wanted:
        sample = AdjustedSample(
            held, known["mean"].to_numpy(), prepared.with_sex(components)[prepared.ld_people]
        )
        store.save(out / "band.ld", _banded(prepared, known, usable, sample, threads, notes))
    places = place_people(components, held, prepared.ld_people, known)
    if find_groups(places, None, prepared.trainers):
        (out / "mixed").touch()
    notes.save(out / "ld.notes.json")


@Step(
    "ANCESTRIES",
    "In a mixed cohort, finds who is of which ancestry, and the frequencies and LD of each.",
    workflow="CROSS_PREDICT",
    planned_by="PLAN_RUN",
    jobs=lambda plan: [{"wanted": plan.ancestry_ld}],
    needs=lambda plan: None if plan.labelled else "mixed",
    size=lambda plan: Size(plan.ld_gigabytes, plan.genotypes),
    takes={"cohort": "final_cohort", "mixed": "mixed"},
    makes={"ancestries": "*.ancestry"},
    publishes=["ancestries.tsv"],
    personal=["ancestries.tsv"],
)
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
        held = load_samples(samples)
        places = place_people(predictors, held, prepared.ld_people, prepared.statistics)
        groups = find_groups(places, labels, prepared.trainers)
        if mixed and not groups:  # the labels are not of ancestry, or too few people have them
            groups = find_groups(places, None, prepared.trainers)

    names = plain_names(group.labels[0] for group in groups)
    table = prepared.people[["FID", "IID"]].assign(ancestry=None)
    sampled = _sample_ancestries(prepared, genotypes, groups, threads)
    for number, (name, group) in enumerate(zip(names, groups, strict=True)):
        people, held = next(sampled)
        measured = _measure(settings, wanted, prepared, people, held, len(groups), threads)
        centre = tuple(prepared.pcs[group.core].mean(axis=0).tolist())
        store.save(out / f"{number}.ancestry", Ancestry(name, group, centre, *measured))
        table.loc[group.people, "ancestry"] = name
        notes.count("cohort", "people", f"of the ancestry {name}", len(group.core))
        joined = len(group.people) - len(group.core)
        notes.count("cohort", "people", f"fitted with {name}, the nearest ancestry", joined)
    if groups:
        write_tsv(table, out / "ancestries.tsv")
    notes.save(out / "ancestries.notes.json")


def _sample_ancestries(
    cohort: Cohort, genotypes: list[Path], groups: list[AncestryGroup], threads: int
) -> Iterator[tuple[np.ndarray, list[Sample]]]:
    """Yield some people of each ancestry, and their genotypes, from one pass over the files.

    Together they are at most twice as many as the whole cohort's sample, which bounds the memory.
    """
    most = max(2 * len(cohort.ld_people) // len(groups), FEWEST_OF_AN_ANCESTRY)
    chosen = []
    for group in groups:
        count = min(len(group.core), most)
        chosen.append(group.core[np.arange(count) * len(group.core) // count])
    everybody = _sample(cohort.open_all(genotypes), np.concatenate(chosen), threads)
    start = 0
    for people in chosen:
        yield people, _sample(everybody, start + np.arange(len(people)), threads)
        start += len(people)


def _sample(sources: Sequence[Genotypes], people: np.ndarray, threads: int) -> list[Sample]:
    return [
        Sample(
            sample_rows(source, np.array(source.variants), people, threads),
            source.variants,
            len(people),
        )
        for source in sources
    ]


def _measure(
    settings: LdSettings,
    wanted: list[str],
    cohort: Cohort,
    people: np.ndarray,
    held: list[Sample],
    ancestries: int,
    threads: int,
) -> tuple[np.ndarray, np.ndarray, LdGraph | None, Ld | None]:
    """The mean and SD of these people's dosages, and their LD in the `wanted` forms."""
    counts = np.vstack([called_counts(part, np.array(part.variants), threads)[0] for part in held])
    called, copies = counts.sum(axis=1), counts @ [0, 1, 2]
    mean = copies / called.clip(1)
    sd = np.sqrt((counts @ [0, 1, 4] / called.clip(1) - mean**2).clip(0))
    sd[np.minimum(copies, 2 * called - copies) < FEWEST_COPIES] = 0

    usable = cohort.variants(["chrom", "pos"])[cohort.statistics["usable"]]
    graph = ld = None
    if "graph" in wanted:
        graph = ld_graph(_pairs(settings, held, usable, threads), len(mean))
    if "band" in wanted:
        sample = AdjustedSample(held, mean, cohort.with_sex(cohort.pcs)[people])
        band = build_band(sample, _chromosomes(usable), threads, ancestries)
        spreads = np.array([sd, sample.sd * (sd > 0)], np.float32)[:, band.variants]
        distant = share_outside(band, sample) >= DISTANT
        ld = Ld(band, spreads[0], spreads[1], distant, len(mean))
    return mean, sd, graph, ld


def _chromosomes(usable: pd.DataFrame) -> list[np.ndarray]:
    return [sites.index.to_numpy() for _, sites in usable.groupby("chrom")]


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
    band = build_band(sample, _chromosomes(usable), threads)
    width = round(len(band.values) / len(usable))
    notes.count("cohort", "variants", "in the LD window of a variant, on average", width)
    outside = share_outside(band, sample)
    notes.count("cohort", "percent", "of the LD is between distant variants", round(100 * outside))

    in_band = statistics.iloc[band.variants]
    in_sample, share_left = sample.sd[band.variants], sample.share_left[band.variants]
    sd = in_band["sd"].to_numpy()
    adjusted = sd * np.sqrt(share_left * in_band["called"].to_numpy() / len(cohort.people))
    if len(cohort.trainers) < len(cohort.people):  # the others may be of another ancestry
        sd = adjusted = in_sample
    return Ld(
        band,
        sd.astype(np.float32),
        adjusted.astype(np.float32),
        outside >= DISTANT,
        len(statistics),
    )
