"""Finds the cohort's variant for each term of a score. A term is a row of its scoring file."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from crosspgs.genotypes.builds import Liftover
from crosspgs.genotypes.matching import LEAST_EVIDENCE, Matches, Reason, VariantIndex
from crosspgs.weights.proxies import choose_proxies
from crosspgs.weights.scoring_file import VALUES, ScoringFile

MOST_FLIPPED_SHARE = 0.001  # of the other variants, for A/T and C/G ones to be taken as written
TYPICAL_FREQUENCY = 0.3  # of a common variant, for a file that gives no frequencies
TERM_KEYS = ["id", "chrom", "pos", "effect_allele", "other_allele"]


@dataclass(frozen=True)
class Placed:
    """The terms of one score, each with its variant in the cohort or the reason for none."""

    # The file's terms with `variant` (-1 if unused), `sign` (-1 if the effect allele is a2),
    # `proxy`, its `r2`, `fate`, and `share`: its part in the variance of the score.
    terms: pd.DataFrame
    matches: Matches  # before any proxy
    build: str  # whose positions fitted best
    keep_ambiguous: bool
    lifting: dict[str, int] = field(default_factory=dict)  # counts, if a chain was used


def place_terms(
    file: ScoringFile,
    index: VariantIndex,
    proxies: pd.DataFrame | None,
    ambiguous: str,
    build: str | None = None,
    chain: Liftover | None = None,
) -> Placed:
    """Match the terms of a scoring `file` to the cohort's variants, which `index` holds.

    Parameters
    ----------
    proxies
        From `read_proxies`, for the terms that do not match.
    ambiguous
        What becomes of A/T and C/G variants: `keep`, `drop` or `auto`.
    build
        The genotypes' genome build. If the file has no positions on it, each of its builds is
        tried, and the one that matches most is taken.
    chain
        To the genotypes' build. It is used if more terms then match by position.
    """
    by_build = file.on_builds(build)
    attempts = [_match(terms, name, index, ambiguous) for name, terms in by_build.items()]
    placed = max(attempts, key=lambda one: (one.matches.matched.sum(), not one.matches.other_build))
    if chain:
        for name, terms in by_build.items():
            terms, counts = chain.lift(terms)
            lifted = _match(terms, f"{name}, lifted", index, ambiguous)
            if lifted.matches.by_position > placed.matches.by_position:
                placed = replace(lifted, lifting=counts)
    if proxies is not None:
        _use_proxies(placed, index, proxies)
    return placed


def _match(terms: pd.DataFrame, build: str, index: VariantIndex, ambiguous: str) -> Placed:
    terms = _merge_models(terms.copy())
    rows = terms[TERM_KEYS + VALUES]
    keep = ambiguous == "keep"
    matches = index.match(rows, keep)
    if ambiguous == "auto" and same_strand(matches, terms.other_allele.isna().to_numpy()):
        keep = True
        if matches.unmatched[Reason.AMBIGUOUS].any():
            matches = index.match(rows, keep)
    fates = ["used", *(f"left out: {reason.value}" for reason in matches.unmatched)]
    fate_numbers = np.select(list(matches.unmatched.values()), range(1, len(fates)))
    fate = pd.array(fates, dtype="str").take(fate_numbers)
    terms = terms.assign(variant=matches.variant, sign=matches.sign, fate=fate)
    variance = np.where(matches.unmatched[Reason.REPEATED], 0, _variances(terms))
    share = variance / (variance.sum() or 1)
    terms = terms.assign(proxy=pd.Series(dtype="str"), r2=np.nan, share=share)
    return Placed(terms, matches, build, keep)


def _variances(terms: pd.DataFrame) -> np.ndarray:
    """Each term's variance under Hardy-Weinberg, at the file's frequency or else a typical one.

    The cohort's frequencies would not do: it has none for the variants that it lacks.
    """
    stated = terms.frequency.where(terms.frequency.between(0, 1))
    typical = np.minimum(stated, 1 - stated).median() if stated.notna().any() else TYPICAL_FREQUENCY
    chances = _genotype_chances(stated.fillna(typical).to_numpy())
    values = terms[VALUES].to_numpy()
    means = (chances * values).sum(axis=1, keepdims=True)
    return (chances * (values - means) ** 2).sum(axis=1)


def _genotype_chances(p: np.ndarray) -> np.ndarray:
    """Variants x 3: the chances of 0, 1 and 2 copies of an allele of frequency `p`."""
    return np.column_stack([(1 - p) ** 2, 2 * p * (1 - p), p**2])


def is_ambiguous(allele: pd.Series, other_allele: pd.Series) -> np.ndarray:
    """Mask the A/T and C/G variants, which read the same on both strands. Case matters."""
    return (allele + other_allele).isin(["AT", "TA", "CG", "GC"]).to_numpy()


def same_strand(matches: Matches, no_other_allele: np.ndarray) -> bool:
    """Whether the `matches` show that a score and the genotypes are written on the same strand.

    `no_other_allele` masks the rows that name only their effect allele.
    """
    # An effect allele that stands alone and fits neither allele may well be a complement.
    flipped = matches.flipped | (matches.unmatched[Reason.ALLELES] & no_other_allele)
    evidence = matches.matched.sum()
    return evidence >= LEAST_EVIDENCE and flipped.sum() <= MOST_FLIPPED_SHARE * evidence


def _merge_models(terms: pd.DataFrame) -> pd.DataFrame:
    """Add up an allele's terms of different models, which would else look like a conflict."""
    if terms.model.nunique() == 1:
        return terms
    same_allele = terms.duplicated(TERM_KEYS, keep=False)
    same_model = terms.duplicated([*TERM_KEYS, "model"], keep=False)
    merged = same_allele & ~same_model
    by_allele = terms[merged].groupby(TERM_KEYS, dropna=False)
    terms.loc[merged, VALUES] = by_allele[VALUES].transform("sum")
    later_rows = terms.index[merged][terms[merged].duplicated(TERM_KEYS)]
    return terms.drop(later_rows).reset_index(drop=True)


