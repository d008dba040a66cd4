"""A person's own outcome has no part in the age at which they would start screening."""

import numpy as np

from crosspgs.risk.screening import screening_table
from risk_examples import Run, example


def test_a_folds_outcomes_move_neither_its_thresholds_nor_its_ages(tmp_path):
    people = example(1500)["followup"].drop(columns="screen_time")
    people = people.assign(fold=people.index % 3 + 1, half=1)
    inside = (people["fold"] == 1).to_numpy()
    status = people["status"].to_numpy().copy()
    status[inside] = np.random.default_rng(1).permutation(status[inside])
    tables = []
    for name, followup in {"before": people, "after": people.assign(status=status)}.items():
        study = Run(tmp_path / name, {"followup": followup}, screening_age=55).study
        tables.append(screening_table(study.people, study.applied, study.plan)[["risk", "age"]])
    before, after = tables
    assert before[inside].equals(after[inside]) and before["age"].notna().mean() > 0.9
    assert (before["risk"] != after["risk"])[~inside].all()
