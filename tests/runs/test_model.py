"""From a run's model/ to new people's scores, percentiles, PCs and predictions."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.stats import norm

import crosspgs
from crosspgs import Design, InputError
from preparing import write_genotypes

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
STORED = Path(__file__).parents[1] / "data" / "model_v1"
DESIGN = Design(
    people=3000,
    variants=4000,
    chromosomes=4,
    spacing=50_000,
    causal=1000,
    minority=0.3,
    admixed=0.3,
    fst=0.2,
    pcs=0,
)
QUICK = {"methods": "bayes", "negative_control": False, "relatives": "ignore", "save_gwas": False}
COMPLEMENT = dict(zip("ACGT", "TGCA", strict=True))


class People:
    """A simulated cohort, with a second trait that is skewed and depends on age and sex."""

    def __init__(self, design):
        cohort, self.dosages = crosspgs.simulate_cohort(design)
        self.ids, self.variants = cohort.people[["FID", "IID"]], cohort.variants
        self.sex, rng = cohort.covariates["sex"].to_numpy(), np.random.default_rng(design.seed)
        admixed = cohort.people["admixture"].between(0, 1, "neither")
        self.group = cohort.people["population"].mask(admixed, 0)
        self.covar = self.ids.assign(age=rng.uniform(40, 70, design.people), sex=self.sex)
        q1, noise = cohort.phenotypes["Q1"], rng.normal(size=design.people) * self.sex**2 / 2
        level = np.exp((q1 + noise + self.covar["age"] / 5 + 2 * self.sex) / 4)
        self.pheno = self.ids.assign(Q1=q1, level=level)

    def write(self, bed, people=slice(None), variants=None, dosages=None):
        """`variants` may be some of its own, in any order and spelling."""
        variants = self.variants if variants is None else variants
        dosages = (self.dosages if dosages is None else dosages)[variants.index][:, people]
        fam = self.ids["FID"] + " " + self.ids["IID"] + " " + self.sex.astype(int).astype(str)
        bim = variants[["chrom", "id", "pos", "a1", "a2"]].astype(str).agg(" ".join, axis=1)
        return write_genotypes(bed, fam.to_numpy()[people], bim, dosages)


def train(people, folder, **options):
    inputs = {"genotypes": people.write(folder / "old.bed"), "pheno": people.pheno}
    results = crosspgs.cross_predict(**inputs | QUICK | options, progress=False)
    # Saving the results would draw the report, which takes longer than the run.
    for path in results._run.paths("result"):
        if path.name == "model":
            shutil.copytree(path, folder / "model", dirs_exist_ok=True)
    return results


def score(model, genotypes, **options):
    return crosspgs.score(model=model, genotypes=genotypes, progress=False, **options)


@pytest.fixture(scope="module")
def old():
    return People(DESIGN)


@pytest.fixture(scope="module")
def new():
    return People(replace(DESIGN, seed=2))


@pytest.fixture(scope="module")
def model(old, tmp_path_factory):
    train(old, folder := tmp_path_factory.mktemp("model"), covar=old.covar)
    return crosspgs.load_model(folder / "model")


@pytest.fixture(scope="module")
def bed(new, tmp_path_factory):
    return new.write(tmp_path_factory.mktemp("new") / "new.bed")


@pytest.fixture(scope="module")
def batch(model, new, bed):
    return score(model, bed, covar=new.covar)


def assert_standard(scores, groups, name="Q1"):
    """Within 3.5 standard errors, of which the model has as large a one as the new people."""
    for _, group in scores.groupby(groups):
        error = 3.5 * np.sqrt(2 / len(group))
        assert group[name].mean() == pytest.approx(0, abs=error)
        assert group[name].std() == pytest.approx(1, abs=error / np.sqrt(2))
        assert (group[f"{name}.percentile"] > 95).mean() == pytest.approx(0.05, abs=error * 0.22)


def test_new_people_of_every_ancestry_have_standard_scores(batch, new):
    assert_standard(batch.scores, new.group)
    assert_standard(batch.scores, new.group, "level")
    assert batch.scores["Q1"].std() == pytest.approx(1, abs=0.05)
    assert batch.scores["Q1"].corr(new.pheno["Q1"]) > 0.3
    assert (batch.scores["outside_reference"] == "yes").mean() < 0.005


def test_with_given_pcs_the_model_has_loadings_of_its_own(old, new, bed, tmp_path):
    centred = np.where(old.dosages < 0, 0, old.dosages - old.dosages.clip(0).mean(axis=1)[:, None])
    pc = centred.T @ centred[:, old.group == 2].mean(axis=1)
    train(old, tmp_path, covar=old.ids.assign(PC1=pc), traits="Q1", ld_people=1000)
    assert_standard(score(tmp_path / "model", bed).scores, new.group)


@pytest.mark.parametrize("how", ["at random", "a chromosome", "missing calls"])
def test_scores_stay_standard_without_some_variants(model, new, batch, tmp_path, how):
    variants, dosages = new.variants, new.dosages.copy()
    lost = np.random.default_rng(0).random(len(variants)) < 0.3
    if how == "missing calls":
        dosages[lost] = -1
    else:
        variants = variants[~lost if how == "at random" else variants["chrom"].astype(int) > 1]
    results = score(
        model, new.write(tmp_path / "a.bed", slice(None), variants, dosages), min_match=0.5
    )

    assert_standard(results.scores, new.group)
    assert results.scores["Q1"].std() == pytest.approx(batch.scores["Q1"].std(), abs=0.04)
    assert np.polyfit(batch.pcs["PC1"], results.pcs["PC1"], 1)[0] == pytest.approx(1, abs=0.02)
    with_whole = results.scores["Q1"].corr(batch.scores["Q1"])
    assert results.scores["Q1.fidelity"].mean() == pytest.approx(with_whole, abs=0.03)
    matched = results.found.set_index("score").loc["Q1"]
    assert (
        matched["found"]
        == model.variants["id"][model.terms[0]["variant"]].isin(variants["id"]).sum()
    )


def test_a_person_alone_gets_what_they_get_in_a_batch(model, new, tmp_path):
    dosages = new.dosages.copy()
    dosages[::8, 1777] = dosages[1::6, 5] = -1  # so many that these two get the second pass
    batch = score(model, new.write(tmp_path / "all.bed", dosages=dosages), covar=new.covar)
    for person in (0, 1777):
        alone = score(
            model,
            new.write(tmp_path / "one.bed", [person], dosages=dosages),
            covar=new.covar.iloc[[person]],
        )
        for table in ("scores", "pcs"):
            together = getattr(batch, table).iloc[[person]].reset_index(drop=True)
            assert_frame_equal(
                getattr(alone, table), together, check_dtype=False, rtol=1e-6, atol=1e-6
            )


@pytest.mark.parametrize("change", ["allele order", "strand", "names", "build"])
def test_another_spelling_of_the_variants_changes_nothing(model, new, tmp_path, change):
    variants, dosages, few = new.variants.copy(), new.dosages.copy(), slice(40)
    half = np.arange(len(variants)) % 2 == 0
    if change == "allele order":
        variants.loc[half, ["a1", "a2"]] = variants.loc[half, ["a2", "a1"]].to_numpy()
        dosages[half] = np.where(dosages[half] < 0, -1, 2 - dosages[half])
    elif change == "strand":
        variants.loc[half, ["a1", "a2"]] = variants.loc[half, ["a1", "a2"]].replace(COMPLEMENT)
    elif change == "names":
        variants = variants.assign(id=".", chrom="chr" + variants["chrom"].astype(str))[::-1]
    else:
        variants["pos"] += 1234
    # Where the strand differs, A/T and C/G variants are left out.
    plain = {"ambiguous": "drop" if change == "strand" else "auto", "min_match": 0.5}
    expected = score(model, new.write(tmp_path / "a.bed", few), **plain).scores
    scores = score(
        model, new.write(tmp_path / "b.bed", few, variants, dosages), min_match=0.5
    ).scores
    assert_frame_equal(scores, expected, atol=1e-4)


def test_too_few_variants_stop_the_run(model, new, tmp_path):
    bed = new.write(tmp_path / "a.bed", slice(5), new.variants[::2])
    with pytest.raises(InputError, match=r"variants of Q1. They carry [45]\d\.\d%.*--min_match"):
        score(model, bed)


def test_a_person_with_too_few_calls_is_counted_and_gets_no_score(model, new, tmp_path):
    dosages = new.dosages.copy()
    dosages[::2, 1] = -1
    results = score(model, new.write(tmp_path / "a.bed", slice(3), dosages=dosages))
    assert results.scores["Q1"].isna().tolist() == [False, True, False]
    assert results.counts.query("scope == 'Q1'")["count"].tolist() == [1]
    assert sum("too few calls" in warning for warning in results.warnings) == 1
    with pytest.raises(InputError, match="nobody has enough calls"):
        score(model, new.write(tmp_path / "b.bed", [1], dosages=dosages))


@pytest.mark.parametrize("swapped", [False, True])
def test_a_sex_that_contradicts_the_genotypes_is_warned_of(model, new, tmp_path, swapped):
    covar = new.covar.iloc[[0]]
    if swapped:
        covar = covar.assign(sex=3 - covar["sex"])
    results = score(model, new.write(tmp_path / "a.bed", [0]), covar=covar)
    assert any("another sex" in warning for warning in results.warnings) == swapped


def test_the_training_people_are_refused(model, old, tmp_path):
    with pytest.raises(InputError, match="Their scores overfit"):
        score(model, old.write(tmp_path / "a.bed"))


@pytest.mark.parametrize("with_age", [True, False])
def test_prediction_intervals_cover_in_each_ancestry_and_sex(model, new, bed, batch, with_age):
    scores = batch.scores if with_age else score(model, bed).scores
    for trait in ("Q1", "level"):
        covered = new.pheno[trait].between(scores[f"{trait}.low"], scores[f"{trait}.high"])
        for _, group in [*covered.groupby(new.group), *covered.groupby(new.sex)]:
            assert group.mean() == pytest.approx(0.95, abs=0.01 + 0.75 / np.sqrt(len(group)))
    assert (new.pheno["Q1"] - scores["Q1.predicted"]).mean() == pytest.approx(0, abs=0.07)
    assert scores["level.low"].min() > 0
    assert (scores["level.predicted"].corr(new.covar["age"]) > 0.5) == with_age


@pytest.mark.parametrize("transform", ["log", "rank"])
def test_predictions_are_in_the_units_of_the_untransformed_trait(
    old, new, bed, tmp_path, transform
):
    train(old, tmp_path, covar=old.covar, traits="level", transform=transform, pc_count=2)
    scores, truth = score(tmp_path / "model", bed, covar=new.covar).scores, new.pheno["level"]
    assert (truth < scores["level.predicted"]).mean() == pytest.approx(0.5, abs=0.04)
    assert (truth < scores["level.low"]).mean() == pytest.approx(0.025, abs=0.015)
    assert (truth > scores["level.high"]).mean() == pytest.approx(0.025, abs=0.015)


def test_a_covariate_in_another_unit_stops_the_run(model, new, bed):
    with pytest.raises(InputError, match=r"column age: .* same unit"):
        score(model, bed, covar=new.covar.assign(age=new.covar["age"] * 12))


def reference_for(weights, people, folder, **options):
    inputs = options | {"genotypes": people.write(folder / "reference.bed"), "weights": weights}
    results = crosspgs.score(**inputs, save_model=True, ambiguous="keep", progress=False)
    (model,) = (path for path in results._run.paths("result") if path.name == "model")
    return shutil.copytree(model, folder / "model")


def weights_of(variants, weights, **columns):
    named = variants.rename(columns={"id": "rsID", "a1": "effect_allele", "a2": "other_allele"})
    return named[["rsID", "effect_allele", "other_allele"]].assign(effect_weight=weights, **columns)


def test_a_cohort_becomes_the_reference_for_a_published_score(old, new, bed, tmp_path):
    """The score is built to differ between the ancestries in both mean and variance."""
    one, other = (old.dosages[:, old.group == k].clip(0).mean(axis=1) / 2 for k in (1, 2))
    rarer = np.flatnonzero(other * (1 - other) < 0.6 * one * (1 - one))
    signs = np.random.default_rng(0).normal(size=len(rarer)) + 0.5 * np.sign(other - one)[rarer]
    weights = weights_of(old.variants.iloc[rarer], signs, is_dominant=rarer % 3 == 0)
    raw = crosspgs.score(genotypes=bed, weights=weights, ambiguous="keep", progress=False).scores
    raw = raw["weights"].groupby(new.group)
    assert raw.mean()[2] - raw.mean()[1] > raw.std()[1] > 1.3 * raw.std()[2]

    scores = score(reference_for(weights, old, tmp_path), bed).scores
    assert_standard(scores, new.group, "weights")
    assert scores["weights"][new.group == 1].corr(raw.get_group(1)) > 0.9


def test_percentiles_follow_a_score_that_is_not_normal(tmp_path):
    design = replace(DESIGN, minority=0, admixed=0, variants=400, missing=0)
    old, new = People(design), People(replace(design, seed=2))
    weights = np.random.default_rng(0).normal(size=400)
    weights[np.abs(old.dosages.mean(axis=1) - 0.1).argmin()] = 80
    model = reference_for(weights_of(old.variants, weights), old, tmp_path)
    scores = score(model, new.write(tmp_path / "new.bed")).scores

    reference, raw = weights @ old.dosages, weights @ new.dosages
    assert_allclose(scores["weights"], (raw - reference.mean()) / reference.std(), atol=0.02)
    expected = 100 * np.searchsorted(np.sort(reference), raw) / len(reference)
    assert_allclose(scores["weights.percentile"], expected, atol=1.5)
    assert np.abs(100 * norm.cdf(scores["weights"]) - expected).max() > 10


def test_an_ancestry_that_the_reference_lacks_is_flagged(old, new, bed, tmp_path):
    weights = weights_of(old.variants, np.resize([1.0, -1.0], 4000))
    model = reference_for(weights, old, tmp_path, keep=old.ids[old.group == 1])
    results = score(model, bed)
    flagged = (results.scores["outside_reference"] == "yes").groupby(new.group).mean()
    assert flagged[1] < 0.005
    assert flagged[2] > 0.8
    outside = results.scores["outside_reference"] == "yes"
    assert results.scores["weights.percentile"].isna().equals(outside)
    assert any("outside the ancestries" in warning for warning in results.warnings)


def test_neither_the_model_nor_the_report_shows_a_person(model, old, new, batch, tmp_path):
    assert {path.suffix for path in model.folder.iterdir()} == {".json", ".parquet"}
    assert model.description.ancestry.sizes.min() >= 5
    text = (model.folder / "model.json").read_text()
    assert "s1_" not in text and text.count(",") < len(old.ids) / 2

    page = (batch.save(tmp_path / "many") / "report.html").read_text()
    assert "s2_" not in page and page.count("<img") == 2
    assert f"<td>{batch.scores['Q1'].std():.2f}</td>" in page
    alone = score(model, new.write(tmp_path / "one.bed", [0])).save(tmp_path / "one")
    page = (alone / "report.html").read_text()
    assert "<img" not in page and "<th>Mean</th>" not in page


SMALL = Design(people=400, variants=300, causal=10, pcs=0)


@pytest.mark.parametrize(
    "design, options, saved",
    [
        (replace(SMALL, variants=30), {"pcs": "none"}, True),
        (SMALL, {"pcs": "none", "methods": "ct"}, True),
        (SMALL, {"validation": "stack"}, False),
        (SMALL, {"save_model": False}, False),
        (SMALL, {"ld_people": 100, "max_person_missing": 0.02}, False),
    ],
)
def test_odd_cohorts_still_run(tmp_path, design, options, saved):
    results = train(People(design), tmp_path, traits="Q1", **options)
    assert results.scores["Q1"].std() > 0.5
    assert (tmp_path / "model").exists() == saved
    if saved:
        bed = People(replace(design, seed=2, missing=0)).write(tmp_path / "new.bed")
        assert_standard(score(tmp_path / "model", bed).scores, np.zeros(design.people))


def stored_genotypes(folder):
    variants = pd.read_parquet(STORED / "variants.parquet")
    rows = np.arange(len(variants))[:, None]
    dosages = np.floor(variants[["mean"]].to_numpy() + rows * np.array([0.618, 0.414]) % 1)
    bim = variants[["chrom", "id", "pos", "a1", "a2"]].astype(str).agg(" ".join, axis=1)
    return write_genotypes(folder / "two.bed", ["a a 1", "b b 2"], bim, dosages)


def test_a_model_of_format_1_gives_what_it_always_gave(tmp_path):
    scores = score(STORED, stored_genotypes(tmp_path)).scores.filter(like="Q1")
    assert_allclose(
        scores.drop(columns="Q1.fidelity"),
        [[-0.1801, 34.4185, -0.7878, -2.3054, 0.8381], [0.2277, 51.0725, 0.1449, -1.176, 1.5601]],
        rtol=1e-3,
    )


@pytest.mark.parametrize(
    "damage, message",
    [
        ("newer", "Update crosspgs"),
        ("cut", "score1.parquet is missing, damaged"),
        ("mixed", "pcs.parquet is missing, damaged or from another model"),
        ("empty", "holds no model.json"),
    ],
)
def test_a_model_that_cannot_be_read_is_refused(tmp_path, damage, message):
    folder = shutil.copytree(STORED, tmp_path / "model")
    if damage == "newer":
        (folder / "model.json").write_text(json.dumps({"crosspgs_model_version": 3}))
    elif damage == "cut":
        (folder / "score1.parquet").write_bytes((STORED / "score1.parquet").read_bytes()[:-50])
    elif damage == "mixed":
        pd.read_parquet(STORED / "pcs.parquet")[1:].to_parquet(folder / "pcs.parquet")
    else:
        (folder / "model.json").unlink()
    with pytest.raises(InputError, match=message):
        crosspgs.load_model(folder)


def test_a_model_takes_the_place_of_weights(model, bed):
    with pytest.raises(InputError, match="--model cannot be used with --weights"):
        score(model, bed, weights=bed)
