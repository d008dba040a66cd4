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

ON_THE_LIMIT = 1e-12  # a variant this near a filter's limit passes, whatever the rounding
PANEL_ROWS_AT_ONCE = 1024  # the panel is written in parts of this many variants, to save memory


@dataclass(frozen=True)
class SurveySettings:
    """The limits of the filters on variants."""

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
    eligible = np.where(statistics["usable"] & statistics["autosomal"], 1, np.nan)
    autosomal = max((every_chrom != "X").sum(), 1)
    # The panel prefers common, well-called variants. Call rates use any that are eligible.
    diversity = (statistics["frequency"] * (1 - statistics["frequency"])).to_numpy()
    merit = eligible * np.where(diversity > 0, diversity * statistics["called"], np.nan)
    merit *= statistics["info"].clip(upper=1).to_numpy() ** 4  # rounding spoils uncertain dosages
    statistics["in_panel"] = spread_variants(chrom, merit, PANEL_VARIANTS / autosomal)
    statistics["rates_people"] = spread_variants(chrom, eligible, CALL_RATE_VARIANTS / autosomal)
    statistics.to_parquet(out / f"statistics_{file}.parquet")

    missing = np.zeros(source.width, np.int32)
    for part, rows in strips(source, held[statistics["rates_people"]]):
        missing += missing_calls(rows[: part.stop - part.start])[: len(missing)]
    np.save(out / f"missing_{file}.npy", missing[source.places])

    groups = load_groups(prepared)
    if groups:
        people = Slots(list(groups.values())).people
        parts = _in_parts(source, held[statistics["in_panel"]], people, threads)
        save_panel(out, source.variants.start, groups, parts)


def variant_statistics(
    settings: SurveySettings, counts: np.ndarray, genotypes: Genotypes, sites: pd.DataFrame
) -> pd.DataFrame:
    """Return a table of one file's variants, with their statistics and the filters that they fail.

    `counts` is variants x the four codes of a call, and `sites` describes the same variants. Each
    variant is marked as failing one filter at most. The columns frequency, heterozygosity and
    called are of hard calls.
    """
    measured = frequencies(counts, genotypes)
    stated = sites.reindex(columns=["stated_info"]).to_numpy()[:, 0]  # by the imputation itself
    r2 = np.where(np.isnan(stated), measured.info, stated)
    mean = np.nan_to_num(measured.mean)
    statistics = pd.DataFrame({"mean": mean, "sd": np.nan_to_num(measured.sd)}, genotypes.variants)
    usable = np.ones(len(mean), bool)
    for name, fails in {
        "often_missing": measured.missing > settings.max_missing + ON_THE_LIMIT,
        "rare": np.minimum(mean, 2 - mean) / 2 < settings.maf - ON_THE_LIMIT,
        "poorly_imputed": r2 < settings.min_info - ON_THE_LIMIT,
    }.items():
        statistics[name] = usable & fails
        usable = usable & ~fails
    called = pd.Series(counts.sum(axis=1) - counts[:, MISSING], statistics.index)
    return statistics.assign(
        usable=usable,
        info=measured.info,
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
