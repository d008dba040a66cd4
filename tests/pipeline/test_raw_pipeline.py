"""A cohort with no PCs, and the options that the toy run leaves out, in real Nextflow."""

import numpy as np

from crosspgs.simulation.cohort import Design, write_cohort
from preparing import write_table
from running import copy_checkout, run_pipeline

GENOME = {"variants": 1500, "chromosomes": 3, "spacing": 900_000}
DESIGN = Design(people=800, **GENOME, traits=2, pcs=0, sibling_pairs=100, minority=0.25)


def test_pcs_kinship_tables_train_keep_and_correlate(tmp_path):
    cohort = write_cohort(DESIGN, tmp_path / "c")
    ids, withdrawn = cohort.people["IID"].to_numpy(), "-17"
    lone = np.setdiff1d(np.arange(DESIGN.people), cohort.siblings)[0]
    fam = (tmp_path / "c.fam").read_text().splitlines(keepends=True)
    fam[lone] = f"{withdrawn} {withdrawn} 0 0 1 -9\n"
    (tmp_path / "c.fam").write_text("".join(fam))
    for name, pairs in (("king.kin", cohort.siblings[:50]), ("king.kin0", cohort.siblings[50:])):
        write_table(tmp_path / name, ID1=ids[pairs[:, 0]], ID2=ids[pairs[:, 1]], Kinship=0.25)
    write_table(tmp_path / "train.txt", IID=ids[~cohort.people["minority"]])

    files = {"genotypes": "c.bed", "pheno": "c.pheno.tsv", "covar": "c.covar.tsv"}
    options = {"relatives": "king.kin*", "train_keep": "train.txt", "methods": "bayes", "folds": 2}
    run = run_pipeline(tmp_path, "--correlate", **files, **options)

    for name in ("scores.tsv", "folds.tsv", "pcs.tsv"):
        assert list(run.table(name)["IID"]) == list(np.delete(ids, lone))
    minority = np.delete(cohort.people["minority"], lone)
    assert abs(np.corrcoef(run.table("pcs.tsv")["PC1"], minority)[0, 1]) > 0.95
    assert list(run.table("relatives.tsv")["same_half"]) == ["yes"] * 100
    pair = run.table("score_correlations.tsv").squeeze()
    assert (pair["trait_a"], pair["trait_b"]) == ("Q1", "Q2") and abs(pair["r"]) < 0.3
    assert "--train_keep" in (run.results / "report.html").read_text()


def test_the_negative_control_may_be_alone_in_its_batch_and_borrow(tmp_path, small_job):
    pipeline = copy_checkout(tmp_path / "pipeline")
    with (pipeline / "bin/crosspgs/planning/tasks.py").open("a") as plan:
        plan.write("MOST_TRAITS_A_BATCH = 2\n")
    _, name, _, _, allele, _ = small_job["genotypes"].with_suffix(".bim").read_text().split()[:6]
    given = write_table(tmp_path / "s.txt", rsID=[name], effect_allele=allele, effect_weight=1)
    options = {"weights": given, "borrow": "traits,weights", "loco": "true"}
    run = run_pipeline(tmp_path, pipeline=pipeline, **small_job, **options)
    assert set(run.table("borrowed.tsv")["trait"]) == {"Q1", "Q2"}
    assert len(list(run.results.glob("loco/*.tsv.gz"))) == 2
    assert run.trace()["process"].str.endswith(":GWAS").sum() == 2
    assert len(list(run.results.glob("gwas/*"))) == 4
    assert "Negative control" in (run.results / "report.html").read_text()
