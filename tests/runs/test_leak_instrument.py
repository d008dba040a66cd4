"""The leak test for --instrument_p: a fold's exposures never reach its own instrument."""

import numpy as np
import pandas as pd

from crosspgs.simulation.cohort import Design, simulate_cohort, write_cohort
from crosspgs.simulation.sumstats import write_gwas
from in_process import cross_predict, files_of
from preparing import write_table

SHAPE = {"variants": 600, "traits": 2, "binary_traits": 1, "prevalence": 0.3, "causal": 30}
COLUMNS = ["Q1.instrument", "Q2.instrument", "B1.instrument"]


def test_noise_in_a_fold_changes_only_other_folds_instruments(tmp_path):
    cohort = write_cohort(
        Design(people=1500, folds=3, minority=0.2, pcs=2, **SHAPE), tmp_path / "c"
    )
    outside, calls = simulate_cohort(Design(people=2000, seed=2, **SHAPE))
    write_gwas(tmp_path / "Q2.tsv", outside.variants, calls, outside.phenotypes["Q2"].to_numpy())
    sheet = write_table(tmp_path / "sheet.tsv", trait=["Q2"], file="Q2.tsv", overlap="none")
    options = {"methods": "ct", "instrument_p": 0.01, "sumstats": sheet}
    options |= files_of(tmp_path / "c") | {"fold_file": tmp_path / "c.folds.tsv"}

    victims = (cohort.people["fold"] == 2).to_numpy()
    noisy = cohort.phenotypes.copy()
    noisy[victims] = np.random.default_rng(1).permutation(noisy[victims]) * [3, -1, 1]
    noisy.loc[victims & (noisy.index % 7 == 0)] = np.nan
    runs = [
        cross_predict(tmp_path, **options | {"pheno": table.assign(IID=cohort.people["IID"])})
        for table in (cohort.phenotypes, noisy)
    ]
    before, after = (run.table("scores.tsv")[COLUMNS] for run in runs)
    pd.testing.assert_frame_equal(before[victims], after[victims], check_exact=True)
    assert (before[victims].std() > 0.1).all()
    assert ((before - after)[~victims].abs().max() > 0.01).all()
    sources = runs[0].table("instrument_variants.tsv").groupby("trait")["source"].agg(set)
    assert sources.to_dict() == {"Q1": {"cohort"}, "Q2": {"meta"}, "B1": {"cohort"}}
