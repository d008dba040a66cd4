"""Chooses a well-imputed, non-redundant subset of too many variants, from the genotypes alone."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.configuration.steps import read_settings
from crosspgs.errors import InputError
from crosspgs.genotypes.counts import survey
from crosspgs.graph import Size, Step, each, only_if
from crosspgs.graph.plan import Plan, plan_tasks
from crosspgs.ld.graph import ld_graph, linked_pairs
from crosspgs.methods.clumping import clump
from crosspgs.notes import Notes
from crosspgs.parallel import chunks
from crosspgs.planning.tasks import GenotypeFiles
from crosspgs.population.panel import spread_variants
from crosspgs.population.quality import FILTERS
from crosspgs.population.steps.survey import SurveySettings, variant_statistics
from crosspgs.weights.terms import variants_of_terms

VARIANTS_AT_ONCE = 100_000
PEOPLE = 2000  # of the LD sample
REDUNDANT_R2, REDUNDANT_KB = 0.9, 100
COMMON = 0.05  # a minor allele frequency beyond which none is preferred
SHARE_OF_LIMIT = 0.5  # that is kept, which leaves the band of LD its full width


@dataclass(frozen=True)
class ThinSettings(SurveySettings):
    max_variants: int


@Step(
    "PLAN_THINNING",
    "Lists the tasks that thin a cohort with over --max_variants.",
    workflow="PREPARE_INPUTS",
    when=lambda run: run.surveys,
    needs=lambda plan: "too_many_variants",
    after=["CHECK_TRAITS", "CHECK_ONSET"],
    labels=["medium"],
)
def plan_thinning(configuration: Path, roster: Path) -> Plan:
    """Return the tasks of the two steps below."""
    files = GenotypeFiles.of(Cohort(roster))
    return Plan(plan_tasks("PLAN_THINNING", read_settings(configuration), files))


@Step(
    "RATE_VARIANTS",
    "Finds which variants pass the filters, and which are redundant.",
    workflow="PREPARE_INPUTS",
    planned_by="PLAN_THINNING",
    jobs=lambda plan: each(file=plan.files),
    size=lambda plan: Size(0.8 + 100e-9 * plan.variants, plan.genotypes),
    makes={"rated": "*.parquet"},
    shares="thinning",
)
def rate_variants(
    settings: SurveySettings,
    roster: Path,
    genotypes: Path,
    file: int,
    threads: int = 1,
    out: Path = Path(),
) -> None:
    """Write each variant's filters and `merit`, and whether a better one makes it `redundant`."""
    prepared, rated = Cohort(roster), []
    held = prepared.layout.files[file]
    people = prepared.ld_people
    for part in chunks(held.stop - held.start, VARIANTS_AT_ONCE):
        source = prepared.open(genotypes, file, part)
        counts, sample = survey(source, people[:: -(-len(people) // PEOPLE)], threads)
        sites = prepared.variants().iloc[source.variants.start : source.variants.stop]
        known = variant_statistics(settings, counts, source, sites)
        minor = np.minimum(known["mean"], 2 - known["mean"]) / 2
        quality = known["imputation_r2"].clip(upper=1) * known["called"] / len(prepared.people)
        merit = (quality * minor.clip(upper=COMMON) ** 0.25).where(known["usable"]).to_numpy()

        pairs = [
            linked_pairs(
                [sample],
                chromosome.index.to_numpy(),
                chromosome["pos"].to_numpy(),
                REDUNDANT_R2,
                REDUNDANT_KB,
                threads,
            )
            - np.int32(source.variants.start)
            for _, chromosome in sites[known["usable"]].groupby("chrom", sort=False)
        ]
        redundant = known["usable"].to_numpy(copy=True)
        if pairs:
            redundant[clump(merit, ld_graph(pairs, len(merit)))] = False
        rated.append(
            known[[*FILTERS, "usable"]].assign(merit=merit.astype(np.float32), redundant=redundant)
        )
    pd.concat(rated).to_parquet(out / f"file{file:04}.parquet")


@Step(
    "THIN",
    "Makes a roster with the best of those variants.",
    workflow="PREPARE_INPUTS",
    planned_by="PLAN_THINNING",
    size=lambda plan: Size(0.3 + 400e-9 * plan.variants),
    takes={"terms": only_if(lambda run: run.borrows_weights, "terms")},
    makes={"thinned": "thinned"},
    shares="thinning",
)
def thin_roster(
    settings: ThinSettings,
    roster: Path,
    rated: list[Path],
    terms: list[Path],
    out: Path = Path(),
) -> None:
    """Write thinned/, a roster with fewer variants.

    `terms` are those of the scores that may be borrowed, whose variants all stay.
    """
    prepared, notes = Cohort(roster), Notes()
    known = pd.concat(map(pd.read_parquet, rated)).sort_index()
    variants = prepared.variants()
    needed = variants_of_terms(terms, len(variants))
    for name, reason in FILTERS.items():  # the survey counts those that stay
        why = f"left out: {reason.format(**vars(settings))}"
        notes.count("cohort", "variants", why, known[name][~needed].sum())
    kept = known["usable"].to_numpy(copy=True)
    if not kept.any():
        raise InputError("No variant passes --maf, --max_missing and --min_info. Loosen them.")
    if (passed := int(kept.sum())) > settings.max_variants:
        kept &= ~known["redundant"].to_numpy()
        share = SHARE_OF_LIMIT * settings.max_variants / kept.sum()
        why = f"left out: r2 over {REDUNDANT_R2} with a better variant nearby"
        notes.count("cohort", "variants", why, (known["redundant"] & ~needed).sum())
        best = spread_variants(variants["chrom"][kept], known["merit"].to_numpy()[kept], share)
        lost = ~best & ~needed[kept]
        notes.count("cohort", "variants", "left out: not the best of its stretch", lost.sum())
        kept[kept] = best
        notes.facts["thinned"] = True
        notes.warn(
            f"{passed:,} variants passed the filters, which is over --max_variants. The run used "
            f"{kept.sum():,} well-imputed ones that are not redundant, chosen from the genotypes "
            f"alone{', and those of --weights' * bool(terms)}. To choose for yourself, give a "
            "list to --extract."
        )

    kept |= needed
    before = np.r_[0, kept.cumsum()].tolist()
    files = [
        replace(layout, start=before[layout.start], stop=before[layout.stop])
        for layout in prepared.layout.files
    ]
    prepared.amended(
        out / "thinned",
        {"files": files},
        variants=variants[kept].reset_index(names="before_thinning"),
    )
    notes.save(out / "thin.notes.json")
