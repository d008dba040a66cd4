"""Whole runs with several GWAS for a trait, and with several ancestries."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bed_reader import open_bed

from continents import World, drifted_pools, write_sheet
from crosspgs.errors import InputError
from crosspgs.external.files import load_external
from in_process import cross_predict, section
from preparing import new_run, notes_of, write_table

COHORT = {"EUR": 2000, "AFR": 1000}
QUICK = {"folds": 2, "save_model": False, "negative_control": False, "pc_count": 3}


@pytest.fixture(scope="module")
def world():
    return World(drifted_pools(), typed=50, correlation=0.7)


@pytest.fixture(scope="module")
def cohort(world, tmp_path_factory):
    options, people = world.write_cohort(tmp_path_factory.mktemp("continents"), **COHORT)
    return options | QUICK, people


@pytest.fixture(scope="module")
def studies(world):
    sizes = {"big": ("EUR", 3000), "small": ("EUR", 2000), "african": ("AFR", 1000)}
    return {name: world.gwas(*own) for name, own in (sizes | {"asian": ("EAS", 1000)}).items()}


@pytest.fixture(scope="module")
def labelled(cohort, studies, tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    sheet = write_sheet(folder, studies, ancestry=["eur", "", "AFR", ""], overlap="none")
    return cross_predict(folder, **cohort[0], sumstats=sheet, ancestry="ancestry")


def accuracy(run, options):
    """Scores x ancestries: r2 with the genetic value."""
    truth, scores = pd.read_csv(options["pheno"], sep="\t"), run.scores.iloc[:, 4:]
    return pd.DataFrame(
        {name: scores[truth.ancestry == name].corrwith(truth.genetic) ** 2 for name in COHORT}
    )


def redo(labelled, cohort, tmp_path, studies, check=False, borrow="traits", **columns):
    """Run the external steps alone, on the finished cohort work."""
    folder = Path(tempfile.mkdtemp(dir=tmp_path))
    sheet = write_sheet(folder, studies, **columns)
    options = cohort[0] | {"sumstats": sheet, "borrow": borrow}
    steps = ["PLAN_RUN", "MATCH_SUMSTATS", "ALIGN_SUMSTATS", *["CHECK_SUMSTATS"] * check]
    run = new_run(folder, **options).again(labelled.steps, *steps)
    return load_external(run.folder / "external_gwas", 0), " ".join(notes_of(run).warnings)


def test_each_ancestrys_studies_make_one_source(labelled):
    checks = labelled.table("external_checks.tsv").set_index("study")
    assert checks["source"].to_dict() == {
        "big": "external",
        "small": "external",
        "african": "external_AFR",
        "asian": "external_asian",
    }
    assert checks["cohort_people"].tolist() == [2000, 2000, 1000, 3000]
    external = load_external(labelled.folder / "external_gwas", 0)
    assert external.sources["external"].gwas.size == pytest.approx(5000, rel=0.01)
    assert "external_AFR" in section(labelled.folder, "external")
    h2 = labelled.table("heritability.tsv").set_index("source")["h2"]
    assert np.isnan(h2["external_asian"])  # the cohort has nobody with its LD
    assert h2[["external", "external_AFR"]].between(0.4, 0.6).all() and "meta_AFR" not in h2, h2


def test_the_joint_fit_serves_each_ancestry_best(labelled, cohort):
    r2 = accuracy(labelled, cohort[0])
    others = r2[
        r2.index.str.fullmatch(r"Q\.(cohort|meta|external.*)\.(?!ensemble|by_ancestry).*")
    ].max()
    assert r2.loc["Q.meta_AFR.full", "AFR"] > 1.1 * others["AFR"], r2
    assert r2.loc["Q.meta_EUR.full", "EUR"] > others["EUR"], r2
    assert r2.loc["Q.external_AFR.bayes", "AFR"] > r2.loc["Q.external.bayes", "AFR"]


def test_a_mixed_cohort_gains_with_no_gwas_and_no_labels(cohort, tmp_path):
    run = cross_predict(tmp_path, **cohort[0], methods="full", without=["evaluate"])
    found = run.table("ancestries.tsv")["ancestry"]
    assert found.tolist() == ["group1"] * 2000 + ["group2"] * 1000
    r2 = accuracy(run, cohort[0])
    assert r2.loc["Q.cohort_group2.full", "AFR"] > 1.05 * r2.loc["Q.cohort.full", "AFR"], r2


def test_no_joint_fit_displaces_a_gwas_of_mixed_ancestry(cohort, studies, tmp_path):
    columns = ["beta", "effect_allele_frequency"]
    mixed = studies["big"].assign(**(2 * studies["big"][columns] + studies["african"][columns]) / 3)
    options = {"methods": "full", "sumstats": write_sheet(tmp_path, {"mixed": mixed})}
    run = cross_predict(tmp_path, **cohort[0] | options, without=["evaluate", "check_sumstats"])
    assert len(run.table("ancestries.tsv")["ancestry"].unique()) == 2
    assert [name for name in run.scores if name.endswith(".full")] == [
        "Q.cohort.full",
        "Q.meta.full",
    ]


def test_labels_serve_without_pcs(cohort, studies, tmp_path):
    sheet = write_sheet(tmp_path, {name: studies[name] for name in ("big", "african")})
    options = {"ancestry": "ancestry", "pcs": "none", "methods": "ct", "sumstats": sheet}
    run = cross_predict(tmp_path, **cohort[0] | options, without=["evaluate", "check_sumstats"])
    assert "Q.external_AFR.ct" in run.scores and run.scores["Q"].equals(
        run.scores["Q.meta.ensemble"]
    )


def test_standard_errors_tell_the_ancestry_where_frequencies_are_missing(
    labelled, cohort, studies, tmp_path
):
    bare = {name: studies[name].drop(columns="effect_allele_frequency") for name in studies}
    mute = bare["small"].assign(z=lambda rows: rows.pop("beta") / rows.pop("standard_error"))
    given = {"big": bare["big"], "african": bare["african"], "mute": mute}
    external, warnings = redo(labelled, cohort, tmp_path, given)
    assert [study.ancestry for study in external.studies] == [0, 1, None]
    assert "mute.tsv: it has no allele frequencies" in warnings


def test_a_wrong_label_stops_the_run_and_a_misspelt_one_is_inferred(
    labelled, cohort, studies, tmp_path
):
    given = {"african": studies["african"]}
    with pytest.raises(InputError, match=r"as EUR, but .* those of the cohort's AFR people"):
        redo(labelled, cohort, tmp_path, given, ancestry="EUR")
    external, warnings = redo(labelled, cohort, tmp_path, given, ancestry="AFT")
    assert external.sources["external"].ancestry == 1 and "has the ancestry AFT" in warnings


def test_a_lone_study_with_no_label_stays_the_whole_cohorts(labelled, cohort, studies, tmp_path):
    external, _ = redo(labelled, cohort, tmp_path, {"african": studies["african"]})
    assert external.sources["external"].ancestry is None and list(external.by_ancestry) == [1]


def test_a_related_study_is_a_source_apart_and_only_on_request(labelled, cohort, studies, tmp_path):
    given = labelled, cohort, tmp_path, {"big": studies["big"], "bmi": studies["small"]}
    external, _ = redo(*given, related=["no", "yes"])
    sizes = {name: round(own.gwas.size, -2) for name, own in external.sources.items()}
    assert sizes == {"external": 3000, "related_bmi": 2000}
    assert external.by_ancestry[0].size == pytest.approx(3000, rel=0.01)
    external, warnings = redo(*given, related=["no", "yes"], borrow=None)
    assert list(external.sources) == ["external"] and "not read: Q (bmi)" in warnings


def test_a_study_within_another_adds_nothing(labelled, cohort, world, tmp_path):
    first, more = world.people("EUR", 3000), world.people("EUR", 1000)
    given = {"old": world.gwas("EUR", first), "new": world.gwas("EUR", first, more)}
    external, warnings = redo(labelled, cohort, tmp_path, given)
    assert external.sources["external"].gwas.size == pytest.approx(4000, rel=0.1)
    assert "Q (old) and Q (new) seem to share about" in warnings


def test_studies_that_would_cancel_stop_the_run(labelled, cohort, studies, tmp_path):
    given = {"big": studies["big"], "small": studies["small"].assign(beta=lambda rows: -rows.beta)}
    with pytest.raises(InputError, match=r"Q \(big\) and Q \(small\) run against each other"):
        redo(labelled, cohort, tmp_path, given)


@pytest.mark.parametrize(("related", "sign"), [("no", 1), ("yes", -1)])
def test_any_study_that_holds_the_minority_stops_the_run(
    labelled, cohort, studies, world, tmp_path, related, sign
):
    leaky = world.gwas("AFR", cohort[1]["AFR"], 500)
    given = {"big": studies["big"], "leaky": leaky.assign(beta=sign * leaky.beta)}
    with pytest.raises(InputError, match=r"overlap for Q \(leaky\): .* of the cohort's AFR people"):
        redo(labelled, cohort, tmp_path, given, check=True, related=["no", related])


def test_no_source_leaks_and_sparse_traits_pass(world, studies, tmp_path):
    """B has no case, and S no value, among the AFR. All traits of a half-fold become noise."""
    options, _ = world.write_cohort(tmp_path, EUR=600, AFR=400)
    pheno, rng = pd.read_csv(options["pheno"], sep="\t"), np.random.default_rng(1)
    european = pheno["ancestry"] == "EUR"
    pheno = pheno.assign(B=1 + (european & (pheno["Q"] > 0.5)), S=pheno["Q"].where(european))
    related = ["no", "no", "no", "yes"]
    options |= QUICK | {"traits": "Q,B,S", "ancestry": "ancestry", "borrow": "traits"}
    options["sumstats"] = write_sheet(tmp_path, studies, related=related, overlap="none")

    def run(table, **more):
        given = options | {"pheno": write_table(tmp_path / "traits.tsv", **table)} | more
        return cross_predict(tmp_path, **given, without=["evaluate", "check_sumstats"])

    before = (first := run(pheno)).scores
    victims = (before["fold"] == 2) & (before["half"] == 1)
    size = victims.sum()
    noise = rng.normal(3, 2, size), rng.integers(1, 3, size), rng.normal(size=size)
    for trait, values in zip("QBS", noise, strict=True):
        pheno[trait] = pheno[trait].astype(float)
        pheno.loc[victims, trait] = np.where(rng.random(size) < 0.15, np.nan, values)
    after = run(pheno, fold_file=first.folder / "folds.tsv", threads=2).scores

    new = ["Q.meta_AFR.full", "Q.meta_EUR.full", "B.cohort_AFR.full", "S.cohort_AFR.full"]
    assert {*new, "Q.external_AFR.ct", "Q.related_asian.bayes"} <= set(before) == set(after)
    change = (before.iloc[:, 4:] - after.iloc[:, 4:]).abs()
    assert (change[victims] == 0).all(axis=None), change[victims].max()
    assert (change.loc[before["fold"] == 1, new].max() > 0.01).all()
    assert before["S.cohort_AFR.full"].corr(before["S.cohort_EUR.full"]) > 0.9


def test_real_continents_are_found_and_small_ones_fitted_as_well_as_together(public_data, tmp_path):
    """Twenty PCs weigh on a few hundred people, and some of the Africans are admixed."""
    folder, rng = public_data / "genotypes/1000g_five_ancestries", np.random.default_rng(1)
    people = pd.read_csv(folder / "kg.pop.tsv", sep="\t")
    causal = np.nan_to_num(open_bed(folder / "kg.bed").read(np.s_[:, ::400]))
    genetic = pd.Series(causal @ rng.standard_normal(causal.shape[1]))
    genetic -= genetic.groupby(people["pop"]).transform("mean")
    trait = genetic / genetic.std() + rng.standard_normal(len(people))
    pheno = write_table(tmp_path / "pheno.tsv", **people[["FID", "IID"]], Q=trait)
    options = QUICK | {"pheno": pheno, "methods": "full", "pc_count": 20, "relatives": "ignore"}
    run = cross_predict(tmp_path, [folder / "kg.bed"], **options, without=["evaluate"])

    found = run.table("ancestries.tsv")["ancestry"]
    shares = pd.crosstab(people["pop"], found, normalize="index").drop("AMR")
    assert shares.max(axis=1).min() > 0.98 and shares.idxmax(axis=1).is_unique
    joint = sum(run.scores[f"Q.cohort_{name}.full"] * (found == name) for name in found.unique())
    assert joint.corr(genetic) > 0.95 * run.scores["Q.cohort.full"].corr(genetic) > 0.5
