"""A run into a folder that holds results loses none of them."""

import json
import os

import pytest

from running import ROOT, run_script, shared_folder

LONG = "x" * (17 << 20)
FIRST = {
    "scores.tsv": "old scores",
    "folds.tsv": "folds",
    "metrics.tsv": "old metrics",
    "gwas/a.txt": "old a",
    "gwas/long.txt": f"{LONG} old",
    "clumps/a.txt": "old clumps",
    "plots/same.png": "same plot",
    "weights/a.txt.gz": "old weights",
    "risk/models/m.json": "old model",
    "provenance/versions.tsv": "versions",
}
SECOND = {
    "scores.tsv": "new scores",
    "folds.tsv": "folds",
    "metrics.tsv": "new metrics",
    "counts.tsv": "new counts",
    "gwas/long.txt": f"{LONG} new",
    "plots/same.png": "same plot",
    "risk/models/m.json": "new model",
    "provenance/versions.tsv": "versions",
}
RIVALS = {f"rival{n}": {f"gwas/{k}.txt": f"{n}" for k in range(n, n + 20)} for n in range(4)}
PUBLISH = """
include { publish } from './functions/publish'

def put(run, record, out, inputs) {
    out.resolve('provenance').mkdirs()
    out.resolve("provenance/trace.${record}").text = record
    def logs = ['provenance/trace.' + record]
    publish(files("${run}/*", type: 'any'), ['provenance/run.json': record], out, inputs, logs)
}

workflow {
    def out = file('out')
    put('first', 'first', out, [])
    ['notes.txt', 'counts.tsv', 'metrics.tsv', 'plots/mine.png'].each { name ->
        out.resolve(name).text = "my ${name}"
    }
    out.resolve('folds.tsv').mklink('linked.tsv')
    out.resolve('folds.tsv').setLastModified(1000)
    def inputs = files('linked.tsv') + files('out/weights/*') + files('out/risk/models/*')
    def asides = ['second', 'again'].collect { record -> put('second', record, out, inputs) }
    file('asides.json').text = groovy.json.JsonOutput.toJson(asides.collect { path -> path?.name })

    def shared = file('shared')
    def threads = (0..3).collect { n -> Thread.start { put("rival${n}", "${n}", shared, []) } }
    threads.each { thread -> thread.join() }
}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    def fill(folder):
        killed = {"shared": {"provenance/.writing-killed": "", ".incoming/scores.tsv": "half"}}
        for run, files in ({"first": FIRST, "second": SECOND} | RIVALS | killed).items():
            for name, text in files.items():
                (folder / run / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / run / name).write_text(text)
        os.utime(folder / "shared/provenance/.writing-killed", (0, 0))
        run_script(folder, PUBLISH)

    return shared_folder(tmp_path_factory, "publishing", fill)


def contents(top):
    files = {str(path.relative_to(top)): path for path in top.rglob("*") if path.is_file()}
    return {
        name: path.read_text().replace(LONG, "long")
        for name, path in files.items()
        if not name.startswith(("earlier/", "provenance/files.json"))
    }


def test_the_new_results_stand_beside_the_users_files_and_the_inputs(folder):
    assert contents(folder / "out") == SECOND | {
        "gwas/long.txt": "long new",
        "provenance/run.json": "again",
        "provenance/trace.again": "again",
        "notes.txt": "my notes.txt",
        "plots/mine.png": "my plots/mine.png",
        "weights/a.txt.gz": "old weights",
        "risk/models/m.json": "old model",
        "risk/models/m.new.json": "new model",
    }
    assert not (folder / "out/clumps").exists()


def test_what_differs_is_moved_aside_with_its_provenance_and_only_once(folder):
    (aside,) = (folder / "out/earlier").iterdir()
    assert json.loads((folder / "asides.json").read_text()) == [aside.name, None]
    assert contents(aside) == {
        "scores.tsv": "old scores",
        "gwas/a.txt": "old a",
        "gwas/long.txt": "long old",
        "clumps/a.txt": "old clumps",
        "counts.tsv": "my counts.tsv",
        "metrics.tsv": "my metrics.tsv",
        "provenance/run.json": "first",
        "provenance/trace.first": "first",
        "provenance/versions.tsv": "versions",
    }


def test_an_input_is_not_touched_so_that_resume_still_knows_it(folder):
    assert (folder / "out/folds.tsv").stat().st_mtime == 1


def test_runs_at_once_each_keep_a_whole_set(folder):
    found = {}
    for place in [folder / "shared", *(folder / "shared/earlier").iterdir()]:
        files = contents(place)
        run = files["provenance/run.json"]
        assert files[f"provenance/trace.{run}"] == run
        found[f"rival{run}"] = {k: v for k, v in files.items() if not k.startswith("provenance/")}
    assert found == RIVALS


def test_a_task_on_a_full_disk_ends_in_one_message(tmp_path):
    script = """
    include { finish } from './functions/ending'
    process WRITE {
        script:
        'exit 74'
    }
    workflow {
        WRITE()
        workflow.onComplete = { finish([:], [:], '') }
    }
    """
    run = run_script(tmp_path, script, "-c", ROOT / "conf/tasks.config", check=False)
    assert run.status != 0
    assert run.message.startswith(f"The disk that holds {tmp_path}/work")
    assert run.message.endswith("name a larger disk with -work-dir.")
    assert "\n" not in run.message
