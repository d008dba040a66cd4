"""Correlates the traits' scores, from weights fitted on the two halves of the cohort."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtri_exp
from scipy.stats import t as student

from crosspgs import store
from crosspgs.cohort.cohort import Cohort
from crosspgs.graph import Size, Step, folder_of
from crosspgs.ld.reference import Ld
from crosspgs.methods.candidates import Dense, load_candidates
from crosspgs.notes import Notes
from crosspgs.stats.p_values import p_text
from crosspgs.tables.write import write_tsv
from crosspgs.validation.correlation import (
    FEWEST_BLOCKS,
    freedom,
    genome_blocks,
    score_correlations,
)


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
    traits, reference, notes = Cohort(cohort).layout.traits, store.load(ld, Ld), Notes()
    band = reference.band
    effects = np.empty((2, len(traits), len(band.variants)), np.float32)
    for half in (0, 1):
        for name, own in load_candidates(fitted, half + 1).items():
            if name.trait in traits and isinstance(own, Dense):
                effects[half, traits.index(name.trait)] = (
                    own.weights[0, band.variants] * reference.sd
                )
    blocks = genome_blocks(band)
    r, se = score_correlations(effects, band, blocks)
    if len(blocks) < FEWEST_BLOCKS:
        se[:] = np.nan
        notes.warn(
            f"--correlate: the variants make only {len(blocks)} stretches of genome that are "
            f"longer than their LD. A standard error needs {FEWEST_BLOCKS}, so se and p are NA."
        )
    for trait in np.array(traits)[~effects.any(axis=2).all(axis=0)]:
        notes.warn(f"--correlate: {trait} has no score in one half of the cohort, so its r is NA.")
    a, b = np.triu_indices(len(traits), 1)
    z = ndtri_exp(student.logsf(np.abs(r / se)[a, b], freedom(blocks)))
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
