"""Predictions take every covariate that training saw, and judge each value alone."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import crosspgs
from crosspgs import InputError
from crosspgs.model.covariates import Covariate, _rounded_range
from preparing import write_genotypes

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
PEOPLE = 2000
STORED = Path(__file__).parents[1] / "data" / "model_v2"


def cohort(folder, seed):
    """The genotype files give no sex, as with a VCF."""
    rng = np.random.default_rng(seed)
    calls = rng.binomial(2, 0.3, (200, PEOPLE))
    covar = pd.DataFrame({"IID": [f"s{seed}_{number}" for number in range(PEOPLE)]}).assign(
        sex=rng.integers(0, 2, PEOPLE),
        insulin=(np.arange(PEOPLE) % 100 == 0).astype(int),
        smokes=rng.choice(["yes", "no"], PEOPLE),
        crp=rng.lognormal(0.3, 1.05, PEOPLE).round(2),
    )
    expected = 41 + 13 * covar["sex"] + 25 * covar["insulin"] + 6 * (covar["smokes"] == "yes")
    level = expected + (calls[:10] - 0.6).sum(axis=0) + 3 * rng.normal(size=PEOPLE)
    variants = [f"{1 + row // 100} rs{row} {100_000 * (row + 1)} A G" for row in range(200)]
    genotypes = write_genotypes(folder / f"{seed}.bed", "0 " + covar["IID"], variants, calls)
    return genotypes, covar, covar[["IID"]].assign(level=level)


@pytest.fixture(scope="module")
def predict(tmp_path_factory):
    folder = tmp_path_factory.mktemp("covariates")
    genotypes, covar, pheno = cohort(folder, 1)
    results = crosspgs.cross_predict(
        genotypes=genotypes,
        covar=covar,
        pheno=pheno,
        methods="ct",
        relatives="ignore",
        negative_control=False,
        progress=False,
    )
    (saved,) = (path for path in results._run.paths("result") if path.name == "model")
    model = crosspgs.load_model(shutil.copytree(saved, folder / "model"))
    genotypes, covar, pheno = cohort(folder, 2)

    def run(rows=slice(None), **changes):
        table = covar.assign(**changes).iloc[rows]
        options = {"covar": table, "keep": table[["IID"]], "weights_overlap": "none"}
        scores = crosspgs.score(genotypes=genotypes, model=model, progress=False, **options).scores
        return scores["level.predicted"]

    run.covar, run.level = covar, pheno["level"]
    return run


@pytest.mark.parametrize("column", ["insulin", "sex", "smokes"])
def test_a_rare_covariate_a_sex_of_0_and_1_and_a_yes_or_no_all_count(predict, column):
    errors = (predict() - predict.level).groupby(predict.covar[column]).mean()
    assert errors.abs().max() < (3 if column == "insulin" else 0.6)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(rows=st.lists(st.integers(0, PEOPLE - 1), max_size=5, unique=True))
def test_a_prediction_is_the_same_in_any_batch(predict, rows):
    rows = sorted({0, *rows})  # the first uses insulin
    assert_allclose(predict(rows), predict()[rows], rtol=1e-5)


@settings(deadline=None, derandomize=True)
@given(
    st.lists(st.integers(-(10**6), 10**6), min_size=2, unique=True),
    st.sampled_from([1e-6, 0.01, 1, 1000]),
)
def test_every_value_that_training_saw_is_within_the_limits(whole_numbers, unit):
    values = np.array(whole_numbers) * unit
    low, high = Covariate("x", *_rounded_range(values), {}).limits
    assert low <= values.min() < values.max() <= high


def test_a_wild_value_gets_no_prediction_alone_or_in_a_batch(predict):
    crp = predict.covar["crp"].mask(predict.covar.index == 3, 9999)
    assert np.flatnonzero(predict(crp=crp).isna() & predict().notna()).tolist() == [3]
    with pytest.raises(InputError, match=r"column crp: .* same unit"):
        predict([3], crp=crp)


@pytest.mark.parametrize("column", ["sex", "insulin"])
def test_another_coding_is_refused(predict, column):
    with pytest.raises(InputError, match="is not coded as the model's was"):
        predict(**{column: predict.covar[column] + 1})


def test_a_model_of_format_2_gives_what_it_always_gave(tmp_path):
    genotypes, covar, _ = cohort(tmp_path, 2)
    options = {"covar": covar, "keep": covar[["IID"]][:2], "progress": False}
    scores = crosspgs.score(genotypes=genotypes, model=STORED, **options).scores
    assert_allclose(
        scores.filter(like="level"),
        [
            [-0.6648, 25.3102, 1, 71.038, 65.2229, 76.8516],
            [-0.624, 26.6312, 1, 52.5111, 46.7056, 58.3151],
        ],
        rtol=1e-3,
    )


def test_a_model_of_format_1_takes_a_rare_covariate_too(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "model")
    saved = json.loads((folder / "model.json").read_text()) | {"crosspgs_model_version": 1}
    del saved["covariates"]
    (folder / "model.json").write_text(json.dumps(saved))
    insulin = crosspgs.load_model(folder).description.covariates[1]
    assert insulin.name == "insulin" and insulin.limits[0] <= 0 and insulin.limits[1] >= 1
