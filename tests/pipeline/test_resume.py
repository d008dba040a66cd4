"""One analysis is killed, resumed, repeated and changed, on awkward paths and trait names."""

import contextlib
import shutil
import subprocess

import pandas as pd
import psutil

from running import command, copy_checkout, run_pipeline

AWKWARD = 'it\'s a "b" $HOME `touch ran` $(touch ran); [1] é'
TRAIT = 'x\' "y" $(touch ran) `touch ran`;\\'


def awkward_job(small_job, folder):
    (folder / AWKWARD).mkdir(parents=True)
    for source in small_job["pheno"].parent.iterdir():
        shutil.copy(source, folder / AWKWARD / f"{AWKWARD}{source.name}")
    files = ("genotypes", "pheno", "covar")
    job = small_job | {
        name: folder / AWKWARD / f"{AWKWARD}{small_job[name].name}" for name in files
    }
    pheno = pd.read_csv(job["pheno"], sep="\t", dtype=str).rename(columns={"Q2": TRAIT})
    pheno.to_csv(job["pheno"], sep="\t", index=False)
    return job | {"traits": f"Q1,{TRAIT}"}


def kill_at(process, folder, job):
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with psutil.Popen(command(**job), cwd=folder, **output) as nextflow:
        assert any(f":{process}" in line for line in nextflow.stdout)
        for victim in [nextflow, *nextflow.children(recursive=True)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                victim.kill()


def published(results):
    return {str(path.relative_to(results)) for path in results.rglob("*") if path.is_file()}


def test_an_analysis_from_crash_to_second_thoughts(tmp_path, small_job, small_run):
    folder, pipeline = tmp_path / "my analysis", copy_checkout(tmp_path / "the pipeline")
    job = awkward_job(small_job, folder) | {"pipeline": pipeline}

    kill_at("CLUMP", folder, job)
    assert all(name.startswith("provenance/trace") for name in published(folder / "results"))

    run = run_pipeline(folder, "-resume", **job)
    assert "PREPARE" in run.processes("CACHED")
    assert "STACK" in run.processes("COMPLETED")
    scores, expected = run.table("scores.tsv"), small_run.table("scores.tsv")
    pd.testing.assert_frame_equal(
        scores[["IID", "Q1", TRAIT]].rename(columns={TRAIT: "Q2"}), expected[["IID", "Q1", "Q2"]]
    )
    assert not list(tmp_path.rglob("ran"))

    run = run_pipeline(folder, "-resume", **job)
    assert set(run.trace()["status"]) == {"CACHED"}
    assert len(published(run.results)) == len(published(small_run.results)) + 1  # a trace
    assert not (run.results / "earlier").exists()

    (run.results / "notes.txt").write_text("mine")
    folds = (run.results / "folds.tsv").read_text()
    pheno = pd.read_csv(job["pheno"], sep="\t", usecols=["FID", "IID", "Q1"])
    pheno.assign(Q1=-pheno["Q1"]).to_csv(job["pheno"], sep="\t", index=False)
    job |= {"traits": "Q1", "fold_file": "results/folds.tsv", "save_gwas": "false"}
    run = run_pipeline(folder, "-resume", **job)
    assert run.table("scores.tsv")["Q1"].corr(expected["Q1"]) < -0.999
    assert not (run.results / "gwas").exists()
    assert list(run.results.glob("earlier/*/gwas/Q1.*"))
    assert all(path.name.startswith("Q1.") for path in (run.results / "clumps").iterdir())
    assert (run.results / "notes.txt").read_text() == "mine"
    assert (run.results / "folds.tsv").read_text() == folds

    with (pipeline / "bin/crosspgs/tables/write.py").open("a") as library:
        library.write("_write = write_tsv\n")
        library.write("def write_tsv(table, path): _write(table[:100], path)\n")
    run = run_pipeline(folder, "-resume", **job)
    assert len(run.table("scores.tsv")) == 100
