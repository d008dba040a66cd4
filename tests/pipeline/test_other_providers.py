"""Finding inputs and publishing results where files are not local, on a stand-in object store."""

import json
import shutil

import pytest

from running import ROOT, run_script, shared_folder

LONG = "x" * (2 << 20)
FILES = {
    "store/bucket/first/same.txt": LONG,
    "store/bucket/first/changed.txt": f"{LONG} old",
    "store/bucket/second/same.txt": LONG,
    "store/bucket/second/changed.txt": f"{LONG} new",
    "store/bucket/sheets/studies.tsv": "",
    "store/bucket/gwas/chr1.txt": "one",
    "store/bucket/gwas/chr2.txt": "two",
}
SCRIPT = """
include { publish } from './functions/publish'
include { matches } from './functions/files'

workflow {
    ObjectStore.install(file('store'))
    def answers = [:]
    def attempt = { name, action ->
        try {
            answers[name] = action.call()
        }
        catch (problem) {
            answers[name] = (problem.cause ?: problem).toString()
        }
    }
    def sheet = file('store://bucket/sheets/studies.tsv')
    ['../gwas/chr1.txt', './../gwas/chr*.txt'].each { name ->
        attempt.call(name) { -> matches(name, sheet.parent).collect { path -> path.text } }
    }
    [local: file('out'), remote: file('store://bucket/out')].each { name, outdir ->
        attempt.call(name) { ->
            publish(files('store://bucket/first/*'), [:], outdir, [])
            publish(files('store://bucket/second/*'), [:], outdir, []).name
        }
    }
    file('answers.json').text = groovy.json.JsonOutput.toJson(answers)
}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    def fill(folder):
        for name, text in FILES.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        (folder / "lib").mkdir()
        shutil.copy(ROOT / "tests/support/ObjectStore.groovy", folder / "lib")
        run_script(folder, SCRIPT, check=False)

    return shared_folder(tmp_path_factory, "providers", fill)


@pytest.fixture(scope="module")
def answers(folder):
    return json.loads((folder / "answers.json").read_text())


def test_a_sheet_may_name_files_in_the_folder_above(answers):
    assert answers["../gwas/chr1.txt"] == ["one"]
    assert answers["./../gwas/chr*.txt"] == ["one", "two"]


@pytest.mark.parametrize(("name", "outdir"), [("local", "out"), ("remote", "store/bucket/out")])
def test_a_second_run_publishes_from_the_store(folder, answers, name, outdir):
    aside = folder / outdir / "earlier" / answers[name]
    assert [path.name for path in aside.glob("*.txt")] == ["changed.txt"], answers[name]
    assert (aside / "changed.txt").read_text().endswith("old")
    assert (folder / outdir / "changed.txt").read_text().endswith("new")
