"""The leak test with --family_history, where a sibling's row can hold a person's own status."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from crosspgs.family import half_folds
from crosspgs.simulation.cohort import Design, write_cohort
from crosspgs.simulation.family import relatives_liabilities
from family_experiments import by_age, reports_of, table_of
from in_process import cross_predict, files_of
from preparing import counts, new_run

DESIGN = Design(
    people=1500,
    variants=400,
    causal=30,
    traits=0,
    binary_traits=1,
    prevalence=0.3,
    pcs=2,
    folds=3,
    sibling_pairs=150,
)
WITHHELD = "their reports are not used: a close relative is in another half-fold"


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("leak_family") / "cohort"
    return prefix, write_cohort(DESIGN, prefix)


def world(cohort, victims, seed):
    """Everybody's status, age and relatives. Only the `victims`' depend on the `seed`.

    Whoever has a sibling in the cohort reports that sibling's status and age.
    """
    rng = np.random.default_rng(1)
    genetic = cohort.genetic["B1"].to_numpy()
    own = genetic + rng.normal(0, np.sqrt(0.5), len(genetic))
    liability = np.column_stack([own, relatives_liabilities(genetic, 0.5, rng)])
    last_age = rng.uniform(55, 90, liability.shape)
    rng = np.random.default_rng(seed)
    # The victims have another incidence, other ages and a far higher heritability.
    liability[victims] = rng.normal(0.5, 1, (victims.sum(), 1))
    last_age[victims] = rng.uniform(55, 90, (victims.sum(), 4))
    affected, age = by_age(liability, last_age, lifetime_risk=0.4)
    one, other = np.vstack([cohort.siblings, cohort.siblings[:, ::-1]]).T
    affected[one, 3], age[one, 3] = affected[other, 0], age[other, 0]

    reports = reports_of(affected[:, 1:], age[:, 1:])
    forgotten = victims[reports["person"]] & (rng.random(len(reports)) < 0.2)
    status = np.where(victims & (rng.random(len(victims)) < 0.1), np.nan, affected[:, 0])
    ids = cohort.people["IID"]
    return {
        "family_history": table_of(reports[~forgotten], ids, "B1"),
        "pheno": pd.DataFrame({"IID": ids, "B1": status}),
        "followup": pd.DataFrame(
            {"IID": ids, "age": 50, "time": age[:, 0] - 49.5, "status": 1 * affected[:, 0]}
        ).assign(sex=cohort.covariates["sex"]),
    }


def changes(simulated, tmp_path, folds, source="pheno", **options):
    """The second run, and each score's largest change in the victims and in other folds."""
    prefix, cohort = simulated
    victims = ((folds["fold"] == 2) & (folds["half"] == 1)).to_numpy()
    pairs = pd.read_csv(f"{prefix}.kin0", sep="\t").assign(Kinship=0.25)
    inputs = files_of(prefix) | {"pheno": None, "relatives": pairs, "fold_file": folds}
    inputs |= {"without": ["assess_risk", "save_model"], "methods": "ct"} | options
    runs = []
    for seed in (2, 3):
        tables = world(cohort, victims, seed)
        given = {name: tables[name] for name in (source, "family_history")}
        runs.append(cross_predict(tmp_path, **inputs | given))
    change = (runs[0].scores.iloc[:, 4:] - runs[1].scores.iloc[:, 4:]).abs()
    return runs[1], change[victims].max(), change[folds["fold"] != 2].max()


def folds_of(cohort, siblings_together):
    folds = cohort.people[["FID", "IID", "fold", "half"]].copy()
    if siblings_together:
        one, other = cohort.siblings.T
        folds.iloc[other, 2:] = folds.iloc[one, 2:].to_numpy()
    return folds


@pytest.mark.parametrize(
    ("source", "options"),
    [("pheno", {"methods": "full,bayes,ct", "prevalence": "0.1"}), ("followup", {})],
)
def test_a_half_folds_statuses_and_reports_change_only_others_scores(
    simulated, tmp_path, source, options
):
    folds = folds_of(simulated[1], siblings_together=True)
    run, own, others = changes(simulated, tmp_path, folds, source, **options)
    summary = run.table("family_summary.tsv").iloc[0]
    assert summary["reporting"] > 1490 and summary["weight"] > 0.8
    assert (own == 0).all() and (others > 0.01).all(), (own, others)


def test_a_sibling_in_another_half_fold_does_not_carry_a_status_back(simulated, tmp_path):
    cohort = simulated[1]
    folds = folds_of(cohort, siblings_together=False)
    run, own, others = changes(simulated, tmp_path, folds)
    assert (own == 0).all() and (others > 0.01).all(), (own, others)
    half_fold = (2 * folds["fold"] + folds["half"]).to_numpy()[cohort.siblings]
    apart = (half_fold[:, 0] != half_fold[:, 1]).sum()
    assert counts(run.notes, "family history of B1")[WITHHELD] == 2 * apart
    assert any("is not used for B1" in warning for warning in run.notes.warnings)


def test_that_test_sees_the_leak_if_such_reports_are_kept(simulated, tmp_path, monkeypatch):
    monkeypatch.setattr(half_folds, "_has_relative_apart", lambda _, size: np.zeros(size, bool))
    _, own, _ = changes(simulated, tmp_path, folds_of(simulated[1], siblings_together=False))
    assert (own > 0.01).all()


def test_relatives_are_sought_even_if_the_folds_are_given(tmp_path):
    """Without a table of kinship, no liability outside the victims' half-fold may change."""
    cohort = write_cohort(replace(DESIGN, variants=6000, spacing=100_000), tmp_path / "cohort")
    folds = folds_of(cohort, siblings_together=False)
    victims = ((folds["fold"] == 2) & (folds["half"] == 1)).to_numpy()
    liabilities = []
    for seed in (2, 3):
        tables = world(cohort, victims, seed)
        inputs = files_of(tmp_path / "cohort") | tables | {"followup": None, "pcs": "none"}
        run = new_run(tmp_path, fold_file=folds, **inputs).survey()
        liabilities.append(pd.read_csv(run.folder / "liabilities.tsv", sep="\t")["B1"])
    changed = liabilities[0] != liabilities[1]
    assert changed[victims].all() and not changed[~victims].any()


def test_a_chance_likeness_costs_no_reports_unless_it_is_that_of_siblings():
    pairs = pd.DataFrame(
        [
            (0, 1, 0.12, "possible", True),
            (2, 3, 0.2, "possible", True),
            (4, 5, 0.12, "genotypes", True),
            (6, 7, 0.06, "genotypes", True),
            (8, 9, 0.25, "genotypes", False),
        ],
        columns=["one", "other", "kinship", "source", "apart"],
    )
    assert np.flatnonzero(half_folds._has_relative_apart(pairs, 10)).tolist() == [2, 3, 4, 5]
