"""Sets the score `onset` against case-control scores of the same follow-up."""

from dataclasses import replace

import numpy as np
import pandas as pd

from crosspgs import cross_predict, predict_risk, write_cohort
from crosspgs.simulation.steps import follow


def accuracies(design, folder, incidence, **options):
    """Each score's squared correlation with the genetic value. All have the same folds."""
    cohort = write_cohort(design, folder / "c")
    followup = follow(cohort, cohort.genetic["Q1"], design.seed, incidence)
    ill = (followup["status"] == 1).astype(float)
    pheno = followup[["IID"]].assign(ever=ill, incident=ill.where(followup["time"] >= 0))
    shared = {"genotypes": folder / "c.bed", "fold_file": folder / "c.folds.tsv", "pcs": "none"}
    shared |= {"save_model": False, "save_gwas": False, "negative_control": False} | options
    onset = cross_predict(followup=followup, progress=False, **shared)
    covar = followup[["IID", "age", "sex"]]
    binary = cross_predict(pheno=pheno, covar=covar, progress=False, **shared)
    scores = pd.concat([onset.scores["onset"], binary.scores[["ever", "incident"]]], axis=1)
    return np.square(scores.corrwith(cohort.genetic["Q1"]))


def calibration_in_strangers(design, folder, incidence, absent=(0,), **options):
    """E, O and the slope by ancestry, when each share of the variants is `absent`.

    The ancestries have the same true risk.
    """
    shared = {"progress": False, "ancestry": "ancestry", "horizon": 8}
    old, new = (
        _followed(replace(design, seed=design.seed + 1000 * k), folder / name, incidence)
        for k, name in enumerate(("old", "new"))
    )
    trained = predict_risk(genotypes=folder / "old.bed", followup=old, **shared, **options)
    shared |= {"model": trained.save(folder / "run") / "model", "min_match": 0.1}
    ids, tables = pd.read_csv(folder / "new.bim", sep="\t", header=None)[1], {}
    for share in absent:
        kept = folder / "kept.txt"
        kept.write_text("\n".join(ids.sample(frac=1 - share, random_state=design.seed)))
        found = predict_risk(genotypes=folder / "new.bed", followup=new, extract=kept, **shared)
        both = found.calibration.merge(found.slopes, on=["group", "level"])
        both = both[both["group"].isin(["all", "ancestry"])].set_index("level")
        tables[share] = both[["expected", "observed", "slope"]]
    return pd.concat(tables, names=["absent"])


def _followed(design, prefix, incidence):
    cohort = write_cohort(design, prefix)
    ancestry = "population " + cohort.people["population"].astype(str)
    genetic = cohort.genetic["Q1"].groupby(ancestry).transform(lambda own: own - own.mean())
    return follow(cohort, genetic, design.seed, incidence).assign(ancestry=ancestry)
