"""External statistics, the cohort's own, or both, for six traits of different architecture."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from crosspgs.genotypes.blocks import Sample
from crosspgs.genotypes.counts import frequencies, survey
from crosspgs.gwas.effects import Gwas, normal_deviate
from crosspgs.ld.graph import ld_graph, linked_pairs
from crosspgs.methods.clumping import threshold_candidates
from crosspgs.report.figures import COLOURS, new_figure
from crosspgs.scoring.sparse import score_groups, step_terms
from crosspgs.simulation.bed import BedWriter
from crosspgs.simulation.cohort import Design, simulate_cohort
from crosspgs.simulation.sumstats import summary_statistics
from crosspgs.stats.adjust import orthonormal_basis
from crosspgs.stats.inference import VARIANCE_FACTOR, accuracy
from crosspgs.stats.tuning import Tuning, best_candidate
from experiments.common import run
from packing import pack

COHORT, TUNING, EXTERNAL, VARIANTS = 20_000, 10_000, 20_000, 10_000
# Heritability, causal variants, the quantiles that cut it into levels, people in the external GWAS
TRAITS = {
    "polygenic": (0.5, 3000, (), 20_000),
    "weakly_heritable": (0.15, 3000, (), 20_000),
    "sparse": (0.2, 50, (), 5000),
    "ordinal": (0.2, 1000, (0.3, 0.6, 0.85), 5000),
    "common_disease": (0.3, 1000, (0.8,), 20_000),
    "rarer_disease": (0.4, 300, (0.95,), 20_000),
}
SOURCES = {"external": "external only", "cohort": "cohort only", "meta": "both"}


def draw_trait(rng: np.random.Generator, dosages: np.ndarray, name: str) -> np.ndarray:
    h2, causal, cuts, _ = TRAITS[name]
    genetic = np.zeros(dosages.shape[1])
    for row in dosages[rng.choice(len(dosages), causal, replace=False)]:
        called = row[row >= 0]
        genetic += np.where(row >= 0, row - called.mean(), 0) * rng.normal() / called.std()
    value = genetic / genetic.std() * np.sqrt(h2) + rng.normal(0, np.sqrt(1 - h2), len(genetic))
    return np.searchsorted(np.quantile(value, cuts), value) if cuts else value


def external_only(
    dosages: np.ndarray,
    variants: pd.DataFrame,
    traits: pd.DataFrame,
    studies: dict[str, pd.DataFrame],
) -> pd.DataFrame:
    """The usual analysis: the threshold is chosen on people who are in neither study."""
    people, packed = np.arange(COHORT + TUNING), pack(dosages[:, : COHORT + TUNING])
    rows = np.pad(packed, ((0, 0), (0, -packed.shape[1] % 64))).view(np.uint64)
    genotypes = Sample(rows, range(VARIANTS), len(people))
    counts, sample = survey(genotypes, people[:5000])
    pairs = (
        linked_pairs([sample], own.index.to_numpy(), own["pos"].to_numpy(), 0.2, 250, 1)
        for _, own in variants.groupby("chrom", sort=False)
    )
    graph, nothing, found = ld_graph(pairs, VARIANTS), np.empty((len(people), 0)), []
    for name, study in studies.items():
        beta, se, n = study[["beta", "standard_error", "n"]].to_numpy().T
        path = threshold_candidates(Gwas(beta, se, n, normal_deviate(beta / se, n - 2)), graph)
        terms = step_terms([path], frequencies(counts).mean)
        steps = score_groups([genotypes], [people], [terms])[0]
        candidates, trait = (
            steps.columns().cumsum(0, np.float64),
            traits[name].to_numpy(float)[people],
        )
        best = best_candidate(Tuning.on(people >= COHORT, trait, nothing).correlations(candidates))
        r = accuracy(
            candidates[[best], :COHORT], trait[:COHORT], orthonormal_basis(nothing[:COHORT])
        ).r[0]
        found.append((name, "external", r))
    return pd.DataFrame(found, columns=["trait", "source", "r"])


def measure(folder: Path) -> pd.DataFrame:
    design = Design(
        people=COHORT + TUNING + EXTERNAL, variants=VARIANTS, chromosomes=10, traits=1, pcs=0
    )
    everyone, dosages = simulate_cohort(design)
    rng = np.random.default_rng(1)
    traits = pd.DataFrame({name: draw_trait(rng, dosages, name) for name in TRAITS})
    with BedWriter(folder / "cohort", everyone.variants, by_chromosome=False) as bed:
        bed.append(np.arange(VARIANTS), dosages[:, :COHORT])
        bed.write_people(everyone.people[:COHORT].assign(sex=0))
    everyone.people[["IID"]].join(traits)[:COHORT].to_csv(
        folder / "cohort.pheno.tsv", sep="\t", index=False
    )

    studies = {}
    for name, (*_, size) in TRAITS.items():
        studies[name] = summary_statistics(
            everyone.variants, dosages[:, -size:], traits[name].to_numpy(float)[-size:]
        )
        studies[name].to_csv(folder / f"{name}.tsv", sep="\t", index=False)
    sheet = pd.DataFrame({"trait": list(TRAITS), "file": [f"{name}.tsv" for name in TRAITS]})
    sheet["overlap"] = "none"
    for name, (_, _, cuts, size) in TRAITS.items():
        if len(cuts) == 1:
            cases = int(traits[name][-size:].sum())
            sheet.loc[sheet["trait"] == name, ["n_cases", "n_controls"]] = cases, size - cases
    sheet.to_csv(folder / "sheet.tsv", sep="\t", index=False, float_format="%.0f")

    options = {
        "covar": None,
        "pcs": "none",
        "quantitative": "ordinal",
        "shared_only": True,
        "ensemble": False,
    }
    _, metrics = run(folder, sumstats=folder / "sheet.tsv", **options)
    metrics["source"] = metrics["score"].str.split(".").str[1]
    crossed = metrics.loc[metrics["source"].isin(["cohort", "meta"]), ["trait", "source", "r"]]
    return pd.concat([external_only(dosages, everyone.variants, traits, studies), crossed])


def draw(table: pd.DataFrame) -> tuple[Figure, pd.DataFrame]:
    r = table.pivot(index="trait", columns="source", values="r").loc[list(TRAITS), list(SOURCES)]
    figure, axes = new_figure(size=(8, 3.2))
    panel, place = axes[0, 0], np.arange(len(r))
    for offset, (source, label) in enumerate(SOURCES.items()):
        factor = 1 if source == "external" else VARIANCE_FACTOR
        error = 1.96 * (1 - r[source] ** 2) * np.sqrt(factor / COHORT)
        style = {
            "color": COLOURS[(1, 0, 2)[offset]],
            "hatch": ("..", "", "//")[offset],
            "edgecolor": "white",
        }
        panel.bar(place + (offset - 1) * 0.27, r[source], 0.27, yerr=error, label=label, **style)
    panel.set_xticks(place, r.index.str.replace("_", " "))
    panel.set_ylabel("correlation of score and trait")
    panel.legend(ncols=3)
    design = pd.DataFrame(TRAITS, ["h²", "causal variants", "cuts", "external people"]).T.drop(
        columns="cuts"
    )
    return figure, design.join(r.rename(columns=SOURCES).map("{:.3f}".format)).reset_index(
        names="trait"
    )
