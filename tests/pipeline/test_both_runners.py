"""The command and the API give the same bytes, in runs that cover every step and choice."""

import gzip
import re
import shutil
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import crosspgs
from crosspgs.api.keywords import RULES
from crosspgs.graph.declared import STEPS
from crosspgs.simulation.cohort import Design, simulate_cohort, write_cohort
from crosspgs.simulation.family import family_history
from crosspgs.simulation.gera import GeraPopulation, example_rates
from crosspgs.simulation.records import write_records
from crosspgs.simulation.steps import follow
from crosspgs.simulation.sumstats import summary_statistics
from documented import omissions
from genome_files import write_own_genomes
from genotype_files import lists_of_bed, write_bgen, write_pgen
from preparing import write_table
from running import ROOT, run_pipeline, shared_folder
from vcf_files import write_vcf

GENOME = {"variants": 900, "chromosomes": 3, "spacing": 900_000, "split_by_chromosome": True}
TRAITS = {"traits": 2, "binary_traits": 1, "prevalence": 0.3, "causal": 30, "pcs": 2}
DESIGN = Design(people=800, sibling_pairs=20, **GENOME, **TRAITS)
MIXED = replace(DESIGN, people=1500, minority=0.4, fst=0.2)

COHORT = {"genotypes": "c.chr*.bed", "pheno": "c.pheno.tsv", "covar": "c.covar.tsv", "folds": 2}
QUICK = {"methods": "ct", "relatives": "ignore", "pc_count": 0}
CONFIGURATIONS = {
    "defaults": COHORT | {"build": "GRCh37"},
    "a task for each fold": {
        **{"genotypes": "m.chr*.bed", "pheno": "m.pheno.tsv", "covar": "m.covar.tsv", "folds": 2},
        **{"traits": "Q1,B1", "sumstats": "sheets/studies.tsv", "annotations": "*.region.txt"},
        **{"methods": "ct,bayes", "transform": "rank", "regression": "linear", "build": "GRCh38"},
        **{"outcomes": "Q2", "share_tasks": False},
        **{"instrument_p": 0.001, "interactions": "sex,PC2"},
    },
    "thinning and borrowing": COHORT
    | QUICK
    | {"genotypes": "f.chr*.{pgen,bgen,vcf}", "max_variants": 600, "loco": True, "build": "hg19"}
    | {"weights": "published.txt", "borrow": "traits,weights", "ambiguous": "keep"}
    | {"association": True, "test_genotypes": "f.chr*.{pgen,bgen,vcf}"}
    | {"absent": "missing"},
    "onset": COHORT
    | QUICK
    | {"pheno": None, "followup": "months.tsv", "time_unit": "months", "age_unit": "months"}
    | {"max_variants": 600, "censoring": "km", "recalibrate": "level", "association": True}
    | {"risk_models": "given.yaml", "rates": "rates.tsv", "family_history": "family.tsv"},
    "health records": COHORT
    | QUICK
    | {"pheno": None, "records": "c.records.tsv", "endpoints": "c.endpoints.yaml", "outcomes": "*"}
    | {"followup": "c.dates.tsv", "endpoint": "bowel", "cover_end": "2020-12-31", "washout": 1},
    "correlations": COHORT
    | QUICK
    | {"pheno": "positive.tsv", "transform": "log", "methods": "bayes", "correlate": True}
    | {"build": "hg38"},
    "stacking and risks": COHORT
    | QUICK
    | {"validation": "stack", "transform": "none", "risk_models": "sheets/models.yaml"}
    | {"followup": "days.tsv", "time_unit": "days", "age_unit": "days", "recalibrate": "slope"}
    | {"development": "development.tsv", "rates": "rates.tsv", "par_method": "pooled"},
    "published weights": {
        **{"genotypes": "c.chr*.bed", "weights": "published.txt", "save_model": True},
        **{"ambiguous": "drop", "min_match": 0.5, "weights_overlap": "none"},
    },
    "people's own genomes": {
        **{"genotypes": "own/*.{vcf,vcf.gz,txt}", "weights": "own.weights.tsv"},
        **{"absent": "reference", "reference": "own/genome.fa"},
    },
    "a model in a second cohort": {
        **{"genotypes": "new.chr*.bed", "pheno": "new.pheno.tsv", "covar": "new.covar.tsv"},
        **{"model": "earlier/model", "outcomes": "B*", "traits": "Q1"},
    },
    "earlier scores": {"scores": "earlier/scores.tsv", "pheno": "c.pheno.tsv", "outcomes": "B*"},
    "a saved model": {
        **{"genotypes": "new.chr*.bed", "covar": "new.covar.tsv", "model": "earlier/model"},
        **{"people": "new.people.tsv", "screening_risk": 0.02},
        **{"screening_age": 50, "person_reports": True, "disease": "Crohn's disease"},
    },
}


