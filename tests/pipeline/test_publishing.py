"""A second run replaces the first one's results, and nothing else."""

import pytest

from running import run_script, shared_folder

FIRST = {
    "scores.tsv": "old scores",
    "folds.tsv": "folds",
    "metrics.tsv": "old metrics",
    "gwas/a.txt": "old a",
    "plots/a.png": "old plot",
    "plots/edited.png": "old edited",
    "weights/a.txt.gz": "old weights",
    "risk/models/m.json": "old model",
}
SECOND = {
    "scores.tsv": "new scores",
    "folds.tsv": "folds",
    "metrics.tsv": "new metrics",
    "counts.tsv": "new counts",
    "plots/b.png": "new plot",
    "risk/models/m.json": "new model",
}
PUBLISH_TWICE = """
include { publish } from './functions/publish'

workflow {
    def out = file('out')
    publish(files('first/*', type: 'any'), [:], out, [])
    ['notes.txt', 'counts.tsv', 'metrics.tsv', 'plots/mine.png', 'plots/edited.png'].each { name ->
        out.resolve(name).text = "my ${name}"
    }
    out.resolve('folds.tsv').mklink('linked.tsv')
    out.resolve('folds.tsv').setLastModified(1000)
    def inputs = files('linked.tsv') + files('out/weights/*') + files('out/risk/models/*')
    publish(files('{second,more}/*', type: 'any'), ['run.json': 'record'], out, inputs)
}
"""


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    def fill(folder):
        for run, files in {"first": FIRST, "second": SECOND, "more": {"plots/c.png": "c"}}.items():
            for name, text in files.items():
                (folder / run / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / run / name).write_text(text)
        run_script(folder, PUBLISH_TWICE)

    return shared_folder(tmp_path_factory, "publishing", fill) / "out"


def test_only_the_earlier_results_go(out):
    found = {str(p.relative_to(out)): p.read_text() for p in out.rglob("*") if p.is_file()}
    del found["provenance/files.json"]
    assert found == {
        "scores.tsv": "new scores",
        "metrics.tsv": "new metrics",
        "counts.tsv": "new counts",
        "plots/b.png": "new plot",
        "plots/c.png": "c",
        "run.json": "record",
        # The user's own files and edits.
        "notes.txt": "my notes.txt",
        "plots/mine.png": "my plots/mine.png",
        "plots/edited.png": "my plots/edited.png",
        "counts.tsv.old1": "my counts.tsv",
        "metrics.tsv.old1": "my metrics.tsv",
        # The second run's inputs.
        "folds.tsv": "folds",
        "weights/a.txt.gz": "old weights",
        "risk/models/m.json": "old model",
        "risk/models/m.new.json": "new model",
    }
    assert not (out / "gwas").exists()


def test_an_input_is_not_touched_so_that_resume_still_knows_it(out):
    assert (out / "folds.tsv").stat().st_mtime == 1
