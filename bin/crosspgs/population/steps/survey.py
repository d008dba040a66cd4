"""Reads a genotype file once for what needs no phenotype: frequencies and samples."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs import store
from crosspgs.cohort.cohort import Cohort
from crosspgs.genotypes.blocks import Genotypes, Slots, strips
from crosspgs.genotypes.counts import frequencies, sample_rows, survey
from crosspgs.graph import Size, Step, each, first_of
from crosspgs.kernels.layout import MISSING, ONE_A1, TWO_A1
from crosspgs.parallel import chunks
from crosspgs.population.panel import CALL_RATE_VARIANTS, PANEL_VARIANTS, spread_variants
from crosspgs.population.panel_files import load_groups, save_panel
from crosspgs.population.quality import missing_calls

ROUNDING = 1e-12  # a variant that stands exactly on a limit passes
PANEL_ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class SurveySettings:
    maf: float
    max_missing: float
    min_info: float


@Step(
    "SURVEY",
    "Counts frequencies and call rates, and draws the samples for LD, kinship and PCs.",
    workflow="SURVEY_COHORT",
    planned_by="PLAN_RUN",
    jobs=lambda plan: each(file=plan.files),
    size=lambda plan: Size(
        0.2 + 1e-9 * max(plan.by_file) * (300 + plan.ld_people / 4), plan.genotypes
    ),
    takes={"roster": first_of("thinned", "roster")},
    makes={
        "file_statistics": "statistics_*",
        "missing_calls": "missing_*",
        "samples": "*.sample",
        "block_panel": "block{block}.*.panel",
        "pilot_panel": "pilot.*.panel",
        "pca_panel": "pca.*.panel",
    },
    shares="survey",
    labels=["array"],
)
def survey_file(
    settings: SurveySettings,
    roster: Path,
    genotypes: Path,
    file: int,
    threads: int = 1,
    out: Path = Path(),
) -> None:
    """Write the file's statistics of variants and people, and the samples that the run needs."""
    prepared = Cohort(roster)
    source = prepared.open(genotypes, file)
    held = np.array(source.variants)
    every_chrom = prepared.variants(["chrom"])["chrom"]
    chrom = every_chrom.iloc[held]
    counts, sample = survey(source, prepared.ld_people, threads)
    store.save(out / f"file{file}.sample", sample)

    statistics = variant_statistics(settings, counts, source, prepared.variants().iloc[held])
    statistics["autosomal"] = chrom != "X"
    fit = np.where(statistics["usable"] & statistics["autosomal"], 1, np.nan)
    autosomal = max((every_chrom != "X").sum(), 1)
    diversity = (statistics["frequency"] * (1 - statistics["frequency"])).to_numpy()
    merit = fit * np.where(diversity > 0, diversity * statistics["called"], np.nan)
    merit *= statistics["info"].clip(upper=1).to_numpy() ** 4  # rounding spoils uncertain dosages
    statistics["in_panel"] = spread_variants(chrom, merit, PANEL_VARIANTS / autosomal)
    statistics["rates_people"] = spread_variants(chrom, fit, CALL_RATE_VARIANTS / autosomal)
    statistics.to_parquet(out / f"statistics_{file}.parquet")

    missing = np.zeros(source.width, np.int32)
    for part, rows in strips(source, held[statistics["rates_people"]]):
        missing += missing_calls(rows[: part.stop - part.start])[: len(missing)]
    np.save(out / f"missing_{file}.npy", missing[source.places])

    if groups := load_groups(prepared):
        people = Slots(list(groups.values())).people
        parts = _in_parts(source, held[statistics["in_panel"]], people, threads)
        save_panel(out, source.variants.start, groups, parts)


def variant_statistics(
    settings: SurveySettings, counts: np.ndarray, genotypes: Genotypes, sites: pd.DataFrame
) -> pd.DataFrame:
    """Each variant fails one filter at most. `frequency` and what follows are of hard calls."""
    found = frequencies(counts, genotypes)
    stated = sites.reindex(columns=["stated_info"]).to_numpy()[:, 0]  # by the imputation itself
    r2 = np.where(np.isnan(stated), found.info, stated)
    mean = np.nan_to_num(found.mean)
    statistics = pd.DataFrame({"mean": mean, "sd": np.nan_to_num(found.sd)}, genotypes.variants)
    usable = np.ones(len(mean), bool)
    for name, fails in {
        "often_missing": found.missing > settings.max_missing + ROUNDING,
        "rare": np.minimum(mean, 2 - mean) / 2 < settings.maf - ROUNDING,
        "poorly_imputed": r2 < settings.min_info - ROUNDING,
    }.items():
        statistics[name] = usable & fails
        usable = usable & ~fails
    called = pd.Series(counts.sum(axis=1) - counts[:, MISSING], statistics.index)
    return statistics.assign(
        usable=usable,
        info=found.info,
        imputation_r2=r2,
        frequency=(counts[:, TWO_A1] + counts[:, ONE_A1] / 2) / called,
        heterozygosity=counts[:, ONE_A1] / called,
        called=called,
    )


def _in_parts(
    genotypes: Genotypes, variants: np.ndarray, people: np.ndarray, threads: int
) -> Iterator[np.ndarray]:
    for part in chunks(len(variants), PANEL_ROWS_AT_ONCE):
        yield sample_rows(genotypes, variants[part], people, threads)
