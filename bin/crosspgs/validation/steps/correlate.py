"""Correlations between traits' scores, free of the part that shared training people cause.

Two traits' GWAS in the same people have correlated errors, and so have their scores, even with no
genetic correlation. So one trait's weights come from one half of the cohort and the other's from
the other half, and then the other way round.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtri_exp
from scipy.stats import t as student

from crosspgs import store
from crosspgs.cohort.cohort import Cohort
from crosspgs.graph import Size, Step, folder_of
from crosspgs.ld.band import Band
from crosspgs.ld.reference import Ld
from crosspgs.methods.candidates import Dense, load_candidates
from crosspgs.notes import Notes
from crosspgs.parallel import shares
from crosspgs.stats.p_values import p_text
from crosspgs.tables.write import write_tsv

FEWEST_GENOME_BLOCKS = 8  # fewer leave the standard error about two degrees of freedom
MOST_GENOME_BLOCKS = 100  # more would hardly improve it


@Step(
    "CORRELATE",
    "Correlates each trait's score from one half of the cohort with the others' from the other.",
    workflow="CROSS_PREDICT",
    planned_by="PLAN_RUN",
    when=lambda run: run.correlate,
    size=lambda plan: Size(plan.fit_gigabytes, 1e10 * plan.band_gigabytes * plan.batch),
    takes={"cohort": "final_cohort", "ld": "ld_band", "fitted": folder_of("fitted_in_halves")},
    publishes=["score_correlations.tsv"],
)
def correlate(cohort: Path, ld: Path, fitted: Path, out: Path = Path()) -> None:
    """Write score_correlations.tsv. `fitted` holds what bayes fitted in each half."""
    traits = Cohort(cohort).layout.traits
    reference = store.load(ld, Ld)
    notes = Notes()
    effects = _standardised_effects(fitted, traits, reference)
    blocks = _jackknife_blocks(reference.band)
    r, se = _score_correlations(effects, reference.band, blocks)
    if len(blocks) < FEWEST_GENOME_BLOCKS:
        se[:] = np.nan
        notes.warn(
            f"--correlate: the variants make only {len(blocks)} stretches of genome that are "
            f"longer than their LD. A standard error needs {FEWEST_GENOME_BLOCKS}, so se and p "
            "are NA."
        )
    in_both_halves = effects.any(axis=2).all(axis=0)
    for trait in np.array(traits)[~in_both_halves]:
        notes.warn(f"--correlate: {trait} has no score in one half of the cohort, so its r is NA.")

    a, b = np.triu_indices(len(traits), 1)
    freedom = (len(blocks) - 1) / 3  # the standard error sums three products for each block
    z = ndtri_exp(student.logsf(np.abs(r / se)[a, b], freedom))
    table = pd.DataFrame(
        {
            "trait_a": np.take(traits, a),
            "trait_b": np.take(traits, b),
            "r": r[a, b].astype(np.float32),
            "se": se[a, b].astype(np.float32),
            "p": p_text(z).to_pandas(),
        }
    )
    write_tsv(table, out / "score_correlations.tsv")
    notes.save(out / "correlate.notes.json")


def _standardised_effects(fitted: Path, traits: list[str], reference: Ld) -> np.ndarray:
    """Return halves x traits x the band's variants: the weights per SD of the dosage."""
    variants = reference.band.variants
    effects = np.empty((2, len(traits), len(variants)), np.float32)
    for half in (0, 1):
        for name, fit in load_candidates(fitted, half + 1).items():
            if name.trait in traits and isinstance(fit, Dense):
                effects[half, traits.index(name.trait)] = fit.weights[0, variants] * reference.sd
    return effects


def _jackknife_blocks(band: Band) -> list[slice]:
    """Cut the variants into equal blocks, as many as leave each longer than LD mostly reaches."""
    variants = len(band.variants)
    reach = len(band.values) / variants / 4
    return shares(variants, int(np.clip(variants / reach, 1, MOST_GENOME_BLOCKS)))


def _score_correlations(
    effects: np.ndarray, band: Band, blocks: list[slice]
) -> tuple[np.ndarray, np.ndarray]:
    """Return r and its jackknife standard error, both traits x traits.

    With the LD matrix R, the scores of effects a and b have the covariance a'Rb. To save memory,
    the second half's `effects` are overwritten with Rb.
    """
    variances = np.empty((*effects.shape[:2], len(blocks)))
    for half, trait in np.ndindex(effects.shape[:2]):
        joint = effects[half, trait]
        marginal = band.times(joint)
        variances[half, trait] = [joint[block] @ marginal[block] for block in blocks]
        if half == 1:
            joint[:] = marginal
    covariances = np.stack([effects[0, :, block] @ effects[1, :, block].T for block in blocks], -1)

    def correlations(covariance: np.ndarray, variance: np.ndarray) -> np.ndarray:
        """The mean of the two ways in which a pair of traits can take the halves."""
        with np.errstate(invalid="ignore", divide="ignore"):
            r = covariance / np.sqrt(variance[0][:, None] * variance[1])
        return (r + r.swapaxes(0, 1)) / 2

    covariance = covariances.sum(axis=-1, keepdims=True, dtype=float)
    variance = variances.sum(axis=-1, keepdims=True)
    without_each_block = correlations(covariance - covariances, variance - variances)
    shifts = without_each_block - without_each_block.mean(axis=-1, keepdims=True)
    # LD crosses the edges of blocks, so neighbours vary together (Newey and West).
    of_neighbours = (shifts[..., 1:] * shifts[..., :-1]).sum(axis=-1).clip(0)
    se = np.sqrt((1 - 1 / len(blocks)) * ((shifts**2).sum(axis=-1) + 2 * of_neighbours))
    return correlations(covariance, variance)[..., 0], se
