"""A new kind of trait takes one file and an entry in KINDS. This file is that of a toy kind."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

import crosspgs
from crosspgs.traits import KINDS, TraitKind
from crosspgs.traits.plots import ScorePlot

GRADES = {"none": 0.0, "mild": 1.0, "severe": 2.0}


class ScoreByGrade(ScorePlot):
    name = "score_by_grade"
    caption = "The mean score at each grade."
    x_label = "grade"

    def __init__(self, score, group):
        self.means = pd.Series(score).groupby(group.trait).mean()

    def draw(self, panel):
        panel.bar(list(GRADES), self.means)


class Graded(TraitKind):
    name = "graded"

    def recognises(self, phenotype):
        return phenotype.table.text(phenotype.name).isin(GRADES).all()

    def read(self, phenotype, declared):
        return phenotype.by_person(phenotype.table.coded(phenotype.name, GRADES, "a grade"))

    def added_value(self, scores, group, units, factors):
        return {"rho_without": 0, "rho_with": [spearmanr(score, units)[0] for score in scores]}

    def plots(self, group):
        return [*super().plots(group), ScoreByGrade]

    def sentence(self, transform):
        return "Grades were numbered from 0 to 2."


@pytest.fixture
def with_graded():
    """Enter the toy kind first, since the last kind takes any column."""
    built_in = dict(KINDS)
    KINDS.clear()
    KINDS.update({"graded": Graded()} | built_in)
    yield
    del KINDS["graded"]


def test_a_new_kind_is_read_trained_measured_and_reported(with_graded, tmp_path):
    design = crosspgs.Design(people=900, variants=200, causal=10, h2=0.8, binary_traits=1, pcs=0)
    cohort = crosspgs.write_cohort(design, tmp_path / "cohort")
    grade = pd.qcut(cohort.phenotypes["Q1"], len(GRADES), labels=list(GRADES)).astype(str)
    pheno = cohort.people[["IID"]].assign(pain=grade, disease=cohort.phenotypes["B1"])
    pheno.to_csv(tmp_path / "pheno.csv", index=False)
    out = tmp_path / "out"
    crosspgs.cross_predict(
        genotypes=tmp_path / "cohort.bed",
        pheno=tmp_path / "pheno.csv",
        methods="ct",
        pcs="none",
        relatives="ignore",
    ).save(out)

    scores = pd.read_csv(out / "scores.tsv", sep="\t")
    effects = pd.read_csv(out / "effects.tsv", sep="\t").set_index("trait")
    rho = spearmanr(scores["pain"], grade.map(GRADES))[0]
    assert rho > 0.5
    assert effects.loc["pain", "rho_with"] == pytest.approx(rho, abs=1e-3)
    assert np.isnan(effects.loc["pain", "auc_with"]) and effects.loc["disease", "auc_with"] > 0.6

    report = " ".join((out / "report.html").read_text().split())
    assert "rho with the score" in report and f"{rho:.3f}" in report
    assert ScoreByGrade.caption in report and list(out.glob("**/score_by_grade.*"))
    assert "Grades were numbered from 0 to 2." in report
    assert "by linear regression or, for binary traits, logistic regression," in report
    assert "quantitative trait" not in report
