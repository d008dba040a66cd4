"""Finds the cohort's variant for each term of a score."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from crosspgs.genotypes.builds import Liftover, build_name
from crosspgs.genotypes.matching import LEAST_EVIDENCE, Matches, Reason, VariantIndex
from crosspgs.weights.proxies import choose_proxies
from crosspgs.weights.scoring_file import VALUES, ScoringFile

MOST_FLIPPED_SHARE = 0.001  # of the other variants, for A/T and C/G ones to be taken as written
TYPICAL_FREQUENCY = 0.3
KEYS = ["id", "chrom", "pos", "effect_allele", "other_allele"]


@dataclass(frozen=True)
class Placed:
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
    """`ambiguous` says what becomes of A/T and C/G variants: `keep`, `drop` or `auto`.

    `build` is the genotypes'. The `chain` to it is used if more terms then match by position.
    """
    same = [
        name
        for name in file.sites
        if build and build_name(name.split(", ")[-1]) == build_name(build)
    ]
    written = {
        name: file.terms.join(file.sites[name].reindex(columns=["chrom", "pos"]))
        for name in same or file.sites
    }
    tries = [_match(terms, name, index, ambiguous) for name, terms in written.items()]
    placed = max(tries, key=lambda one: (one.matches.matched.sum(), not one.matches.other_build))
    if chain:
        for name, terms in written.items():
            terms, counts = chain.lift(terms)
            lifted = _match(terms, f"{name}, lifted", index, ambiguous)
            if lifted.matches.by_position > placed.matches.by_position:
                placed = replace(lifted, lifting=counts)
    if proxies is not None:
        _use_proxies(placed, index, proxies)
    return placed


def _match(terms: pd.DataFrame, build: str, index: VariantIndex, ambiguous: str) -> Placed:
    terms = _merged(terms.copy())
    rows = terms[KEYS + VALUES]
    keep = ambiguous == "keep"
    matches = index.match(rows, keep)
    if ambiguous == "auto" and same_strand(matches, terms.other_allele.isna().to_numpy()):
        keep = True
        if matches.unmatched[Reason.AMBIGUOUS].any():
            matches = index.match(rows, keep)
    fate = np.select(list(matches.unmatched.values()), range(1, len(matches.unmatched) + 1))
    fates = pd.array(["used", *(f"left out: {r.value}" for r in matches.unmatched)], dtype="str")
    terms = terms.assign(variant=matches.variant, sign=matches.sign, fate=fates.take(fate))
    variance = np.where(matches.unmatched[Reason.REPEATED], 0, _variances(terms))
    share = variance / (variance.sum() or 1)
    terms = terms.assign(proxy=pd.Series(dtype="str"), r2=np.nan, share=share)
    return Placed(terms, matches, build, keep)


def _variances(terms: pd.DataFrame) -> np.ndarray:
    """Of each term under Hardy-Weinberg, at the file's frequency or else at a typical one.

    The cohort's frequencies would not do: it has none for the variants that it lacks.
    """
    given = terms.frequency.where(terms.frequency.between(0, 1))
    typical = np.minimum(given, 1 - given).median() if given.notna().any() else TYPICAL_FREQUENCY
    p = given.fillna(typical).to_numpy()
    chances = _genotype_chances(p)
    values = terms[VALUES].to_numpy()
    return (chances * (values - (chances * values).sum(axis=1, keepdims=True)) ** 2).sum(axis=1)


def _genotype_chances(p: np.ndarray) -> np.ndarray:
    """Variants x 3: of 0, 1 and 2 copies of an allele of frequency `p`."""
    return np.column_stack([(1 - p) ** 2, 2 * p * (1 - p), p**2])


def same_strand(matches: Matches, no_other_allele: np.ndarray) -> bool:
    # An effect allele that stands alone and fits neither allele may well be a complement.
    flipped = matches.flipped | (matches.unmatched[Reason.ALLELES] & no_other_allele)
    evidence = matches.matched.sum()
    return evidence >= LEAST_EVIDENCE and flipped.sum() <= MOST_FLIPPED_SHARE * evidence


def _merged(terms: pd.DataFrame) -> pd.DataFrame:
    """Add up an allele's terms of different models, which would else look like a conflict."""
    if terms.model.nunique() == 1:
        return terms
    joint = terms.duplicated(KEYS, keep=False) & ~terms.duplicated([*KEYS, "model"], keep=False)
    terms.loc[joint, VALUES] = terms[joint].groupby(KEYS, dropna=False)[VALUES].transform("sum")
    return terms.drop(terms.index[joint][terms[joint].duplicated(KEYS)]).reset_index(drop=True)


def _use_proxies(placed: Placed, index: VariantIndex, proxies: pd.DataFrame) -> None:
    terms, unmatched = placed.terms, placed.matches.unmatched
    lacking = (terms.variant < 0) & ~unmatched[Reason.REPEATED] & ~unmatched[Reason.CONFLICT]
    wanted = terms[lacking].drop_duplicates(KEYS + VALUES).drop_duplicates(KEYS, keep=False)
    if placed.matches.flipped.any() and not placed.keep_ambiguous:
        # With the score's strand in doubt, the table's A could be the score's T.
        alleles = (wanted.effect_allele + wanted.other_allele).str.upper()
        wanted = wanted[~alleles.isin(["AT", "TA", "CG", "GC"])]
    chosen = choose_proxies(wanted, proxies, index, placed.keep_ambiguous)
    terms.loc[chosen.index, "fate"] = chosen.fate
    used = chosen[chosen.variant >= 0]
    for column in ("variant", "sign", "proxy", "r2"):
        terms.loc[used.index, column] = used[column].astype(terms[column].dtype)


def expected_values(terms: pd.DataFrame) -> np.ndarray:
    """What each term adds on average at the file's frequency; NaN where the file gives none."""
    frequency = terms.frequency.where(terms.frequency.between(0, 1)).to_numpy()
    return (_genotype_chances(frequency) * terms[VALUES].to_numpy()).sum(axis=1)


def by_a1(terms: pd.DataFrame, exported: bool) -> pd.DataFrame:
    """The used terms, with their `variant` and their `VALUES` by the copies of its a1.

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
