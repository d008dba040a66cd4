"""How near the recommended score comes to the best single score that the run has, by ancestry.

python benchmarks/blending.py chosen | judged [--replicates 2]

The priors of the blending rule were set on cohorts of the designs in CHOSEN. Those in JUDGED have
other LD, sizes, traits and seeds, and played no part in that. Accuracy is r2 with the genetic
value. The best single score is picked with the truth known, so a ratio of 1 is not always in reach.
"""

import argparse
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from continents import NAMES, World, drifted_pools, write_sheet
from crosspgs.kernels.haplotypes import WORD_VARIANTS
from crosspgs.methods import BLENDS
from crosspgs.simulation.biobank.design import Biobank
from crosspgs.simulation.biobank.founders import TYPED, draw_genome
from in_process import cross_predict
from preparing import write_table


@dataclass(frozen=True)
class Design:
    people: tuple[int, ...]  # European, African and East Asian
    correlation: float = 1  # of the effects, between ancestries
    # By ancestry: a GWAS's size, and its trait's genetic correlation with the cohort's.
    studies: dict[str, tuple[int, float]] = field(default_factory=dict)
    h2: float = 0.3
    causal: int = 200
    prevalence: float | None = None
    methods: str = "ct,bayes,full"


THREE = (5000, 1200, 500)
TWO = (3000, 350)
BOTH_GWAS = {"EUR": (15_000, 1), "AFR": (5000, 1)}
ALL_METHODS = "ct,lassosum,bayes,full"
CHOSEN = {
    "same effects": Design(THREE),
    "same effects, weak": Design(TWO, h2=0.15),
    "same effects, disease": Design(THREE, h2=0.5, causal=50, prevalence=0.1),
    "effects 0.8": Design(THREE, 0.8),
    "effects 0.5": Design(TWO, 0.5),
    "one GWAS": Design(TWO, 0.9, {"EUR": (15_000, 1)}),
    "two GWAS, same effects": Design(THREE, 1, BOTH_GWAS),
    "two GWAS": Design(TWO, 0.8, BOTH_GWAS),
    "two GWAS, large": Design((8000, 2000), 0.8, BOTH_GWAS, h2=0.5),
    "two GWAS, no joint fit": Design(
        THREE, 0.7, {"EUR": (8000, 1), "AFR": (8000, 1)}, methods="ct,lassosum,bayes"
    ),
    "related GWAS": Design(TWO, 0.9, {"EUR": (15_000, 0.6)}),
    "wrong GWAS": Design(TWO, 0.8, {"EUR": (15_000, 0)}),
    "wrong minority GWAS": Design(THREE, 0.9, {"EUR": (10_000, 1), "AFR": (8000, 0)}),
    "one ancestry": Design((5000,), methods=ALL_METHODS),
    "one ancestry, weak": Design((2000,), h2=0.1, methods=ALL_METHODS),
    "one ancestry, without full": Design((5000,), methods="ct,lassosum"),
    "one ancestry, disease": Design((5000,), 1, {}, 0.4, 30, 0.1, ALL_METHODS),
    "one ancestry, GWAS": Design((5000,), 1, {"EUR": (10_000, 1)}, methods=ALL_METHODS),
    "one ancestry, related GWAS": Design((5000,), 1, {"EUR": (20_000, 0.6)}, methods=ALL_METHODS),
    "one ancestry, wrong GWAS": Design((5000,), 1, {"EUR": (10_000, 0)}, methods=ALL_METHODS),
}
JUDGED = {
    "same effects": Design((4000, 800, 300), h2=0.4, causal=100),
    "same effects, disease": Design((6000, 1500), h2=0.4, causal=40, prevalence=0.15),
    "effects 0.7": Design((4000, 1000), 0.7, h2=0.45, causal=300),
    "two GWAS": Design((4000, 900), 0.75, {"EUR": (20_000, 1), "AFR": (4000, 1)}, 0.4, 100),
    "two GWAS, small minority": Design((2500, 300), 0.9, {"EUR": (8000, 1), "AFR": (6000, 1)}),
    "related GWAS": Design((4000, 600), 0.85, {"EUR": (25_000, 0.4)}, h2=0.4),
    "wrong GWAS": Design((4000, 600), 0.9, {"EUR": (10_000, 0)}, h2=0.4),
    "wrong minority GWAS": Design((4000, 900), 0.8, {"EUR": (8000, 1), "AFR": (5000, 0)}, 0.4),
    "one ancestry": Design((3000,), h2=0.2, causal=500, methods=ALL_METHODS),
    "one ancestry, wrong GWAS": Design((3000,), 1, {"EUR": (20_000, 0)}, 0.4, methods=ALL_METHODS),
}


