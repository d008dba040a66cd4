"""`crosspgs.cross_predict` and `crosspgs.score`, as a notebook calls them."""

import gc
import tempfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from bed_reader import open_bed
from pandas.testing import assert_frame_equal

import crosspgs
from crosspgs import Design, InputError
from crosspgs.simulation.sumstats import summary_statistics

DESIGN = Design(people=600, variants=400, causal=10, pcs=2, binary_traits=1, prevalence=0.3)
QUICK = {"methods": "ct", "folds": 2, "relatives": "ignore", "progress": False}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("api")
    crosspgs.write_cohort(DESIGN, folder / "c")
    crosspgs.write_cohort(replace(DESIGN, split_by_chromosome=True), folder / "parts")
    return folder


@pytest.fixture(scope="module")
def predict(folder):
    files = {"genotypes": "c.bed", "pheno": "c.pheno.tsv", "covar": "c.covar.tsv"}
    given = QUICK | {name: folder / file for name, file in files.items()}
    return lambda **changes: crosspgs.cross_predict(**given | changes)


@pytest.fixture(scope="module")
def plain(predict):
    return predict()


@pytest.fixture(scope="module")
def readers():
    return pytest.importorskip("pysnptools.snpreader")


@pytest.fixture(scope="module")
def weights(folder):
    bed = open_bed(folder / "c.bed")
    columns = {"rsID": bed.sid, "effect_allele": bed.allele_1, "other_allele": bed.allele_2}
    return pd.DataFrame(columns).assign(effect_weight=np.random.default_rng(1).normal(size=400))


def table(folder, name):
    return pd.read_csv(folder / f"c.{name}.tsv", sep="\t")


def score(genotypes, weights):
    return crosspgs.score(genotypes=genotypes, weights=weights, ambiguous="keep", progress=False)


def summed(calls, weights):
    """People x variants, with a variant's mean for a missing call."""
    return np.where(np.isnan(calls), np.nanmean(calls, axis=0), calls) @ weights["effect_weight"]


def test_the_tables_are_attributes(folder, plain):
    assert {"scores", "metrics", "folds", "thresholds", "counts"} <= set(plain.tables)
    assert plain.scores["IID"].tolist() == table(folder, "truth")["IID"].tolist()
    assert plain.scores["Q1"].corr(table(folder, "truth")["Q1"]) > 0.7
    with pytest.raises(AttributeError, match="no table 'heritability'"):
        _ = plain.heritability


def test_a_prefix_a_glob_and_a_list_name_the_same_genotypes(folder, predict, plain):
    for genotypes in (str(folder / "c"), folder / "parts.chr*.bed", sorted(folder.glob("p*.bed"))):
        assert_frame_equal(predict(genotypes=genotypes).scores, plain.scores, atol=1e-5)


@pytest.mark.parametrize(
    "index",
    [{}, {"keys": "IID"}, {"keys": ["FID", "IID"]}, {"keys": "IID", "drop": False}],
    ids=["columns", "index", "two levels", "both"],
)
def test_dataframes_give_what_their_files_do(folder, predict, plain, index):
    tables = {name: table(folder, name)[::-1] for name in ("pheno", "covar")}
    tables = {name: own.set_index(**index) if index else own for name, own in tables.items()}
    assert_frame_equal(predict(**tables).scores, plain.scores, check_exact=True)


def test_a_series_of_booleans_is_a_disease(folder, predict, plain):
    results = predict(pheno=table(folder, "pheno").set_index("IID")["B1"] == 2)
    assert_frame_equal(results.scores[["IID", "B1"]], plain.scores[["IID", "B1"]], atol=1e-5)


def test_a_category_of_numbers_is_not_an_amount(folder, predict):
    covar = table(folder, "covar").assign(centre=np.arange(600) % 3 * 5 + 1)
    named = predict(covar=covar, categorical=["centre"]).scores
    assert_frame_equal(predict(covar=covar.astype({"centre": "category"})).scores, named)
    assert (predict(covar=covar).scores["Q1"] - named["Q1"]).abs().max() > 1e-3


