"""Which intervals a cross-predicted score widens, and by how much."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logit

from crosspgs.notes import Notes
from crosspgs.risk.results import tabulate
from risk_examples import FULL, Run, example

VARIANCE_FACTOR = 2.25
# Each interval of each table, with the scale on which it is symmetric.
WIDENED = {
    ("slopes", "slope"): np.asarray,
    ("discrimination", "auc"): logit,
    ("discrimination", "c_index"): logit,
    ("discrimination", "auc_within"): logit,
    ("screening_policy", "covered"): logit,
    ("screening_policy", "gain"): np.asarray,
    ("screening_policy", "per_case"): np.log,
    ("discrimination", "scaled_brier"): np.asarray,
    ("auc_differences", "difference"): np.asarray,
    ("classification", "sensitivity"): logit,
    ("classification", "specificity"): logit,
    ("classification", "ppv"): logit,
    ("classification", "npv"): logit,
    ("reclassification", "nri_cases"): np.asarray,
    ("reclassification", "nri_noncases"): np.asarray,
    ("reclassification", "nri"): np.asarray,
    ("relative_risk", "observed"): np.log,
    ("relative_risk_pooled", "observed"): np.log,
    ("score_effects", "hr"): np.log,
}
# These follow the number of cases, which the folds do not share. A model's coefficients are
# widened as it is fitted, and have a test of their own.
UNCHANGED = [
    ("calibration", "eo"),
    ("calibration", "eo_gera"),
    ("slopes", "intercept"),
    ("calibration_curve", "observed"),
    ("deciles", "observed"),
    ("incidence", "observed"),
    ("deciles_pooled", "observed"),
    ("deciles_by_group", "observed"),
    ("discrimination", "brier"),
    ("coefficients", "hr"),
]


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    files = example(2000) | {"risk_models": FULL + "reduced: {terms: [family_history]}"}
    study = Run(tmp_path_factory.mktemp("study"), files).study
    plan = replace(study.plan, cross_predicted=True, variance_factor=VARIANCE_FACTOR)
    return tabulate(study, Notes()), tabulate(replace(study, plan=plan), Notes())


def test_every_interval_is_listed(tables):
    intervals = {
        (name, column.removesuffix("_low"))
        for name, table in tables[0].items()
        for column in table.filter(regex="_low$")
    }
    assert intervals == {*WIDENED, *UNCHANGED}


@pytest.mark.parametrize(("name", "measure"), [*WIDENED, *UNCHANGED])
def test_an_interval_is_widened_where_it_rests_on_the_score(tables, name, measure):
    scale = WIDENED.get((name, measure), np.asarray)
    plain, wide = (
        scale(both[name][f"{measure}_high"]) - scale(both[name][f"{measure}_low"])
        for both in tables
    )
    table = tables[0][name]
    uses_score = table.filter(["model", "against"]).eq("full").any(axis=1) | ("model" not in table)
    expected = np.where(uses_score & ((name, measure) in WIDENED), VARIANCE_FACTOR**0.5, 1)
    assert (plain[uses_score] > 0).any()
    np.testing.assert_allclose(wide, plain * expected)
