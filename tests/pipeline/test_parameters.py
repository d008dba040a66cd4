"""Parameters are typed and checked, and a bad one ends the run with one message."""

import json
import re
import subprocess
import sys

import pytest

from running import NEXTFLOW, ROOT, refusal, run_pipeline, run_script, shared_folder

GROUPS = json.loads((ROOT / "nextflow_schema.json").read_text())["$defs"].values()
RULES = {name: rule for group in GROUPS for name, rule in group["properties"].items()}

JOB = {"genotypes": "chr*.bed", "pheno": "pheno.tsv"}
# What is given besides JOB, then either the values that result or words of the refusal.
CASES = [
    ({}, {"folds": 5, "maf": 0.01, "traits": None, "save_gwas": True}),
    ({"maf": "0", "seed": "0", "folds": "10"}, {"maf": 0, "seed": 0, "folds": 10}),
    ({"maf": "5e-2", "save_gwas": "False"}, {"maf": 0.05, "save_gwas": False}),
    ({"validation": "Stack"}, {"validation": "stack"}),
    ({"build": "GRCh37"}, {"build": "GRCh37"}),
    ({"build": "grch38"}, {"build": "GRCh38"}),
    ({"traits": ["a", "b"], "covar": "null"}, {"traits": "a,b", "covar": None}),
    ({}, {"beds": ["chr1.bed", "chr2.bed", "chr10.bed"]}),
    ({"genotypes": "chr2"}, {"beds": ["chr2.bed"]}),
    ({"genotypes": "odd [1].bed"}, {"beds": ["odd [1].bed"]}),
    ({"phenno": "x"}, "Did you mean --pheno?"),
    ({"remvoe": "x"}, "Did you mean --remove?"),
    ({"container": "x.sif"}, "--container needs a profile"),
    ({"foldFile": "x"}, "Did you mean --fold_file?"),
    ({"covariates": "x"}, "Did you mean --covar?"),
    ({"zzzzzz": "x"}, "Unknown parameter --zzzzzz. See --help."),
    ({"resume": True}, "takes one dash"),
    ({"folds": "1"}, '--folds must be a whole number from 2 to 100, not "1"'),
    ({"folds": "2.5"}, "whole number"),
    ({"maf": "5%"}, "--maf must be a number from 0 to 0.5"),
    ({"validation": "splat"}, "must be split or stack"),
    ({"save_gwas": "never"}, "must be true or false"),
    ({"max_memory": "16"}, "such as `16GB`"),
    ({"traits": True}, "--traits needs a value"),
    ({"rates": "pheno.tsv"}, "--rates needs --followup"),
    ({"pheno": None}, "--genotypes needs --pheno or --weights"),
    ({"pheno": None, "genotypes": None}, "Nothing to do"),
    ({"covar": "absent.tsv"}, "--covar: there is no file"),
    ({"covar": "."}, "is a folder"),
    ({"genotypes": "absent*.bed"}, "--genotypes: no file matches"),
    ({"genotypes": "alone.bed"}, ".bim"),
]
CHECK_EACH = """
include { rootCause } from './functions/ending'
include { fileRules ; findInputs } from './functions/inputs'
include { readParameters } from './functions/parameters'

def outcome(given) {
    try {
        def values = readParameters(given, [])
        def beds = findInputs(values.subMap(fileRules().keySet())).genotypes
        return values + [beds: beds.collect { bed -> bed.name }]
    }
    catch (refusal) {
        return rootCause(refusal).message
    }
}

workflow {
    def cases = new groovy.json.JsonSlurper().parse(file('cases.json'))
    def outcomes = cases.collect { given -> outcome(given) }
    file('outcomes.json').text = groovy.json.JsonOutput.toJson(outcomes)
}
"""


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    def fill(folder):
        for stem in ("chr1", "chr2", "chr10", "odd [1]"):
            for extension in ("bed", "bim", "fam"):
                (folder / f"{stem}.{extension}").touch()
        (folder / "pheno.tsv").touch()
        (folder / "alone.bed").touch()
        (folder / "cases.json").write_text(json.dumps([JOB | given for given, _ in CASES]))
        run_script(folder, CHECK_EACH)

    folder = shared_folder(tmp_path_factory, "parameters", fill)
    return json.loads((folder / "outcomes.json").read_text())


@pytest.mark.parametrize("case", range(len(CASES)))
def test_a_parameter_is_converted_or_refused(outcomes, case):
    outcome, (_, expected) = outcomes[case], CASES[case]
    if isinstance(expected, str):
        assert expected in outcome
    else:
        assert isinstance(outcome, dict), outcome
        assert {name: outcome[name] for name in expected} == expected


def test_help_lists_every_parameter_and_writes_no_results(tmp_path):
    run = run_pipeline(tmp_path, "--help")
    assert re.findall(r"^  --(\w+)", run.log, re.MULTILINE) == list(RULES)
    assert not run.results.exists()


def test_a_glob_that_the_shell_expanded_is_refused(tmp_path):
    message = refusal(tmp_path, "--genotypes", "chr1.bed", "chr2.bed", "--pheno", "pheno.tsv")
    assert message.startswith('"chr2.bed" belongs to no parameter. Put quotes around a glob')


def test_bad_input_in_a_task_ends_in_one_line_with_the_text_as_typed(tmp_path, small_job):
    typed = ["--traits", "007", "--missing_codes", "-1,-3"]
    as_users_own_nextflow = {"NXF_DISABLE_PARAMS_TYPE_DETECTION": ""}
    message = refusal(tmp_path, *typed, env=as_users_own_nextflow, **small_job)
    assert message.startswith('c.pheno.tsv: it has no column "007"')
    assert "\n" not in message
    assert not (tmp_path / "results" / "report.html").exists()


def test_a_container_profile_needs_an_image(tmp_path, small_job):
    assert "needs --container" in refusal(tmp_path, "-profile", "podman", **small_job)


@pytest.mark.parametrize(
    ("profiles", "lines"),
    [
        ("sge,singularity", ["process.executor = 'sge'", "singularity.enabled = true"]),
        ("docker,lsf", ["process.executor = 'lsf'", "docker.enabled = true"]),
        ("pbs,conda", ["process.executor = 'pbs'", "conda.enabled = true"]),
        ("awsbatch,paper", ["process.executor = 'awsbatch'", "params.regression = 'linear'"]),
        ("googlebatch", ["process.executor = 'google-batch'", "params.help = false"]),
    ],
)
def test_profiles_combine(tmp_path, profiles, lines):
    command = [*NEXTFLOW, "config", ROOT, "-flat", "-profile", profiles]
    config = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert set(lines) <= set(config.splitlines())
    assert "process.errorStrategy" in config
    assert "WARN" not in config
    assert set(re.findall(r"^params\.(\w+)", config, re.MULTILINE)) <= set(RULES)


def test_the_page_of_parameters_is_current():
    page = subprocess.check_output([sys.executable, ROOT / "scripts/parameters_page.py"], text=True)
    assert page == (ROOT / "docs/parameters.md").read_text(), "Run `make parameters`."
