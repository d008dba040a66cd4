"""Asks whether structure that the covariates miss could explain a score's accuracy.

Chromosomes are inherited independently. So in a cohort without structure, the part of a score from
the odd chromosomes is uncorrelated with the part from the even ones. If the parts correlate at c,
a share 2c / (1 + c) of the score's variance is common to the whole genome, and confounding can give
the score an r2 of up to that share.

Assortative mating also makes the parts correlate. But it gives a share of only about r2 times the
correlation between spouses. So a share above r2 is both more than mating on the trait could give,
and enough to explain all of the accuracy.

A weak score has too small a share to measure. It is in doubt if the genotypes alone show structure
that no PC holds, and the correlation cannot rule that out as the cause.
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crosspgs.cohort.cohort import Cohort
from crosspgs.genotypes.blocks import Sample, load_samples
from crosspgs.kernels.layout import PANEL
from crosspgs.notes import Notes
from crosspgs.parallel import chunks
from crosspgs.population.repetition import odd_chromosomes
from crosspgs.report.render import render
from crosspgs.report.sections import ready, save_section
from crosspgs.scoring.dense import DenseScorer
from crosspgs.scoring.sparse import score_groups, step_terms
from crosspgs.stats.adjust import orthonormal_basis, residuals
from crosspgs.stats.inference import ALARMING_Z, Z_95, accuracy
from crosspgs.stats.tuning import Tuning
from crosspgs.tables.header import listing
from crosspgs.tables.write import write_tsv
from crosspgs.validation.validated import Validated

MOST_FROM_STRUCTURE = 0.25  # fine structure is taken to explain at most this much of a trait

# The verdicts of confounding.tsv.
CONFOUNDED = "may be confounding"
CORRELATED = "correlated, but too little to explain the accuracy"
UNCLEAR = "unclear"
NO_SIGN = "no sign"
NO_ACCURACY = "no accuracy to explain"


def check_confounding(
    cohort: Cohort,
    samples: Sequence[Path],
    folds_of: Callable[[str], list[Validated]],
    scores: Mapping[str, np.ndarray],
    notes: Notes,
    out: Path,
) -> None:
    """Write confounding.tsv and the report's section, and warn of the traits in doubt.

    `samples` hold the LD sample's genotypes, so the cohort's are not read again. `folds_of(trait)`
    has its models, and `scores[trait]` everybody's recommended score.
    """
    chrom = cohort.variants(["chrom"])["chrom"]
    autosomes = chrom[(chrom != "X") & cohort.statistics["usable"]]
    odd = odd_chromosomes(autosomes)
    if odd.all():
        save_section(out, "confounding", ready, render("confounding.html", rows=None))
        return
    odd_variants = autosomes.index[odd].to_numpy()
    even_variants = autosomes.index[~odd].to_numpy()
    sources = load_samples(samples)
    groups = _half_folds(cohort)
    pc_search = cohort.part("pc_search", dict)
    fine_structure = pc_search.get("fine_structure", False)

    rows = []
    for batch in chunks(len(cohort.layout.traits), PANEL):
        traits = cohort.layout.traits[batch]
        models = [
            [fold.models[trait].fixed.weights for fold in folds_of(trait)] for trait in traits
        ]
        odd_parts, freedom = _partial_scores(cohort, sources, groups, models, odd_variants)
        even_parts, _ = _partial_scores(cohort, sources, groups, models, even_variants)
        for trait, odd_part, even_part in zip(traits, odd_parts, even_parts, strict=True):
            r, se = correlate_parts(odd_part, even_part, freedom)
            r2, predicted = _accuracy(cohort, trait, scores[trait])
            verdict = judge(r, se, r2, predicted, fine_structure)
            rows.append((trait, len(odd_part), r, se, r2, verdict))
    table = pd.DataFrame(rows, columns=["trait", "n", "odd_even_r", "se", "r2", "verdict"])
    table.insert(4, "shared", genome_wide_share(table["odd_even_r"].to_numpy()))
    write_tsv(table.round(4), out / "confounding.tsv")
    save_section(out, "confounding", ready, _section(table, fine_structure))
    _warn(table[table["verdict"] == CONFOUNDED], advice_on_pcs(pc_search), notes)


@np.errstate(invalid="ignore", divide="ignore")
def correlate_parts(one: np.ndarray, other: np.ndarray, freedom: int) -> tuple[float, float]:
    """The correlation of two rows of residuals, and its standard error; NaN if one is constant.

    The error allows for people, such as those of one ancestry, whose scores vary more.
    """
    products = one * other / np.sqrt((one @ one) * (other @ other))
    return products.sum(), np.sqrt(products.var() * len(products) ** 2 / freedom)


def genome_wide_share(odd_even_r: np.ndarray | float) -> np.ndarray:
    """The share of a score's variance that is common to the odd and the even chromosomes."""
    positive = np.maximum(odd_even_r, 0)
    return 2 * positive / (1 + positive)


def judge(odd_even_r: float, se: float, r2: float, predicted: bool, fine_structure: bool) -> str:
    """The verdict on a score of accuracy `r2`, by which its trait was or was not `predicted`.

    `fine_structure` says that the genotypes show structure beyond the PCs.
    """
    if not predicted:
        return NO_ACCURACY
    least = genome_wide_share(odd_even_r - ALARMING_Z * se)
    most = genome_wide_share(odd_even_r + Z_95 * se)
    if least > r2 or (fine_structure and MOST_FROM_STRUCTURE * most > r2):
        return CONFOUNDED
    if least > 0:
        return CORRELATED if most < r2 else UNCLEAR
    return NO_SIGN