def write_formats(folder, calls):
    """The cohort's three chromosomes in three formats."""
    people, variants = zip(
        *(lists_of_bed(folder / f"c.chr{k}.bed") for k in (1, 2, 3)), strict=True
    )
    parts = np.split(np.where(calls < 0, np.nan, calls), np.cumsum([*map(len, variants)])[:-1])
    write_pgen(folder / "f.chr1.pgen", people[0], variants[0], parts[0])
    write_bgen(folder / "f.chr2.bgen", people[1], variants[1], np.nan_to_num(parts[1], nan=1))
    records = []
    for variant, row in zip(variants[2], parts[2], strict=True):
        chrom, name, pos, a1, a2 = variant.split()
        cells = ("./." if np.isnan(call) else ["0/0", "0/1", "1/1"][int(call)] for call in row)
        records.append(" ".join([chrom, pos, name, a2, a1, ". . . GT", *cells]))
    write_vcf(folder / "f.chr3.vcf", [person.split()[1] for person in people[2]], records)


def write_followups(folder, cohort, new):
    table = follow(cohort, cohort.genetic["Q1"], incidence=30)
    write_table(folder / "years.tsv", **table)
    write_table(folder / "new.people.tsv", **follow(new, new.genetic["Q1"])[["IID", "age", "sex"]])
    genetic = cohort.genetic["Q1"]
    score = 8 + (genetic - genetic.mean()) / genetic.std() / 2  # on the saved model's scale
    for unit, factor in {"months": 12, "days": 365.25}.items():
        scaled = table.assign(age=table["age"] * factor, time=table["time"] * factor)
        write_table(folder / f"{unit}.tsv", **scaled.assign(score=score, smoking="never"))
    population = GeraPopulation(example_rates(30))
    development = population.case_control(np.random.default_rng(1), 1500)
    development["score"] = 8 + development["score"] / 2
    write_table(folder / "development.tsv", **development.assign(age=development["age"] * 365.25))
    write_table(folder / "rates.tsv", **population.rates)
    shutil.copy(ROOT / "tests/data/risk_model_v1.json", folder / "saved.json")
    write_table(folder / "family.tsv", **family_history(cohort.people["IID"], genetic, 0.5, 0.2))
    (folder / "given.yaml").write_text(
        "given: {hr_per_sd: 1.6, score_mean: 0, score_sd: 1}\n"
        "family: {terms: [score, family_liability]}\n"
    )
    (folder / "sheets/models.yaml").write_text(
        "fitted: {terms: [score, family_history]}\nsaved: {file: ../saved.json}\n"
    )


def write_inputs(folder):
    (folder / "sheets").mkdir()
    cohort = write_cohort(DESIGN, folder / "c")
    write_cohort(MIXED, folder / "m")
    write_records(cohort, folder / "c")
    write_own_genomes(folder)
    write_formats(folder, simulate_cohort(DESIGN)[1])
    write_followups(folder, cohort, write_cohort(replace(DESIGN, seed=3), folder / "new"))
    positive = np.exp(cohort.phenotypes[["Q1", "Q2"]] / cohort.phenotypes[["Q1", "Q2"]].std())
    write_table(folder / "positive.tsv", IID=cohort.people["IID"], **positive)

    outside, calls = simulate_cohort(replace(MIXED, people=3000, seed=2))
    gwas = summary_statistics(outside.variants, calls, outside.phenotypes["Q1"].to_numpy())
    for chrom, rows in gwas.groupby("chromosome"):
        write_table(folder / f"gwas{chrom}.tsv", **rows)
    write_table(folder / "sheets/studies.tsv", trait=["Q1"], file="../gwas*.tsv", overlap="none")
    terms = gwas[["rsid", "effect_allele", "other_allele"]].assign(effect_weight=gwas["beta"])
    write_table(folder / "published.txt", **terms.dropna()[::10])
    for name, chrom in {"first": 1, "second": 2}.items():
        (folder / f"{name}.region.txt").write_text(f"chr{chrom}\t0\t100000000\n")

    earlier = COHORT | QUICK | {"followup": "years.tsv", "risk_score": "Q1"}
    in_python(in_folder(folder, earlier)).save(folder / "earlier")