def coalescent_pools(segments: int, typed: int) -> np.ndarray:
    """Return ancestries x segments x variants x haplotypes, from the simulated biobanks' founders.

    A segment is 1.2 Mb. Its first `typed` variants are spread over it, and the others lie between.
    """
    genome = draw_genome(Biobank("aou", variants=(segments + 4) * len(TYPED), chromosomes=1))
    words = np.array([stretch.words for stretch in genome if not stretch.in_mhc][:segments])
    bits = words[:, :, None] >> np.arange(WORD_VARIANTS, dtype=np.uint16)[:, None] & 1
    alleles = bits.astype(np.int8).reshape(segments, words.shape[1] * WORD_VARIANTS, len(NAMES), -1)
    variants = np.arange(alleles.shape[1])
    on_array = np.arange(typed) * len(variants) // typed
    return alleles[:, np.r_[on_array, np.delete(variants, on_array)]].transpose(2, 0, 1, 3)


def write_inputs(design: Design, pools: np.ndarray, typed: int, seed: int, folder: Path) -> dict:
    """Simulate a cohort and its GWAS, and return the options of a run."""
    world = World(pools, typed, design.correlation, design.causal, design.h2, seed)
    options = world.write_cohort(folder, **dict(zip(NAMES, design.people, strict=False)))[0]
    studies = {}
    for ancestry, (size, correlation) in design.studies.items():
        other = replace(world, seed=seed + 1000)
        other.values = correlation * world.values + np.sqrt(1 - correlation**2) * other.values
        studies[ancestry] = other.gwas(ancestry, size)
    if studies:
        options["sumstats"] = write_sheet(folder, studies, overlap="none")
    if design.prevalence:
        table = pd.read_csv(options["pheno"], sep="\t")
        is_case = table["Q"] > table["Q"].quantile(1 - design.prevalence)
        write_table(options["pheno"], **table.assign(Q=is_case.astype(int)))
    options |= {"methods": design.methods, "pc_count": 4, "ancestry": "ancestry"}
    return options | {"negative_control": False}


def measure(options: dict, folder: Path) -> pd.DataFrame:
    """Return a row for each ancestry."""
    spared = ["evaluate", "save_model", "describe_gwas", "check_sumstats"]
    run = cross_predict(folder, **options, without=spared)
    scores = run.scores.filter(regex="^Q")
    truth = pd.read_csv(options["pheno"], sep="\t").groupby("ancestry", sort=False)["genetic"]
    r2 = pd.DataFrame({ancestry: scores.corrwith(values) ** 2 for ancestry, values in truth}).T
    best = r2.drop(columns=[name for name in r2 if name.endswith(("Q", *BLENDS))]).max(axis=1)
    warned = any("did not help" in warning for warning in run.notes.warnings)
    table = {"best": best, "recommended": r2["Q"], "ratio": r2["Q"] / best, "warned": warned}
    return pd.DataFrame(table).reset_index(names="ancestry")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts", choices=["chosen", "judged"])
    parser.add_argument("--replicates", type=int, default=2)
    arguments = parser.parse_args()
    judged = arguments.cohorts == "judged"
    typed = 120 if judged else 35
    rows = []
    for replicate in range(1, arguments.replicates + 1):
        seed = replicate + 100 * judged
        pools = coalescent_pools(20, typed) if judged else drifted_pools(seed=seed)
        for name, design in (JUDGED if judged else CHOSEN).items():
            with tempfile.TemporaryDirectory() as folder:
                options = write_inputs(design, pools, typed, seed, Path(folder))
                rows.append(measure(options, Path(folder)).assign(design=name))
    table = pd.concat(rows).groupby(["design", "ancestry"], sort=False).mean()
    print(table.round(3).to_string())
    print(f"Ratio: mean {table['ratio'].mean():.3f}, least {table['ratio'].min():.3f}")


if __name__ == "__main__":
    main()
