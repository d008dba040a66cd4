"""The leak test for health records: nobody's own records influence their score, given the folds."""

import numpy as np
import pandas as pd
import pytest

from crosspgs import Design, cross_predict, write_cohort
from crosspgs.simulation.records import COVER_END, ENDPOINTS, health_records

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("trained", ["endpoints", "onset"])
def test_other_records_in_a_half_fold_change_only_other_peoples_scores(tmp_path, trained):
    design = Design(people=1500, variants=300, causal=20, folds=3, pcs=2)
    cohort = write_cohort(design, tmp_path / "c")
    (tmp_path / "e.yaml").write_text(ENDPOINTS)
    options = {"genotypes": tmp_path / "c.bed", "covar": tmp_path / "c.covar.tsv"}
    options |= {"fold_file": tmp_path / "c.folds.tsv", "folds": 3, "relatives": "ignore"}
    options |= {"endpoints": tmp_path / "e.yaml", "methods": "ct,bayes", "progress": False}

    def scores(dates, records):
        if trained == "endpoints":  # these have exclusions, a sex and a second date
            return cross_predict(
                records=records, traits="bowel,diabetes,prostate", **options
            ).scores
        followup = {"followup": dates, "endpoint": "bowel", "cover_end": COVER_END, "washout": 1}
        return cross_predict(records=records, **followup, **options).scores

    first = health_records(cohort, seed=1)
    before = scores(*first)
    is_victim = (before["fold"] == 2) & (before["half"] == 1)
    victims = before["IID"][is_victim]
    mixed = [
        pd.concat([old[~old["IID"].isin(victims)], new[new["IID"].isin(victims)]])
        for old, new in zip(first, health_records(cohort, seed=2), strict=True)
    ]
    change = (before.iloc[:, 4:] - scores(*mixed).iloc[:, 4:]).abs()
    assert np.isfinite(change).all(axis=None)
    assert (change[is_victim] == 0).all(axis=None)
    assert (change[before["fold"] != 2].max() > 0.01).all()