def test_lists_maps_and_numpy_numbers_are_taken(predict):
    results = predict(traits=["B1"], prevalence={"B1": 0.1}, folds=np.int64(3), threads=2)
    as_text = predict(traits="B1", prevalence="B1=0.1", folds=3)
    assert set(results.scores["fold"]) == {1, 2, 3} and "Q1" not in results.scores
    assert_frame_equal(results.metrics, as_text.metrics)


def test_weights_are_summed_from_a_file_or_dataframes(folder, weights, tmp_path):
    expected = summed(open_bed(folder / "c.bed").read(), weights)
    weights.to_csv(tmp_path / "mine.txt", sep="\t", index=False)
    doubled = weights.assign(effect_weight=2 * weights["effect_weight"])
    scores = score(folder / "c.bed", [tmp_path / "mine.txt", weights, doubled]).scores
    found = scores[["mine", "weights2", "weights3"]] / [1, 1, 2]
    np.testing.assert_allclose(found, np.tile(expected, (3, 1)).T, atol=1e-3)


def test_readers_give_what_their_file_does(folder, predict, plain, readers):
    bed = readers.Bed(str(folder / "c.bed"), count_A1=True)
    for genotypes in (bed, bed[:, :], bed.read(), [bed[:, :200], bed[:, 200:]]):
        assert_frame_equal(predict(genotypes=genotypes).scores, plain.scores, atol=1e-5)


@pytest.mark.parametrize("count_a1", [True, False])
def test_a_subset_of_a_bed_keeps_its_alleles(folder, weights, readers, count_a1):
    bed = readers.Bed(str(folder / "c.bed"), count_A1=count_a1)
    subset = bed[::-1, 50:][np.arange(600) % 3 > 0, ::2]
    people, own = np.arange(600)[::-1][np.arange(600) % 3 > 0], weights[50::2]
    scores = score(subset, own).scores
    assert scores["IID"].tolist() == bed.iid[people, 1].tolist()
    expected = summed(open_bed(folder / "c.bed").read()[people, 50::2], own)
    np.testing.assert_allclose(scores["weights"], expected, atol=1e-3)


def test_a_subset_of_a_bed_takes_sumstats(folder, predict, readers, tmp_path, monkeypatch):
    study, dosages = crosspgs.simulate_cohort(replace(DESIGN, people=2000, seed=2))
    gwas = summary_statistics(study.variants, dosages, study.phenotypes["Q1"].to_numpy())
    monkeypatch.chdir(tmp_path)
    gwas.to_csv("gwas.tsv", sep="\t", index=False)
    sheet = pd.DataFrame({"trait": ["Q1"], "file": "gwas.tsv", "overlap": "none"})
    subset = readers.Bed(str(folder / "c.bed"), count_A1=False)[:500, :]
    scores = predict(genotypes=subset, sumstats=sheet, traits="Q1").scores
    assert scores["Q1.external.ct"].corr(table(folder, "truth")["Q1"]) > 0.7


def test_a_beds_own_ids_replace_those_of_its_files(folder, weights, readers):
    ids = np.array([["f", f"new{number}"] for number in range(600)])
    bed = readers.Bed(str(folder / "c.bed"), count_A1=True, iid=ids)
    assert score(bed, weights).scores["IID"].tolist() == ids[:, 1].tolist()


