"""The toy run in Podman, on Slurm and with cloud-like staging. `.ci/platforms` sets them up."""

import os
import tempfile
from pathlib import Path

import pandas as pd
import pytest

from running import ROOT, assert_same_scores, run_pipeline, run_script

PODMAN = """
// The strict parser of Nextflow 25.04 knows only the last file's profiles.
profiles {
    test {}
    podman {}
}
podman.runOptions = '--pull=never --network=none --user 65534:65534 --read-only'
process {
    beforeScript = 'chmod a+rwx .'
    withName: SIMULATE {
        resourceLimits = { task.attempt == 1 ? [memory: 45.MB] : [:] }
    }
}
"""
SLURM = """
executor {
    pollInterval = '300ms'
    queueStatInterval = '2s'
    exitReadTimeout = '5s'
}
process {
    withName: STACK {
        beforeScript = { task.attempt == 1 ? 'scancel $SLURM_JOB_ID; sleep 600' : '' }
    }
    withName: PLAN_RUN {
        beforeScript = { task.attempt == 1 ? 'kill -9 $$' : '' }
    }
}
"""
# A task sees copies of its declared inputs, bin/, and nothing else.
CLOUD = """
process.scratch = true
process.stageInMode = 'copy'
apptainer.autoMounts = false
"""
CLOUD_OPTIONS = f"--contain -B {ROOT}/bin -B $NXF_TASK_WORKDIR -B $OLDPWD"


def provided(variable):
    if variable not in os.environ:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs `.ci/platforms start`")
    return os.environ[variable]


def run_toy(folder, profiles, config, **options):
    # Another choice of BLAS kernels rounds otherwise, which sends a Gibbs chain another way.
    blas = [f"\nenv.{name} = '{value}'" for name, value in os.environ.items() if "OPENBLAS" in name]
    (folder / "site.config").write_text("".join([config, *blas]))
    return run_pipeline(folder, "-profile", f"test,{profiles}", "-c", "site.config", **options)


def run_in_apptainer(folder, profiles, config, more_options="", **options):
    image = provided("CROSSPGS_TEST_SIF")
    config += f"apptainer.runOptions = '--no-privs {more_options}'"
    return run_toy(folder, profiles, config, container=image, **options)


def attempts(run, process):
    trace = run.trace().sort_values("attempt")
    return trace[trace["process"].str.split(":").str[-1] == process]


@pytest.fixture
def open_folder():
    """Another user cannot enter pytest's own folders, should Nextflow mount a parent of them."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        yield Path(name)


def test_podman_without_root_under_the_strict_parser_survives_lack_of_memory(open_folder, toy_run):
    image = provided("CROSSPGS_TEST_IMAGE")
    run = run_toy(open_folder, "podman", PODMAN, container=image, env={"NXF_SYNTAX_PARSER": "v2"})
    assert_same_scores(run, toy_run)
    written = next(open_folder.glob("work/*/*/made/*/toy/cohort.pheno.tsv"))
    assert written.stat().st_uid == 65534
    tried = attempts(run, "SIMULATE")
    assert str(tried["exit"].iloc[0]) == "137"
    assert list(tried["memory"][:2]) == ["45 MB", "90 MB"]


def test_slurm_with_apptainer_survives_a_cancelled_and_a_lost_job(tmp_path, toy_run):
    provided("SLURM_CONF")
    run = run_in_apptainer(tmp_path, "slurm,apptainer", SLURM, share_tasks=False)
    assert_same_scores(run, toy_run)
    for process in ("STACK", "PLAN_RUN"):
        tried = attempts(run, process)
        assert list(tried["status"]) == ["FAILED", "COMPLETED"]
        assert tried["memory"].nunique() == 1
    assert attempts(run, "GWAS")["native_id"].str.fullmatch(r"\d+_\d+").all()
    scripts = [path.read_text() for path in tmp_path.glob("work/*/*/.command.run")]
    array = next(text for text in scripts if "#SBATCH --array" in text and "_GWAS" in text)
    assert "#SBATCH --mem 1536M" in array
    assert "ruff" not in set(run.table("provenance/versions.tsv")["name"])


def test_every_file_that_a_task_reads_is_staged(tmp_path, toy_run):
    bim = pd.read_csv(toy_run.toy / "cohort.chr2.bim", sep="\t", header=None)[:50]
    weights = {"rsID": bim[1], "effect_allele": bim[4], "other_allele": bim[5], "effect_weight": 1}
    pd.DataFrame(weights).to_csv(tmp_path / "published.txt", sep="\t", index=False)
    run = run_in_apptainer(tmp_path, "apptainer", CLOUD, CLOUD_OPTIONS, weights="published.txt")
    assert_same_scores(run, toy_run)
    assert run.table("scores.tsv")["published"].std() > 0
    names = [{path.name for path in each.results.glob("[!mp]*/*")} for each in (run, toy_run)]
    assert names[0] == names[1]


SEEING = """
include { readParameters } from './functions/parameters'

process LOOK {
    script:
    'echo "\\$OWN \\${NUMBA_CACHE_DIR:+\\$(cat \\$NUMBA_CACHE_DIR/kernel)}" > seen'
}

workflow {
    readParameters(params, args)
    LOOK()
}
"""


@pytest.mark.parametrize(
    ("engine", "own", "cache", "seen"),
    [
        ("podman", "{ '--env OWN=' + task.process }", "cache", "LOOK compiled"),
        ("apptainer", "'--env OWN=mine'", "cache", "mine compiled"),
        ("apptainer", "'--env OWN=mine'", "cache/kernel/unreachable", "mine"),
    ],
)
def test_containers_get_the_kernel_cache_beside_the_users_options(
    tmp_path, engine, own, cache, seen
):
    image = provided("CROSSPGS_TEST_IMAGE" if engine == "podman" else "CROSSPGS_TEST_SIF")
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache/kernel").write_text("compiled")
    (tmp_path / "nextflow.config").write_text(f"""
        {engine}.enabled = true
        podman.runOptions = '--pull=never --network=none'
        apptainer.runOptions = '--no-privs'
        process.containerOptions = {own}
    """)
    environment = {"NUMBA_CACHE_DIR": str(tmp_path / cache)}
    run_script(tmp_path, SEEING, env=environment, container=image, followup="f.tsv")
    assert next(tmp_path.glob("work/*/*/seen")).read_text().strip() == seen
