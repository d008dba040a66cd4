"""`full` beside a plain Gibbs sampler, in cohorts whose LD is not local."""

import numpy as np
import pandas as pd
import pytest

import crosspgs
import plain_gibbs
from crosspgs.methods.full import blocks, regression, schedule
from crosspgs.simulation.cohort import Design, simulate_cohort, write_cohort
from genotype_files import blurred, lists_of_bed, read_all, write_pgen
from in_process import cross_predict, files_of
from methods_experiments import by_method, mice, on_own_folds
from preparing import write_genotypes, write_table
from truth import genetic_r2, read_table

ONLY_FULL = {"methods": "full", "negative_control": False}


@pytest.fixture
def as_if_large(monkeypatch):
    """A small cohort gets the few passes of a large one, and blocks of several stretches."""
    monkeypatch.setattr(schedule, "PEOPLE_X_PASSES", 0)
    monkeypatch.setattr(blocks, "MOST_BLOCKS", 6)


@pytest.mark.parametrize("like", ["aou", "finngen"])
def test_four_passes_reach_the_sampler_in_a_cohort_like_a_biobank(tmp_path, as_if_large, like):
    prefix = tmp_path / "c"
    crosspgs.write_biobank(
        crosspgs.Biobank(like=like, people=6000, variants=7200, chromosomes=2), prefix
    )
    traits = ["height", "immune"]
    run = on_own_folds(
        tmp_path, prefix, traits=",".join(traits), pcs="PC1,PC2", maf=0.01, **ONLY_FULL
    )

    trains = read_table(prefix, "folds")["fold"].to_numpy() != 1
    calls = plain_gibbs.read_calls(f"{prefix}.bed")
    covariates = read_table(prefix, "covar").assign(intercept=1).to_numpy()[trains]
    scores = {}
    for trait in traits:
        values = read_table(prefix, "pheno")[trait].to_numpy()[trains]
        effects = plain_gibbs.posterior_mean(calls.compress(trains, axis=1), values, covariates)
        ours = run.scores.set_index("IID").loc[~trains, [f"{trait}.cohort.full"]]
        scores[trait] = ours.set_axis(["full"], axis=1)
        scores[trait]["sampler"] = plain_gibbs.predict(calls[:, ~trains], effects)
    r2 = genetic_r2(prefix, scores).xs("all", level="group")
    assert (r2["full"] > 0.98 * r2["sampler"]).all(), r2
    truth = pd.read_csv(f"{prefix}.h2.tsv", sep="\t", index_col="trait")["h2"][traits]
    assert run.table("heritability.tsv")["h2"].tolist() == pytest.approx(truth.tolist(), abs=0.06)


def test_mice_need_no_special_case(public_data, tmp_path):
    bed = public_data / "genotypes/mouse_hs1940/mouse_hs1940.bed"
    run = mice(tmp_path, bed, methods="bayes,full", negative_control=False)
    assert run.metrics.loc["CD8", "r2"] > 0.525
    learnt = run.table("heritability.tsv").iloc[0]
    assert learnt["h2_low"] < 0.609 < learnt["h2_high"]  # as GEMMA's authors report it


@pytest.fixture(scope="module")
def strong(tmp_path_factory):
    """A highly heritable trait, in as many people as there are variants."""
    prefix = tmp_path_factory.mktemp("strong") / "c"
    shape = {"people": 5000, "variants": 5000, "chromosomes": 8, "spacing": 20_000, "folds": 2}
    write_cohort(Design(**shape, h2=0.8, causal=300, traits=3, pcs=0), prefix)
    return prefix


def r2_of(prefix, **options):
    return by_method(on_own_folds(prefix.parent, prefix, **ONLY_FULL | options)).mean()


def test_the_genotypes_beat_their_summary_and_need_the_onsager_term(strong, monkeypatch):
    monkeypatch.setattr(schedule, "PEOPLE_X_PASSES", 0)
    r2 = r2_of(strong, methods="bayes,full")
    assert r2["full"] > 1.1 * r2["bayes"]
    monkeypatch.setattr(regression, "MOST_ONSAGER", 0)
    assert r2_of(strong)["full"] < 0.98 * r2["full"]