def _use_proxies(placed: Placed, index: VariantIndex, proxies: pd.DataFrame) -> None:
    """Give the unmatched terms their proxies, in place."""
    terms = placed.terms
    unmatched = placed.matches.unmatched
    lacking = (terms.variant < 0) & ~unmatched[Reason.REPEATED] & ~unmatched[Reason.CONFLICT]
    # An exact repeat counts once, and rows that give one allele different weights not at all.
    wanted = terms[lacking].drop_duplicates(TERM_KEYS + VALUES)
    wanted = wanted.drop_duplicates(TERM_KEYS, keep=False)
    if placed.matches.flipped.any() and not placed.keep_ambiguous:
        # With the score's strand in doubt, the table's A could be the score's T.
        wanted = wanted[
            ~is_ambiguous(wanted.effect_allele.str.upper(), wanted.other_allele.str.upper())
        ]
    chosen = choose_proxies(wanted, proxies, index, placed.keep_ambiguous)
    terms.loc[chosen.index, "fate"] = chosen.fate
    used = chosen[chosen.variant >= 0]
    for column in ("variant", "sign", "proxy", "r2"):
        terms.loc[used.index, column] = used[column].astype(terms[column].dtype)


def expected_values(terms: pd.DataFrame) -> np.ndarray:
    """What each term adds on average at the file's frequency; NaN where the file gives none."""
    frequency = terms.frequency.where(terms.frequency.between(0, 1)).to_numpy()
    return (_genotype_chances(frequency) * terms[VALUES].to_numpy()).sum(axis=1)


def terms_by_a1(terms: pd.DataFrame, exported: bool) -> pd.DataFrame:
    """Return the used terms, with their `variant` and their `VALUES` by the copies of its a1.

    Each also has its `expected` value, its `signature`, and its `share` of the variance, of which a
    proxy has r2. `trained` is a1's frequency in an `exported` file.
    """
    used = terms[terms.variant >= 0]
    values = used[VALUES].to_numpy()
    values = np.where(used.sign.to_numpy()[:, None] > 0, values, values[:, ::-1])
    frequency = used.frequency.where(used.proxy.isna() & exported)
    return pd.DataFrame(values, columns=VALUES).assign(
        variant=used.variant.to_numpy(),
        trained=np.where(used.sign > 0, frequency, 1 - frequency),
        share=(used.share * used.r2.fillna(1)).to_numpy(),
        expected=expected_values(used),
        signature=signatures(used),
    )


def signatures(terms: pd.DataFrame) -> np.ndarray:
    """A number for each term as the file writes it. Their total tells one sum from another."""
    return terms[VALUES].to_numpy().sum(axis=1)
