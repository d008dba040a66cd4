"""The graph's own rules: which files a job gets, and which jobs share a task."""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crosspgs.api.keywords import RULES
from crosspgs.configuration.parameters import derive, read_parameters
from crosspgs.genotypes.formats import CONSUMER, READERS
from crosspgs.graph.declared import STEPS
from crosspgs.graph.jobs import File, select
from crosspgs.graph.plan import plan_tasks
from crosspgs.methods import METHODS
from crosspgs.planning.tasks import Dimensions

LIBRARY = Path(__file__).parents[2] / "bin/crosspgs"
EVERYTHING = {"genotypes": "c.bed", "pheno": "p.tsv", "sumstats": "s.tsv", "loco": "true"}
EVERYTHING |= {"borrow": "traits", "correlate": "true"}


def tasks_for(people, by_file, traits, methods=tuple(METHODS), **typed):
    values = read_parameters(EVERYTHING | typed, RULES)
    values |= derive(values) | {"code": ""}
    chosen = [METHODS[name] for name in methods]
    run = Dimensions(
        people, by_file, 5000, 20, 5, traits, 1, chosen, share_tasks=values["share_tasks"]
    )
    return plan_tasks("PLAN_RUN", values, run)


def test_a_job_gets_the_files_whose_keys_agree_in_the_order_of_their_keys():
    files = [
        File("gwas", {"file": [file], "fold": [fold]}, Path(f"{file}.{fold}"))
        for file in (10, 2)
        for fold in (1, 2, 3)
    ]
    files += [File("ld", {}, Path("ld"))]

    def names(keys, *kinds, **options):
        return [file.path.name for file in select(files, keys, list(kinds), **options)]

    assert names({"fold": [2], "trait": [0]}, "gwas", "ld") == ["2.2", "10.2", "ld"]
    assert names({"fold": [1, 3], "file": [10]}, "gwas") == ["10.1", "10.3"]
    assert names({"fold": [4]}, "gwas", "ld", only_first=True) == ["ld"]
    assert names({"fold": [1]}, "gwas", "ld", only_first=True) == ["2.1", "10.1"]


def test_a_biobank_gets_a_task_for_each_file_and_fold():
    tasks = tasks_for(350_000, [33_000] * 22, 6)
    assert all(len(task["jobs"]) == 1 for of_step in tasks.values() for task in of_step)
    assert [len(tasks[step]) for step in ("SURVEY", "GWAS", "CLUMP", "FIT")] == [22, 22, 5, 5]


def test_a_small_cohort_has_as_many_tasks_in_22_files_as_in_one():
    many, one = tasks_for(7600, [640] * 22, 3), tasks_for(7600, [14_080], 3)
    assert {step: len(many[step]) for step in many} == dict.fromkeys(one, 1)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    people=st.sampled_from([500, 20_000, 400_000]),
    by_file=st.lists(st.sampled_from([0, 100, 5000, 60_000]), max_size=5).map(lambda v: [*v, 100]),
    traits=st.sampled_from([1, 3, 70]),
    methods=st.sets(st.sampled_from(list(METHODS)), min_size=1).map(sorted),
)
def test_sharing_tasks_loses_and_repeats_no_work(people, by_file, traits, methods):
    def work(share_tasks):
        tasks = tasks_for(people, by_file, traits, methods, share_tasks=share_tasks)
        return Counter(
            (job["step"], fold, json.dumps(job["values"] | {"folds": None}))
            for of_step in tasks.values()
            for task in of_step
            for job in task["jobs"]
            for fold in job["keys"].get("fold", [None])
        )

    assert work("true") == work("false")


@pytest.mark.parametrize("people", [1000, 300_000])
def test_traits_and_methods_change_no_task_of_the_survey(people):
    before = tasks_for(people, [5000, 3000], 2, ["ct"], sumstats="")
    after = tasks_for(people, [5000, 3000], 70)
    for name, step in STEPS.items():
        if step.workflow == "SURVEY_COHORT":
            assert before.get(name) == after.get(name)
    assert "SURVEY" in before


def test_the_schema_lists_the_formats_that_have_readers():
    formats = [name for name in RULES["genotypes"]["formats"] if "cf" not in name]  # VCF and BCF
    assert formats == [*READERS, *CONSUMER]


def test_the_first_step_imports_nothing_heavy():
    program = "import sys, crosspgs.task, crosspgs.configuration.steps; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=LIBRARY.parent, text=True)
    assert not {"numpy", "pandas", "numba"} & set(loaded.split())