def test_ld_that_the_band_lacks_cannot_make_it_diverge(tmp_path):
    """Each variant has eight exact copies, which the .bim puts on other chromosomes."""
    cohort, calls = simulate_cohort(Design(people=1500, variants=60, causal=10, pcs=0, missing=0))
    people = [f"{iid} {iid}" for iid in cohort.people["IID"]]
    variants = [f"{v // 60 + 1} v{v} {v % 60 + 1}000 A G" for v in range(480)]
    bed = write_genotypes(tmp_path / "c.bed", people, variants, np.tile(calls, (8, 1)))
    pheno = write_table(tmp_path / "p.tsv", IID=cohort.people["IID"], Q1=cohort.phenotypes["Q1"])
    run = cross_predict(tmp_path, [bed], pheno=pheno, pcs="none", relatives="ignore", **ONLY_FULL)
    assert run.scores["Q1"].corr(cohort.genetic["Q1"]) > 0.97


def test_a_disease_is_weighted_by_each_groups_risk(tmp_path):
    """One group has thirty times the odds of the other, and the variants differ in frequency."""
    shape = {"people": 12_000, "variants": 600, "causal": 40, "pcs": 2, "folds": 3}
    cohort = write_cohort(Design(**shape, minority=0.3, fst=0.3), tmp_path / "c")
    genetic, minority = cohort.genetic["Q1"], cohort.people["minority"].to_numpy()
    genetic = (genetic - genetic.groupby(minority).transform("mean")) / genetic.std()
    log_odds = -4.5 + 3.4 * minority + genetic
    ill = np.random.default_rng(1).logistic(size=len(genetic)) < log_odds
    pheno = write_table(tmp_path / "ill.tsv", IID=cohort.people["IID"], ill=ill.astype(int))
    r = {}
    for model in ("logistic", "linear"):
        options = {
            "pheno": pheno,
            "pcs": "PC1,PC2",
            "regression": model.replace("logistic", "auto"),
        }
        scores = on_own_folds(tmp_path, tmp_path / "c", **options, **ONLY_FULL).scores
        r[model] = scores["ill.cohort.full"][~minority].corr(genetic[~minority])
    assert r["logistic"] > r["linear"] + 0.1, r


def test_dosages_in_some_files_give_the_scores_of_their_calls(tmp_path):
    design = Design(people=700, variants=900, chromosomes=3, pcs=0, split_by_chromosome=True)
    write_cohort(design, tmp_path / "c")
    beds = files_of(tmp_path / "c")["beds"]
    dosages = blurred(np.random.default_rng(1), read_all(tmp_path, beds[1])[1], noise=0.02)
    pgen = write_pgen(tmp_path / "d.pgen", *lists_of_bed(beds[1]), dosages)
    calls, mixed = (
        on_own_folds(tmp_path, tmp_path / "c", beds=files, **ONLY_FULL).scores["Q1"]
        for files in (beds, [beds[0], pgen, beds[2]])
    )
    assert calls.corr(mixed) > 0.99


@pytest.mark.parametrize("men", ["0/1", "0/2"])
def test_x_does_not_predict_a_trait_that_only_sex_affects(tmp_path, men):
    rng = np.random.default_rng(1)
    male = rng.random(1500) < 0.5
    calls = rng.binomial(2, rng.uniform(0.2, 0.5, (600, 1)), (600, 1500))
    calls[400:, male] = rng.binomial(1, 0.5, (200, male.sum())) * int(men[-1])
    people = [f"p{number} p{number} {2 - is_male}" for number, is_male in enumerate(male)]
    variants = [f"{('1', '2', 'X')[v // 200]} v{v} {v + 100}00000 A G" for v in range(600)]
    bed = write_genotypes(tmp_path / "c.bed", people, variants, calls)
    ids = [person.split()[0] for person in people]
    pheno = write_table(tmp_path / "p.tsv", IID=ids, tall=2 * male + rng.standard_normal(1500))
    run = cross_predict(tmp_path, [bed], pheno=pheno, pcs="none", relatives="ignore")
    assert by_method(run, "r").abs().max(axis=None) < 0.1
