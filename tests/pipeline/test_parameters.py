"""Parameters are typed and checked, and a bad one gets one message: the same as from the API."""

import contextlib
import json
import re
import subprocess

import pytest

from crosspgs.api.run import Run
from crosspgs.errors import InputError
from running import NEXTFLOW, ROOT, refusal, run_pipeline, run_script, shared_folder

GROUPS = json.loads((ROOT / "nextflow_schema.json").read_text())["$defs"].values()
RULES = {name: rule for group in GROUPS for name, rule in group["properties"].items()}

JOB = {"genotypes": "chr*.bed", "pheno": "pheno.tsv"}
# What is given besides JOB, then either the values that result or words of the refusal.
CASES = [
    ({}, {"folds": 5, "maf": 0.01, "traits": None, "beds": ["chr1.bed", "chr2.bed", "chr10.bed"]}),
    ({"maf": 0, "seed": "0", "folds": 10.0}, {"maf": 0, "seed": 0, "folds": 10}),
    ({"maf": "5e-2", "save_gwas": "No", "loco": True}, {"maf": 0.05, "save_gwas": False}),
    (
        {"validation": "Stack", "relatives": "IGNORE", "build": "grch38"},
        {"validation": "stack", "kinship": "ignore", "build": "GRCh38"},
    ),
    ({"traits": ["a", "b"], "covar": "null"}, {"traits": "a,b", "covar": None}),
    ({"horizon": 10}, {"horizon": "10", "assesses_risk": False}),
    ({"pheno": None, "followup": "pheno.tsv"}, {"trains": True, "risk_score": "onset"}),
    ({"genotypes": "chr2"}, {"beds": ["chr2.bed"]}),
    ({"genotypes": "chr?.bim"}, {"beds": ["chr1.bed", "chr2.bed"]}),
    ({"genotypes": "chr2.*"}, {"beds": ["chr2.bed"]}),
    ({"genotypes": "calls.vcf"}, {"beds": ["calls.vcf"]}),  # though PLINK has made calls.vcf.bed
    ({"genotypes": "chr{10,2}.bed"}, {"beds": ["chr2.bed", "chr10.bed"]}),
    ({"genotypes": "odd [1].bed"}, {"beds": ["odd [1].bed"]}),
    ({"genotypes": "a fileset"}, {"beds": ["a fileset.bed"]}),  # which is a folder's name too
    ({"folds": 1}, '--folds must be a whole number from 2 to 100, not "1"'),
    ({"folds": 2.5}, "whole number"),
    ({"maf": "5%"}, "--maf must be a number from 0 to 0.5"),
    ({"maf": "nan"}, "--maf must be a number"),
    ({"validation": "splat"}, "must be split or stack"),
    ({"save_gwas": "never"}, "must be true or false"),
    ({"methods": ["ct", "ridge"]}, '--methods cannot be "ct,ridge". Give one or more of ct, lass'),
    ({"traits": True}, "--traits needs a value"),
    ({"rates": "pheno.tsv"}, "--rates needs --followup"),
    ({"model": "a fileset", "pcs": "none", "pheno": None}, "--model cannot be used with --pcs"),
    ({"model": "pheno.tsv", "pheno": None}, "is a file. Name its folder"),
    ({"pheno": None}, "--genotypes needs --pheno or --weights"),
    ({"pheno": None, "genotypes": None}, "Nothing to do"),
    ({"covar": "absent.tsv"}, "--covar: there is no file"),
    ({"covar": "a fileset"}, "is a folder"),
    ({"genotypes": "absent*.bed"}, "--genotypes: no file matches"),
    ({"genotypes": "alone.bed"}, "needs a .bim beside alone.bed"),
    ({"genotypes": "cases.json"}, "cases.json is none of .bed, .pgen"),
]
# What Nextflow refuses itself. In Python these are unexpected keywords.
NOT_OF_THE_ANALYSIS = [
    ({"phenno": "x"}, "Did you mean --pheno?"),
    ({"remvoe": "x"}, "Did you mean --remove?"),
    ({"foldFile": "x"}, "Did you mean --fold_file?"),
    ({"covariates": "x"}, "Did you mean --covar?"),
    ({"zzzzzz": "x"}, "Unknown parameter --zzzzzz. See --help."),
    ({"resume": True}, "takes one dash"),
    ({"container": "x.sif"}, "--container needs a profile"),
    ({"max_memory": "16"}, "such as 16GB"),
    ({"max_cpus": "0"}, "--max_cpus must be a whole number from 1"),
]
# The opening of main.nf, for every case at once. The digest of the code carries the case's number.
CHECK_EACH = """
include { rootCause } from './functions/ending'
include { configuring } from './functions/inputs'
include { readParameters } from './functions/parameters'
include { CONFIGURE } from './modules/start'

def taskOf(given, number) {
    try {
        return configuring(readParameters(given, []).typed, [], "case ${number}")
    }
    catch (refusal) {
        file("refused.${number}").text = rootCause(refusal).message
        return []
    }
}

workflow {
    def cases = new groovy.json.JsonSlurper().parse(file('cases.json'))
    def tasks = cases.indexed().collectMany { number, given -> taskOf(given, number) }
    CONFIGURE(channel.fromList(tasks))
}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    def fill(folder):
        for stem in ("chr1", "chr2", "chr10", "odd [1]", "a fileset", "calls.vcf"):
            for extension in ("bed", "bim", "fam"):
                (folder / f"{stem}.{extension}").touch()
        (folder / "a fileset").mkdir()
        (folder / "pheno.tsv").touch()
        (folder / "calls.vcf").touch()
        (folder / "alone.bed").touch()
        cases = [JOB | given for given, _ in CASES + NOT_OF_THE_ANALYSIS]
        (folder / "cases.json").write_text(json.dumps(cases))
        (folder / "bin").symlink_to(ROOT / "bin")
        (folder / "nextflow.config").write_text("process.errorStrategy = 'ignore'")
        run_script(folder, CHECK_EACH)

    return shared_folder(tmp_path_factory, "parameters", fill)


def settled(configuration):
    """The settings, less those that say how the run was started."""
    settings = json.loads(configuration.read_text())["settings"]
    del settings["versions"], settings["code"]
    return settings | {"beds": [file["name"] for file in settings["genotype_files"]]}


def from_the_command(folder, case):
    scripts = folder.glob("work/*/*/.command.sh")
    (task,) = (script.parent for script in scripts if f'"case {case}"' in script.read_text())
    if (task / ".exitcode").read_text() == "65":
        return (task / ".command.err").read_text().removeprefix("Bad input: ").strip()
    return settled(next(task.glob("made/*/configuration.json")))


def from_the_api(folder, keywords, scratch):
    try:
        with contextlib.chdir(folder):
            return settled(*Run(keywords, scratch).paths("configuration"))
    except InputError as error:
        return str(error)


@pytest.mark.parametrize("case", range(len(CASES)))
def test_the_command_and_the_api_give_one_verdict(folder, case, tmp_path):
    given, expected = CASES[case]
    outcome = from_the_command(folder, case)
    assert outcome == from_the_api(folder, JOB | given, tmp_path)
    if isinstance(expected, str):
        assert isinstance(outcome, str) and expected in outcome
    else:
        assert isinstance(outcome, dict), outcome
        assert {name: outcome[name] for name in expected} == expected


@pytest.mark.parametrize("case", range(len(NOT_OF_THE_ANALYSIS)))
def test_an_unknown_name_or_a_bad_place_is_refused_before_any_task(folder, case, tmp_path):
    given, expected = NOT_OF_THE_ANALYSIS[case]
    assert expected in (folder / f"refused.{len(CASES) + case}").read_text()
    with pytest.raises(TypeError, match="unexpected keyword"):
        from_the_api(folder, JOB | given, tmp_path)


def test_a_bad_value_ends_the_command_in_that_one_message(tmp_path, small_job):
    message = refusal(tmp_path, **small_job | {"folds": 1})
    assert message == '--folds must be a whole number from 2 to 100, not "1".'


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