def test_readers_that_cannot_serve_are_refused(folder, predict, weights, readers):
    held = readers.Bed(str(folder / "c.bed"), count_A1=True).read()
    with pytest.raises(InputError, match=r"weights cannot be matched .* no alleles"):
        score(held[:100, :], weights)
    with pytest.raises(InputError, match=r"sumstats cannot be matched .* no alleles"):
        predict(genotypes=[held], sumstats=pd.DataFrame({"trait": ["Q1"], "file": "gwas.tsv"}))
    with pytest.raises(InputError, match="position"):
        predict(genotypes=readers.SnpData(held.iid, held.sid, held.val))
    with pytest.raises(InputError, match="other than 0, 1, 2"):
        predict(genotypes=held.standardize())


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        ({"fold": 3}, TypeError, "Did you mean 'folds'"),
        ({"pheno": None}, TypeError, "required keyword: 'pheno'"),
        ({"pheno": np.zeros(600)}, TypeError, "a path or a DataFrame"),
        ({"genotypes": pd.DataFrame({"v1": [0]})}, TypeError, "a path or a pysnptools reader"),
        ({"outdir": "results"}, TypeError, r"\.save"),
        ({"max_cpus": 2}, TypeError, "threads"),
        ({"folds": "five"}, InputError, '--folds must be a whole number .* not "five"'),
        ({"seed": True}, InputError, "--seed needs a value"),
        ({"maf": np.nan}, InputError, '--maf must be a number .* not "nan"'),
        ({"transform": "sqrt"}, InputError, '--transform must be .* not "sqrt"'),
        ({"methods": ["ct", "ridge"]}, InputError, "ridge"),
        ({"threads": 0}, InputError, "threads cannot be 0"),
        ({"proxies": "proxies.tsv"}, InputError, "--proxies needs --weights"),
        ({"pheno": "absent.tsv"}, InputError, "--pheno: there is no file .*absent.tsv"),
        ({"weights": []}, InputError, "weights: the list is empty"),
        ({"keep": [pd.DataFrame({"IID": ["a"]})] * 2}, InputError, "keep takes one table"),
        ({"pheno": pd.DataFrame([[1, 2]], columns=["y", "y"])}, InputError, "two columns .* y"),
        ({"pheno": pd.DataFrame({"y": [0.5, 1.5]}, ["s1_1", "s1_2"])}, InputError, "IID"),
    ],
)
def test_bad_keywords_are_refused(predict, given, error, message):
    with pytest.raises(error, match=message):
        predict(**given)


def test_progress_names_the_steps_once_and_only_if_wanted(folder, weights, capsys):
    for wanted in (True, False, True):
        crosspgs.score(genotypes=folder / "c.bed", weights=weights, progress=wanted)
        assert capsys.readouterr().err.count("Match weights") == wanted


def test_the_runs_warnings_are_raised_at_the_call(predict):
    with pytest.warns(UserWarning, match="overfit") as raised:
        results = predict(validation="stack")
    assert [str(own.message) for own in raised if own.filename == __file__] == results.warnings


def test_save_writes_the_pipelines_files_and_overwrites_none(folder, plain, tmp_path):
    saved = plain.save(tmp_path / "out")
    assert_frame_equal(pd.read_csv(saved / "scores.tsv", sep="\t"), plain.scores)
    for name in ("counts.tsv", "gwas/Q1.fold1.glm.linear", "clumps/B1.cohort.fold2.txt"):
        assert (saved / name).stat().st_size
    assert "Q1" in (saved / "report.html").read_text() and list(saved.glob("plots/*"))
    with pytest.raises(InputError, match="in use"):
        plain.save(saved)

    crosspgs.write_cohort(replace(DESIGN, seed=2), tmp_path / "c")
    scored = score(tmp_path / "c.bed", saved / "weights/Q1.txt.gz")
    assert scored.scores["Q1"].corr(table(tmp_path, "truth")["Q1"]) > 0.7
    assert {"scores.tsv", "report.html"} <= {
        own.name for own in scored.save(tmp_path / "new").iterdir()
    }


def test_work_files_go_with_the_result_or_the_error(folder, weights, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    results = score(folder / "c.bed", weights)
    with pytest.raises(InputError):
        score(folder / "c.bed", weights.assign(rsID="x" + weights["rsID"]))
    assert len(list(tmp_path.iterdir())) == 1
    del results
    gc.collect()
    assert not list(tmp_path.iterdir())