def in_folder(folder, options):
    """With the names of files made absolute, and without the options that are None."""
    return {
        name: folder / value if "format" in RULES[name] and value != "ignore" else value
        for name, value in options.items()
        if value is not None
    }


def in_python(options):
    if "scores" in options or {"pheno", "model"} <= set(options):
        return crosspgs.evaluate(**options, progress=False)
    trains = "pheno" in options or "followup" in options
    with warnings.catch_warnings(action="ignore"):
        return (crosspgs.cross_predict if trains else crosspgs.score)(**options, progress=False)


@pytest.fixture(scope="session")
def both(tmp_path_factory):
    """Return a function that gives the folder in which both have run a configuration."""
    inputs = shared_folder(tmp_path_factory, "runners", write_inputs)

    def run(name):
        def fill(folder):
            options = in_folder(inputs, CONFIGURATIONS[name])
            in_python(options).save(folder / "api")
            run_pipeline(folder, **options)

        return shared_folder(tmp_path_factory, f"runners {name}", fill)

    return run


def published(folder):
    """The report and the provenance say how the run was made, so they differ."""
    names = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {name for name in names if name.parts[0] not in ("provenance", "report.html")}


@pytest.mark.parametrize("name", CONFIGURATIONS)
def test_both_publish_the_same_bytes(both, name):
    command, api = both(name) / "results", both(name) / "api"
    assert published(command) == published(api)
    scores = command / ("percentiles.tsv" if name == "earlier scores" else "scores.tsv")
    assert pd.read_csv(scores, sep="\t").iloc[:, -2:].notna().any(axis=None)
    assert (command / "report.html").exists() and (api / "report.html").exists()
    differing = [
        str(file)
        for file in published(command)
        if (command / file).read_bytes() != (api / file).read_bytes()
    ]
    assert not differing


@pytest.mark.parametrize("name", CONFIGURATIONS)
def test_the_reference_describes_every_column(both, name):
    assert omissions(both(name) / "results") == []


@pytest.mark.parametrize("name", CONFIGURATIONS)
def test_the_report_marks_just_the_files_that_list_people(both, name):
    results = both(name) / "results"
    page = (results / "report.html").read_text()
    personal, summaries = (
        tuple(re.findall("<code>(.*?)</code>", page.split(f'id="{kind}"')[1].partition("</ul>")[0]))
        for kind in ("personal", "summaries")
    )
    for file in published(results):
        if file.parts[0] != "plots":
            opener = gzip.open if file.suffix == ".gz" else open
            with opener(results / file, "rb") as stream:
                lists_people = bool(re.search(rb"\bIID1?\t|^FID_IID ", stream.readline()))
            lists_people |= file.parts[0] == "people"  # each page is about one
            assert file.as_posix().startswith(personal) == lists_people, file
            assert file.as_posix().startswith(summaries) != lists_people, file


def test_every_value_of_every_choice_passes_through_the_command():
    for name, rule in RULES.items():
        used = {options.get(name, rule.get("default")) for options in CONFIGURATIONS.values()}
        assert set(rule.get("enum", [])) <= used, f"add the other values of {name} above"


def test_every_step_runs_in_nextflow(both):
    jobs = (job for name in CONFIGURATIONS for job in both(name).glob("work/*/*/made/0*"))
    ran = {job.suffix[1:].upper() for job in jobs}
    assert set(STEPS) - ran == {"SIMULATE"}  # which the toy run has


def test_small_work_shares_tasks_unless_that_is_turned_off(both):
    def tasks(name):
        trace = pd.read_csv(next(both(name).glob("results/provenance/trace.*")), sep="\t")
        return trace["process"].str.split(":").str[-1].value_counts()

    assert tasks("defaults").max() == 1 and "FIT" not in tasks("defaults")
    apart = tasks("a task for each fold")
    assert apart[["SURVEY", "GWAS", "CLUMP", "FIT", "SPLIT_VALIDATE"]].tolist() == [3, 3, 2, 2, 2]
