"""What must hold for every person, batch and file when --weights or --model scores them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import crosspgs
from crosspgs import InputError
from preparing import write_genotypes
from vcf_files import write_vcf

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
quick = settings(
    max_examples=8,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
seeds = st.integers(0, 2**32 - 1)

VARIANTS = 400
FREQUENCY = np.random.default_rng(0).uniform(0.15, 0.6, VARIANTS)
WEIGHT = np.random.default_rng(1).uniform(0.02, 0.06, VARIANTS)
WEIGHTS = pd.DataFrame({"rsID": [f"rs{number}" for number in range(VARIANTS)]}).assign(
    effect_allele="A", other_allele="G", effect_weight=WEIGHT
)
WITH_FREQUENCIES = WEIGHTS.assign(allelefrequency_effect=FREQUENCY)
MEAN = 2 * FREQUENCY @ WEIGHT
SD = np.sqrt(2 * FREQUENCY * (1 - FREQUENCY) @ WEIGHT**2)
RATES = pd.DataFrame({"age_from": [20], "age_to": [99], "incidence": 0.002, "mortality": 0.01})
PUBLISHED = {"m": {"hr_per_sd": 1.6, "score_mean": float(MEAN), "score_sd": float(SD)}}


def draw(people, seed):
    return np.random.default_rng(seed).binomial(2, FREQUENCY[:, None], (VARIANTS, people))


def with_gaps(calls, share, seed):
    return np.where(np.random.default_rng(seed).random(calls.shape) < share, -1, calls)


def ids(people):
    return pd.DataFrame({"IID": [f"p{number}" for number in range(people)]})


def chromosome(number):
    return "X" if number >= 360 else 1 + number // 90


def bed(folder, calls, rows=range(VARIANTS), sex=0):
    variants = [f"{chromosome(row)} rs{row} {100_000 * (row + 1)} A G" for row in rows]
    people = [f"0 {name} {sex}" for name in ids(calls.shape[1])["IID"]]
    return write_genotypes(folder / "g.bed", people, variants, calls[list(rows)])


def vcf_of_variant_sites(folder, calls, reference="./."):
    words = np.array([reference, "0/1", "1/1"])
    records = [
        f"chr1 {row + 1} rs{row} G A . PASS . GT " + " ".join(words[calls[row]])
        for row in np.flatnonzero(calls.any(axis=1))
    ]
    return write_vcf(folder / "g.vcf", ids(calls.shape[1])["IID"], records)


def score(genotypes, **options):
    return crosspgs.score(genotypes=genotypes, progress=False, **options)


def risks(genotypes, people, models=PUBLISHED, **options):
    rates = {"rates": RATES} if isinstance(models, dict) else {}
    return crosspgs.predict_risk(
        genotypes=genotypes,
        people=ids(people).assign(age=50),
        risk_models=models,
        risk_score="weights",
        progress=False,
        **rates | options,
    )


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    results = score(bed(folder, draw(3000, 2)), weights=WEIGHTS, save_model=True)
    return results.save(folder / "results") / "model"


@pytest.fixture(params=["weights", "model"])
def source(request, model):
    return {"weights": WITH_FREQUENCIES} if request.param == "weights" else {"model": model}


@quick
@given(seed=seeds, people=st.integers(2, 60), missing=st.floats(0, 0.15), absent=st.integers(0, 20))
def test_a_person_has_the_same_score_and_risk_alone_as_in_any_batch(
    tmp_path, source, seed, people, missing, absent
):
    calls, rows = with_gaps(draw(people, seed), missing, seed + 1), range(absent, VARIANTS)
    batch = risks(bed(tmp_path, calls, rows), people, **source)
    alone = risks(bed(tmp_path, calls[:, :1], rows), 1, **source)
    for table in ("scores", "predictions"):
        assert_frame_equal(
            getattr(alone, table), getattr(batch, table)[:1], check_dtype=False, atol=1e-5
        )


def test_what_is_missing_or_absent_adds_its_mean_at_the_files_frequency(tmp_path):
    calls = with_gaps(draw(3, 0), 0.1, 1)
    results = score(bed(tmp_path, calls, range(10, VARIANTS)), weights=WITH_FREQUENCIES)
    assert results.counts.set_index("what")["count"]["missing"] == (calls[10:] < 0).sum()
    calls[:10] = -1
    expected = WEIGHT @ np.where(calls < 0, 2 * FREQUENCY[:, None], calls)
    assert_allclose(results.scores["weights"], expected, atol=1e-4)


def test_a_few_people_cannot_fill_in_their_own_missing_calls(tmp_path):
    with pytest.raises(InputError, match=r"calls are missing at \d+ .*allelefrequency_effect"):
        score(bed(tmp_path, with_gaps(draw(1, 0), 0.1, 1)), weights=WEIGHTS)


def test_a_person_with_too_few_calls_has_no_sum_in_a_batch_either(tmp_path):
    calls = draw(30, 0)
    calls[::2, 1] = -1
    scores = score(bed(tmp_path, calls), weights=WEIGHTS).scores["weights"]
    assert np.flatnonzero(scores.isna()).tolist() == [1]


@quick
@given(absent=st.integers(1, 40))
def test_absent_variants_shift_no_risk(tmp_path, source, absent):
    calls = draw(500, 3)
    whole = risks(bed(tmp_path, calls), 500, weights=WEIGHTS).predictions["risk"]
    part = risks(bed(tmp_path, calls, range(absent, VARIANTS)), 500, **source).predictions["risk"]
    assert part.mean() == pytest.approx(whole.mean(), rel=0.03)
    assert part.corr(whole) > 0.9


@pytest.mark.parametrize("how", ["absent", "uncalled"])
def test_a_sum_that_lacks_variants_meets_a_model_only_with_its_mean(tmp_path, how):
    calls = draw(500, 3)
    whole = risks(bed(tmp_path, calls), 500, weights=WEIGHTS).predictions["risk"]
    calls[:3] = -1
    genotypes = bed(tmp_path, calls, range(3 * (how == "absent"), VARIANTS))
    with pytest.raises(InputError, match=r"3 of the variants .* add nothing.*--score_mean"):
        risks(genotypes, 500, weights=WEIGHTS)
    mean = float(2 * FREQUENCY[3:] @ WEIGHT[3:])
    part = risks(genotypes, 500, weights=WEIGHTS, score_mean=mean).predictions["risk"]
    assert part.mean() == pytest.approx(whole.mean(), rel=0.01)


def test_a_saved_model_knows_which_variants_its_sum_had(tmp_path):
    calls, rows = draw(200, 3), range(3, VARIANTS)
    mean = float(2 * FREQUENCY[3:] @ WEIGHT[3:])
    first = risks(bed(tmp_path, calls, rows), 200, weights=WEIGHTS, score_mean=mean)
    saved = first.save(tmp_path / "first") / "risk/models/m.json"
    again = risks(bed(tmp_path, calls[:, :1], rows), 1, saved, weights=WEIGHTS)
    assert again.predictions["risk"][0] == pytest.approx(first.predictions["risk"][0])
    with pytest.raises(InputError, match="other variants or weights"):
        risks(bed(tmp_path, calls[:, :1]), 1, saved, weights=WEIGHTS)


@quick
@given(seed=seeds, people=st.integers(1, 40), min_match=st.sampled_from([0, 0.3, 0.75]))
def test_a_vcf_of_variant_sites_is_refused_alone_or_merged(
    tmp_path, source, seed, people, min_match
):
    genotypes = vcf_of_variant_sites(tmp_path, draw(people, seed))
    with pytest.raises(InputError, match="variant sites only"):
        score(genotypes, min_match=min_match, **source)


def test_a_merge_with_its_reference_calls_is_scored(tmp_path):
    calls = draw(40, 0)
    scores = score(vcf_of_variant_sites(tmp_path, calls, "0/0"), weights=WEIGHTS).scores
    assert_allclose(scores["weights"], WEIGHT @ calls, atol=1e-4)


def test_men_with_0_or_1_copies_on_x_are_refused(tmp_path, source):
    calls = draw(10, 0)
    calls[360:] = np.random.default_rng(0).binomial(1, FREQUENCY[360:, None], (40, 10))
    with pytest.raises(InputError, match="men have 0 or 1 copies"):
        score(bed(tmp_path, calls, sex=1), **source)
    calls[360:] *= 2
    assert score(bed(tmp_path, calls, sex=1), **source).scores["weights"].notna().all()


def test_variants_filled_in_with_one_genotype_are_refused(tmp_path, model):
    calls = draw(200, 0)
    calls[:20] = 0
    with pytest.raises(InputError, match="everybody has the same genotype"):
        score(bed(tmp_path, calls), model=model)
    scores = score(bed(tmp_path, calls, range(20, VARIANTS)), model=model).scores
    assert scores["weights"].mean() == pytest.approx(0, abs=0.25)
    assert scores["weights.fidelity"].max() < 1
