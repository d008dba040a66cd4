"""Runs with --family_history: what is trained on, what is measured, and what is refused."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import mannwhitneyu

import crosspgs
from crosspgs.errors import InputError
from crosspgs.simulation.cohort import Design, simulate_cohort, write_cohort
from crosspgs.simulation.sumstats import write_gwas
from family_experiments import disease_in_families, monte_carlo_liability, reports_of, table_of
from in_process import cross_predict
from preparing import counts, new_run, notes_of

SHAPE = {"variants": 1000, "causal": 200, "pcs": 0, "missing": 0}
DESIGN = Design(people=6000, **SHAPE)
PREVALENCE = 0.1


def with_h2(cohort):
    genetic = cohort.genetic["Q1"].to_numpy()
    return genetic * np.sqrt(0.5 / genetic.var())


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """One disease under several names, each with other reports, and its true genetic value."""
    prefix = tmp_path_factory.mktemp("family") / "cohort"
    cohort = write_cohort(DESIGN, prefix)
    rng = np.random.default_rng(1)
    genetic = with_h2(cohort)
    ids = cohort.people["IID"]
    status, affected = disease_in_families(genetic, 0.5, PREVALENCE, rng)
    pheno = pd.DataFrame({"IID": ids} | dict.fromkeys(["status", "family", "noise"], 1 * status))
    pheno["oracle"] = monte_carlo_liability(status, affected, 0.5, PREVALENCE, rng, draws=500_000)
    reports = {"family": affected, "noise": rng.permutation(affected)}
    history = pd.concat(table_of(reports_of(rows), ids, name) for name, rows in reports.items())
    options = {"beds": [prefix.with_suffix(".bed")], "pheno": pheno, "family_history": history}
    options |= {"pcs": "none", "transform": "none", "fold_file": f"{prefix}.folds.tsv"}
    no_pairs = pd.DataFrame({"ID1": ids[:1], "ID2": ids[1], "Kinship": 0.0})
    return options | {"relatives": no_pairs}, genetic


@pytest.fixture(scope="module")
def run(inputs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    outside, calls = simulate_cohort(Design(people=6000, seed=2, **SHAPE))
    rng = np.random.default_rng(2)
    ill = disease_in_families(with_h2(outside), 0.5, PREVALENCE, rng)[0]
    write_gwas(folder / "external.tsv", outside.variants, calls, ill)
    sheet = pd.DataFrame({"trait": ["family"], "file": folder / "external.tsv"})
    sheet = sheet.assign(n_cases=ill.sum(), n_controls=(~ill).sum())
    options = {"sumstats": sheet, "methods": "full,bayes", "loco": True, "save_gwas": True}
    return cross_predict(folder, **inputs[0], **options)


def test_the_score_nears_that_of_the_true_liability_and_noise_costs_little(run, inputs):
    r2 = run.scores.iloc[:, 4:].corrwith(pd.Series(inputs[1])) ** 2
    for method in ("full", "bayes"):
        family, oracle, status, noise = (
            r2[f"{trait}.cohort.{method}"] for trait in ("family", "oracle", "status", "noise")
        )
        assert family > 0.95 * oracle and family > 1.05 * status and noise > 0.97 * status, r2
        assert r2[f"family.meta.{method}"] > 1.05 * family
    (warning,) = [message for message in run.notes.warnings if "--family_history" in message]
    assert warning.startswith("noise was trained mostly without --family_history")


def test_accuracy_and_heritability_are_those_of_peoples_own_status(run, inputs):
    options, genetic = inputs
    status = options["pheno"]["family"]
    metrics = run.metrics.loc["family"]
    assert metrics["cases"] == status.sum()
    cases, controls = (run.scores["family"][status == value] for value in (1, 0))
    auc = mannwhitneyu(cases, controls).statistic / len(cases) / len(controls)
    assert metrics["auc"] == pytest.approx(auc, abs=1e-5)
    h2 = run.table("heritability.tsv").query("trait == 'family'").set_index("source")
    assert (h2["scale"] == "liability").all()
    assert h2.loc[["cohort", "meta"], "h2"].to_numpy() == pytest.approx(genetic.var(), abs=0.1)


def test_the_gwas_is_a_linear_regression_of_the_published_liabilities(run):
    liabilities = run.table("liabilities.tsv")["family"]
    trains = (run.scores["fold"] != 1).to_numpy()
    gwas = run.table("family.fold1.glm.linear")
    dosages = simulate_cohort(DESIGN)[1]
    variant = run.cohort.variants().query("id == @gwas.ID[0]").index[0]
    fit = sm.OLS(liabilities[trains].to_numpy(), sm.add_constant(dosages[variant, trains])).fit()
    assert gwas.loc[0, ["BETA", "SE"]].tolist() == pytest.approx([fit.params[1], fit.bse[1]], 1e-3)
    summary = run.table("family_summary.tsv").set_index("trait").loc["family"]
    assert summary["effective_n"] == pytest.approx(4 * 6000 * liabilities.var(), 0.01)
    cases = run.metrics.loc["family", "cases"]
    assert summary["effective_n_without"] == pytest.approx(
        4 / (1 / cases + 1 / (6000 - cases)), 0.02
    )


def test_loco_scores_and_exported_models_are_those_of_the_trained_score(run, tmp_path):
    loco = pd.read_csv(run.folder / "loco/family.tsv.gz", sep="\t")
    whole = loco["chr1"] + loco["chr2"]
    assert np.corrcoef(whole, run.scores["family"])[0, 1] > 0.9999

    new = write_cohort(Design(people=1000, seed=3, **SHAPE), tmp_path / "new")
    files = {"model": run.folder / "model", "weights": run.folder / "weights/family.txt.gz"}
    for option, path in files.items():
        score = crosspgs.score(genotypes=tmp_path / "new.bed", **{option: path}).scores["family"]
        assert score.std() == pytest.approx(1, abs=0.1)
        assert score.corr(new.genetic["Q1"]) ** 2 > 0.6


def test_the_section_shows_the_reports_and_the_gain(run):
    html = run.section("family_history")
    assert all(word in html for word in ("mother", "2 or more", "6,000", "gain"))


def surveyed(inputs, tmp_path, history, **options):
    """The liabilities of `family`, and the counts of its reports."""
    given = inputs[0] | {"traits": "family", "family_history": history} | options
    run = new_run(tmp_path, **given).survey()
    liabilities = pd.read_csv(run.folder / "liabilities.tsv", sep="\t").set_index("IID")["family"]
    return liabilities, counts(notes_of(run), "family history of family")


@pytest.fixture
def history(inputs):
    return inputs[0]["family_history"].query("trait == 'family'").reset_index(drop=True)


def test_order_spelling_and_useless_rows_change_nothing_and_are_counted(inputs, tmp_path, history):
    expected, _ = surveyed(inputs, tmp_path, history)
    untidy = history.assign(
        relative=history["relative"].str.title(),
        status=history["status"].map({0: "No", 1: "yes"}),
        age=-1,
    )
    useless = [
        untidy[:3].assign(IID="stranger"),
        untidy[:2].assign(relative="sister", status=["Do not know", "-3"]),
    ]
    untidy = pd.concat([untidy, *useless]).sample(frac=1, random_state=1)
    found, counted = surveyed(inputs, tmp_path, untidy, missing_codes="-1,-3")
    pd.testing.assert_series_equal(found, expected)
    assert counted == {
        "relatives left out: their person is not in cohort.fam, or was left out": 3,
        "relatives left out: no status": 2,
    }


def test_who_trains(inputs, tmp_path, history):
    """Somebody without a status does, but nobody without a covariate or outside --train_keep."""
    pheno = inputs[0]["pheno"].astype({"family": float})
    ids = pheno["IID"]
    pheno.loc[[0, 1], "family"] = np.nan
    covar = pheno[["IID"]].assign(height=np.random.default_rng(1).normal(size=len(ids)))
    covar.loc[2, "height"] = np.nan
    reports = history[history["IID"] != ids[1]]
    options = {"pheno": pheno, "covar": covar, "train_keep": pheno[["IID"]].drop(3)}
    liabilities, counted = surveyed(inputs, tmp_path, reports, **options)
    assert liabilities.reindex(ids[:5]).notna().tolist() == [True, False, False, False, True]
    assert counted == {"train on their reports alone: no status": 1}


def with_cell(column, value):
    return lambda table: table.assign(**{column: [value, *table[column][1:]]})


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (with_cell("relative", "aunt"), 'line 2, column relative: "aunt" is not a first-degree'),
        (with_cell("status", 2), "line 2, column status.* Write 1 for an affected relative"),
        (with_cell("age", 1950), "line 2, column age.* is not an age in years"),
        (with_cell("age", -1), "list it in --missing_codes"),
        (with_cell("trait", None), "names no disease"),
        (lambda table: pd.concat([table, table[:1]]), '"mother" comes twice for this person'),
        (lambda table: pd.concat([table, table.iloc[[2] * 100]]), "limit of 100 relatives"),
        (lambda table: table.query("status == 1"), "the unaffected ones too"),
        (lambda table: table.assign(status=np.nan), "no relative of this run's people has a"),
        (lambda table: table.assign(trait="famly"), "has famly, and this run builds scores for"),
        (lambda table: table.assign(trait="oracle"), "oracle is a quantitative trait"),
        (lambda table: table.assign(IID="x" + table["IID"]), "none of its 18,000 IDs"),
        (lambda table: table.drop(columns="relative"), 'column "relative"'),
    ],
)
def test_faults_are_refused_before_any_genotype_is_read(inputs, tmp_path, history, spoil, message):
    with pytest.raises(InputError, match=message):
        run = new_run(tmp_path, **inputs[0] | {"family_history": spoil(history)})
        run.only("PREPARE", "PREPARE_TRAITS", "READ_FAMILY_HISTORY")


def test_ignoring_relatives_is_the_first_warning(inputs, tmp_path):
    run = new_run(tmp_path, **inputs[0] | {"relatives": "ignore"})
    run.only("PREPARE", "PREPARE_TRAITS", "READ_FAMILY_HISTORY")
    assert "carries that person's status" in notes_of(run).first[0]


def test_a_run_that_has_no_use_for_the_table_is_refused(inputs, tmp_path):
    with pytest.raises(InputError, match="trains scores or gives risks"):
        new_run(tmp_path, inputs[0]["beds"], family_history=inputs[0]["family_history"])