def _half_folds(cohort: Cohort) -> dict[tuple[int, int], np.ndarray]:
    """The places in the LD sample of each fold and half's people."""
    people = cohort.ld_people
    places = np.flatnonzero(cohort.people["passed"].to_numpy()[people])
    keys = [cohort.split.fold[people[places]], cohort.split.half[people[places]]]
    return {key: group.to_numpy() for key, group in pd.Series(places).groupby(keys)}


def _partial_scores(
    cohort: Cohort,
    sources: Sequence[Sample],
    groups: Mapping[tuple[int, int], np.ndarray],
    models: Sequence[Sequence[np.ndarray]],
    variants: np.ndarray,
) -> tuple[np.ndarray, int]:
    """Traits x people: what `variants` add to their scores, less the covariates; and the df left.

    `models[trait][fold]` is halves x all variants. Each half-fold is adjusted by itself, since its
    model has slopes of its own on ancestry.
    """
    mean = cohort.statistics["mean"].to_numpy()
    keys = list(groups)
    places = list(groups.values())

    def weights(group: int, chosen: np.ndarray) -> np.ndarray:
        fold, half = keys[group]
        return np.array([folds[fold][half, chosen] for folds in models])

    scorer = DenseScorer(places, weights, [len(models)] * len(places), variants, mean)
    score_groups(sources, places, [step_terms([], mean)] * len(places), rider=scorer)
    parts = []
    freedom = 0
    for group, members in enumerate(places):
        basis = orthonormal_basis(cohort.covariates[cohort.ld_people[members]])
        parts.append(residuals(scorer.scores(group).astype(float), basis))
        freedom += len(basis) - basis.shape[1]
    return np.hstack(parts), freedom


def _accuracy(cohort: Cohort, trait: str, score: np.ndarray) -> tuple[float, bool]:
    """The score's r2, and whether its r is significantly above 0.

    Spouses are alike in a disease's liability, so that is the scale of its r2.
    """
    values = cohort.phenotypes([trait])[:, 0]
    group = Tuning.on(np.ones(len(values), bool), values, cohort.covariates)
    measured = accuracy(score[None, group.people].astype(float), group.trait, group.basis)
    r2 = np.nan
    if np.isfinite(measured.r[0]):
        r2 = min(cohort.kind(trait).explained(score[group.people].astype(float), group, None), 1)
    return r2, measured.low[0] > 0


def advice_on_pcs(pc_search: Mapping[str, Any]) -> str:
    """Return a sentence on how to get more PCs, or "" if the run found all that there are.

    `pc_search` says how the PCs were fitted, and is empty if none were sought.
    """
    sought = pc_search.get("sought", 0)
    if not sought:
        return (
            "The run computed no PCs, so ancestry is the first suspect: leave out any --pcs none "
            "or --pc_count 0, or give more PCs in --covar. "
        )
    if len(pc_search["variance"]) == sought:  # each PC that was kept has a variance
        return (
            f"The run kept every PC that it sought ({sought}), so ancestry may need more: raise "
            "--pc_count, or give more PCs in --covar. "
        )
    return ""


def _warn(doubted: pd.DataFrame, pc_advice: str, notes: Notes) -> None:
    if doubted.empty:
        return
    worst = doubted.sort_values("odd_even_r").iloc[-1]
    evidence = (
        f"After the covariates, the scores of the odd and the even chromosomes for "
        f"{worst['trait']} correlate at {worst['odd_even_r']:z.3f} (SE {worst['se']:.3f})"
    )
    verdict_of_r_alone = judge(
        worst["odd_even_r"], worst["se"], worst["r2"], predicted=True, fine_structure=False
    )
    accuracy_in_words = f"its r² of {worst['r2']:.3f}"
    if verdict_of_r_alone == CONFOUNDED:
        evidence += (
            f". That is enough to explain {accuracy_in_words}, and more than assortative mating "
            "for it could give."
        )
    else:
        evidence = (
            "Both halves of the genome show structure that the PCs do not hold. "
            f"{evidence}, which cannot rule that out as the cause of {accuracy_in_words}."
        )
    notes.warn(
        f"The accuracy for {listing(list(doubted['trait']))} may be confounding. {evidence} "
        f"Any estimate of h² is in doubt too. {pc_advice}Villages, families or batches can be the "
        "cause. Add what marks them to --covar, or keep each in one half-fold with --fold_file. "
        "See confounding.tsv.",
        first=True,
    )


def _section(table: pd.DataFrame, fine_structure: bool) -> str:
    def interval(r: float, se: float) -> str:
        return "NA" if np.isnan(se) else f"{r:z.3f} ({r - Z_95 * se:z.3f} to {r + Z_95 * se:z.3f})"

    rows = pd.DataFrame(
        {
            "trait": table["trait"],
            "odd with even (95% interval)": list(map(interval, table["odd_even_r"], table["se"])),
            "shared variance": table["shared"].map("{:.3f}".format, na_action="ignore"),
            "r²": table["r2"].map("{:.3f}".format, na_action="ignore"),
            "verdict": table["verdict"],
        }
    )
    return render("confounding.html", rows=rows, people=table["n"].max(), fine=fine_structure)
