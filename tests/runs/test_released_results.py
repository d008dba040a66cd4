"""Today's code gives the results of the first release.

tests/data/released holds what commit cfe2574 gave for the inputs of reference_cohorts.py: the
metrics, and the scores of 100 people by their rows. The `bayes` scores are from a run of that
method alone, and the rest from one of `ct` and `lassosum`. Never write them anew from later code.
The mice have no ensemble there, since theirs held `ridge`, which is gone.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import reference_cohorts
from in_process import cross_predict

RELEASED = Path(__file__).parents[1] / "data/released"


@pytest.fixture(scope="module", params=["demo", "dosages", "mice"])
def compare(request, tmp_path_factory):
    """Runs some methods, and returns today's and the released scores, then likewise the metrics."""
    name, folder = request.param, tmp_path_factory.mktemp(request.param)
    public = [request.getfixturevalue("public_data")] if name == "mice" else []
    inputs = getattr(reference_cohorts, name)(folder, *public)
    scores = pd.read_csv(RELEASED / f"{name}.scores.tsv", sep="\t", index_col="row")
    metrics = pd.read_csv(RELEASED / f"{name}.metrics.tsv", sep="\t", index_col="score")
    # `r2_liability` now comes from a probit regression: see test_binary_metrics_against_r.py.
    metrics = metrics.drop(columns="r2_liability", errors="ignore")

    def run(methods):
        today = cross_predict(folder, **inputs, methods=methods)
        names = [own for own in scores if own.endswith(".bayes") == (methods == "bayes")]
        assert names
        found = today.table("metrics.tsv").set_index("score").loc[names, metrics.columns]
        return today.scores.loc[scores.index, names], scores[names], found, metrics.loc[names]

    return run


def test_ct_and_lassosum_agree_to_rounding_and_their_ensemble_is_as_good(compare):
    scores, released_scores, metrics, released = compare("ct,lassosum")
    # The ensemble is blended by another rule than it was then.
    blends = [name for name in scores if not name.endswith((".ct", ".lassosum"))]
    assert (metrics["r"][blends] > released["r"][blends] - 0.005).all()
    scores, released_scores = (table.drop(columns=blends) for table in (scores, released_scores))
    metrics, released = (table.drop(index=blends) for table in (metrics, released))
    # The LD of `lassosum` is now measured with PCs and missing calls rounded to bytes.
    for method, tolerance in {".ct": 1e-4, ".lassosum": 3e-3}.items():
        names = [name for name in scores if name.endswith(method)]
        np.testing.assert_allclose(scores[names], released_scores[names], atol=tolerance, rtol=0)
    estimates = [name for name in metrics if not name.endswith(("_low", "_high")) and name != "p"]
    pd.testing.assert_frame_equal(metrics[estimates], released[estimates], rtol=1e-3)
    # The intervals of `external` scores have since been narrowed: see test_outcome_tests.py. The
    # others now allow for relatives and unequal variances too: see test_testing_scores.py.
    trained = ~metrics.index.str.contains(".external.", regex=False)
    for low in metrics.filter(like="_low"):
        high = low.replace("_low", "_high")
        ratios = ((metrics[high] - metrics[low]) / (released[high] - released[low]))[trained]
        most = 3 if "CD8.cohort.ct" in metrics.index else 1.1  # the mice are all related
        assert ratios.dropna().between(0.999, most).all()


def test_bayes_agrees_within_its_sampling_noise(compare):
    scores, released_scores, metrics, released = compare("bayes")
    assert scores.corrwith(released_scores).min(skipna=False) > 0.98
    np.testing.assert_allclose(metrics["r"], released["r"], atol=0.01)
