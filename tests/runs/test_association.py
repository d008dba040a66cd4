"""--association and --test_genotypes, through whole runs."""

import hashlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pysam
import pytest
import statsmodels.api as sm
import yaml

from association_experiments import read_ssf
from batches import lose_heterozygotes
from crosspgs import Design, InputError
from crosspgs.association import null_models, tails
from crosspgs.association.steps import run as run_step
from crosspgs.cohort.cohort import Cohort
from crosspgs.simulation.cohort import simulate_cohort, write_cohort
from crosspgs.simulation.family import family_history
from crosspgs.simulation.steps import follow
from genotype_files import blurred, lists_of_bed, write_bgen, write_pgen
from in_process import cross_predict, files_of
from preparing import counts, new_run, notes_of, write_genotypes, write_table
from vcf_files import write_vcf

TRAITS = {"binary_traits": 1, "prevalence": 0.2, "causal": 30, "h2": 0.6, "most_unmeasured": 0.2}
DESIGN = Design(people=1500, variants=450, chromosomes=3, spacing=400_000, pcs=2, **TRAITS)
QUICK = {"methods": "ct", "folds": 2, "pc_count": 0, "negative_control": False}
QUICK |= {"relatives": "ignore", "association": True, "save_model": False}
TESTING = ["INDEX_TEST_BGEN", "DECODE_TEST_VCF", "LIST_TEST_VARIANTS", "PLAN_ASSOCIATION"]
TESTING += [
    "CHECK_TEST_PEOPLE",
    "ASSOCIATE",
    "ASSOCIATE_TEST_FILE",
    "WRITE_ASSOCIATION",
    "LIST_LOCI",
]
NUMBERS = ["beta", "standard_error", "effect_allele_frequency", "p_value", "n"]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    write_cohort(DESIGN, prefix := tmp_path_factory.mktemp("association") / "c")
    return prefix


@pytest.fixture(scope="module")
def genotypes(prefix):
    """The people and variants as the writers take them, and the calls."""
    return *map(np.array, lists_of_bed(prefix.with_suffix(".bed"))), simulate_cohort(DESIGN)[1]


@pytest.fixture(scope="module")
def run(prefix):
    return cross_predict(prefix.parent, **files_of(prefix), **QUICK, loco=True, build="hg38")


@pytest.fixture
def retest(prefix, run, tmp_path):
    """Test other files with the scores of `run`."""

    def with_files(*files, **options):
        given = files_of(prefix) | QUICK | {"test_genotypes": list(files) or None} | options
        again = new_run(tmp_path, **given)
        again.workspace.files += [
            file
            for file in run.steps.workspace.files
            if file.kind in ("roster", "cohort", "final_cohort", "association_parts")
        ]
        return again.only(*TESTING)

    return with_files


def test_the_table_has_its_metadata_and_index(run):
    path = run.folder / "association/B1.tsv.gz"
    metadata = yaml.safe_load(path.with_name("B1.tsv.gz-meta.yaml").read_text())
    assert metadata["data_file_md5sum"] == hashlib.md5(path.read_bytes()).hexdigest()
    assert metadata["genome_assembly"] == "GRCh38"
    assert "score of the other chromosomes" in metadata["adjusted_covariates"]
    status = run.cohort.measured(["B1"])
    assert metadata["samples"][0]["case_count"] == (status == 1).sum()
    assert metadata["samples"][0]["control_count"] == (status == 0).sum()
    wanted = read_ssf(run.folder, "B1").query("chromosome == 2 and base_pair_location <= 9e6")
    with pysam.TabixFile(str(path)) as indexed:
        lines = list(indexed.fetch("2", 0, 9_000_000))
    assert [line.split("\t")[-1] for line in lines] == list(wanted.index) != []


def test_the_score_adds_power_and_the_loci_are_the_significant_runs(run):
    table = read_ssf(run.folder, "Q1")
    plain = pd.read_csv(run.path("loci.tsv"), sep="\t").query("trait == 'Q1'")
    significant = table.query("p_value < 5e-8")
    assert plain["significant_variants"].sum() == len(significant) > 3
    for locus in plain.itertuples():
        within = significant[significant["base_pair_location"].between(locus.start, locus.end)]
        assert within.query("chromosome == @locus.chromosome")["p_value"].idxmin() == locus.name
    assert significant["p_value"].idxmin() in run.section("association")

    heterozygosity = 2 * table["effect_allele_frequency"] * (1 - table["effect_allele_frequency"])
    variance_left = (table["standard_error"] ** 2 * table["n"] * heterozygosity).median()
    values = run.cohort.measured(["Q1"])[:, 0]
    design = np.column_stack([np.ones(len(values)), run.cohort.covariates])[~np.isnan(values)]
    squares = np.linalg.lstsq(design, values[~np.isnan(values)])[1][0]
    assert variance_left < 0.85 * squares / len(design)


def test_another_cohort_reads_the_table_as_a_published_gwas(run, tmp_path):
    write_cohort(replace(DESIGN, seed=2), tmp_path / "other")
    sheet = write_table(
        tmp_path / "sheet.tsv",
        trait=["Q1", "B1"],
        overlap="none",
        file=[str(run.folder / f"association/{trait}.tsv.gz") for trait in ("Q1", "B1")],
    )
    options = QUICK | {"association": False, "sumstats": sheet}
    other = cross_predict(tmp_path, **files_of(tmp_path / "other"), **options)
    r = other.table("metrics.tsv").set_index("score")["r"]
    assert r["Q1.external.ct"] > 0.5 and r["B1.external.ct"] > 0.25
    assert not [warning for warning in other.notes.warnings if ".tsv.gz" in warning]


def test_regenie_gets_offsets_with_a_slope_of_one(run):
    listed = (run.folder / "loco/regenie_pred.list").read_text()
    assert listed == "Q1 loco/Q1.loco\nB1 loco/B1.loco\n"
    ids = run.cohort.people["FID"] + "_" + run.cohort.people["IID"]
    for trait in ("Q1", "B1"):
        offsets = pd.read_csv(run.folder / f"loco/{trait}.loco", sep=" ", index_col="FID_IID")
        assert list(offsets.index) == list(range(1, 24)) and list(offsets) == list(ids)
        without_2 = run.table(f"loco/{trait}.tsv.gz")["chr2"]
        assert np.corrcoef(offsets.loc[2], without_2)[0, 1] > 0.99999
        y, whole = run.cohort.measured([trait])[:, 0], offsets.loc[23].to_numpy()
        design = sm.add_constant(run.cohort.covariates)
        if trait == "Q1":
            y = y / sm.OLS(y, design, missing="drop").fit().resid.std()
        model = sm.OLS if trait == "Q1" else sm.Logit
        fit = model(y, np.column_stack([design, whole]), missing="drop").fit()
        assert fit.params[-1] == pytest.approx(1, abs=1e-3)


def test_files_in_any_format_order_and_cut_give_the_same_results(
    run, genotypes, retest, tmp_path, monkeypatch
):
    people, variants, calls = genotypes
    monkeypatch.setattr(run_step, "VARIANTS_A_PIECE", 64)
    rng = np.random.default_rng(0)
    order = rng.permutation(len(people))
    people = [*people[order], "new new 1"]
    calls = np.column_stack([calls[:, order], np.ones(len(calls), np.int8)])
    dosages = np.where(calls < 0, np.nan, calls)
    backwards, even, odd = np.s_[200::-1], np.s_[200:400:2], np.s_[201:400:2]
    records = []
    for variant, row in zip(variants[400:], calls[400:], strict=True):
        chrom, name, pos, a1, a2 = variant.split()
        cells = np.array(["0/0", "0/1", "1/1", "./."])[row]
        records.append(" ".join([f"chr{chrom}", pos, name, a2, a1, ". . . GT", *cells]))
    again = retest(
        write_vcf(tmp_path / "t.vcf", [person.split()[1] for person in people], records),
        write_genotypes(tmp_path / "t.bed", people, variants[backwards], calls[backwards]),
        write_pgen(tmp_path / "even.pgen", people, variants[even], dosages[even]),
        write_bgen(tmp_path / "odd.bgen", people, variants[odd], dosages[odd]),
    )
    for trait in ("Q1", "B1"):
        first, second = read_ssf(run.folder, trait), read_ssf(again.folder, trait)
        assert list(first.index) == list(second.index)
        assert np.allclose(first["beta"], second["beta"], rtol=5e-3, atol=1e-5)
        assert np.allclose(first[NUMBERS[1:3]], second[NUMBERS[1:3]], rtol=5e-3)
    assert counts(notes_of(again))["tested only once, though in two files"] == 1
    assert counts(notes_of(again), "t.bed")["ignored: not in the cohort"] == 1


def test_dosages_of_some_people_are_tested_in_those_people(
    run, genotypes, retest, tmp_path, monkeypatch
):
    monkeypatch.setattr(null_models, "SLOPE_SD", np.inf)  # the oracle has no prior
    monkeypatch.setattr(null_models, "SLOPES_SETTLED", 1e-4)
    people, variants, calls = genotypes
    dosages = blurred(np.random.default_rng(0), calls[:40, :1000].clip(0).astype(float))
    again = retest(write_pgen(tmp_path / "t.pgen", people[:1000], variants[:40], dosages))
    assert any("t.pgen lacks" in warning for warning in notes_of(again).warnings)
    score = run.table("loco/B1.tsv.gz")["chr1"]
    slopes = sm.add_constant(run.cohort.pcs) * score.to_numpy()[:, None]
    design = sm.add_constant(np.column_stack([run.cohort.covariates, slopes]))[:1000]
    status = run.cohort.measured(["B1"])[:1000, 0]
    table = read_ssf(again.folder, "B1")
    assert table["info"].between(0.3, 0.7).all() and len(table) > 30
    for variant, row in zip(variants, dosages, strict=False):
        if (name := variant.split()[1]) in table.index:
            fit = sm.Logit(status, np.column_stack([design, row]), missing="drop").fit(disp=0)
            assert table.loc[name, "n"] == fit.nobs
            z = table.loc[name, "beta"] / table.loc[name, "standard_error"]
            assert z == pytest.approx(fit.tvalues[-1], rel=0.08, abs=0.01)


def test_files_that_cannot_be_tested_are_refused(genotypes, retest, tmp_path):
    people, variants, calls = genotypes

    def bed(name, people=people, variants=variants[:3], calls=calls[:3]):
        return write_genotypes(tmp_path / name, people, variants, calls)

    strangers = [f"x{number} x{number}" for number in range(len(people))]
    on_y, renamed = ["Y y1 5 A G"], ["NC_000001.11 v 5 A G"]
    truncated = bed("cut.bed")
    truncated.write_bytes(truncated.read_bytes()[:-9])
    for files, message in [
        ([bed("others.bed", people=strangers)], r"others\.fam: none of its 1,500 IDs"),
        ([bed("y.bed", variants=on_y, calls=calls[:1])], r"y\.bed: no variant is left"),
        ([bed("nc.bed", variants=renamed, calls=calls[:1])], "the same names in both"),
        ([bed("a.bed"), bed("b.bed")], r"a\.bed and b\.bed hold the same variants"),
        ([bed("same.bed", calls=calls[:3] * 0)], "no variant has 20 copies"),
        ([bed("one.bed", people=people[:1], calls=calls[:3, :1])], "no variant has 20 copies"),
        ([truncated], r"cut\.bed"),
        ([tmp_path / "typo.bed"], "--test_genotypes: no file matches"),
    ]:
        with pytest.raises(InputError, match=message):
            retest(*files)
    with pytest.raises(InputError, match="Leave out --validation stack"):
        retest(validation="stack")


@pytest.mark.parametrize("wrong", [1500, 900, 200])
def test_a_file_with_other_peoples_calls_is_refused(genotypes, retest, tmp_path, wrong):
    people, variants, calls = genotypes
    order = np.r_[np.roll(np.arange(wrong), 1), wrong : len(people)]
    dosages = blurred(np.random.default_rng(0), calls[:, order].clip(0).astype(float), noise=0.1)
    with pytest.raises(InputError, match=r"t\.pgen: .* have other calls than in --genotypes"):
        retest(write_pgen(tmp_path / "t.pgen", people, variants, dosages))


def test_a_few_swapped_samples_are_left_out(run, genotypes, retest, tmp_path):
    people, variants, calls = genotypes
    order = np.r_[np.roll(np.arange(10), 1), 10 : len(people)]
    again = retest(write_genotypes(tmp_path / "t.bed", people, variants, calls[:, order]))
    assert counts(notes_of(again), "t.bed")["not tested: other calls than in --genotypes"] == 10
    assert read_ssf(again.folder, "Q1")["n"].max() == read_ssf(run.folder, "Q1")["n"].max() - 10


def test_positions_that_two_builds_share_by_chance_stop_nothing(genotypes, retest, tmp_path):
    people, variants, calls = genotypes
    others = np.random.default_rng(0).permutation(calls)
    again = retest(write_genotypes(tmp_path / "t.bed", people, variants, others))
    assert any("shares too few" in warning for warning in notes_of(again).warnings)


def test_a_file_of_cases_alone_is_counted_for_that_reason(run, genotypes, retest, tmp_path):
    people, variants, calls = genotypes
    case = run.cohort.measured(["B1"])[:, 0] == 1
    again = retest(write_genotypes(tmp_path / "t.bed", people[case], variants, calls[:, case]))
    reason = "not tested for association: the trait is too rare or constant in their file"
    assert counts(notes_of(again), "B1") == {reason: len(variants)}


def test_min_mac_counts_the_people_who_have_the_trait(run, genotypes, retest):
    calls = genotypes[2]
    known = ~np.isnan(run.cohort.measured(["B1"])[:, 0]) & (calls >= 0)
    copies = (calls * known).sum(axis=1)
    minor = np.minimum(copies, 2 * known.sum(axis=1) - copies)
    limit = int(np.sort(minor)[100])
    again = retest(min_mac=limit)
    assert len(read_ssf(again.folder, "B1")) == (minor >= limit).sum()
    assert counts(notes_of(again), "B1")["tested for association"] == (minor >= limit).sum()


def test_variants_whose_missing_calls_go_with_the_trait_are_left_out(
    run, genotypes, retest, tmp_path
):
    people, variants, calls = genotypes
    bed = write_genotypes(tmp_path / "t.bed", people, variants, calls)
    lost = lose_heterozygotes(bed, calls, run.cohort.measured(["B1"])[:, 0] == 1, rate=0.8)
    table = read_ssf(retest(bed).folder, "B1")
    faulty = [variant.split()[1] for variant in variants[lost > 40]]
    assert len(faulty) > 5 and not table.index.isin(faulty).any() and len(table) > 380


def test_an_onset_is_tested_with_variants_that_were_too_many_to_train_on(prefix, tmp_path):
    cohort = simulate_cohort(DESIGN)[0]
    followup = follow(cohort, cohort.genetic["Q1"], incidence=30)
    options = files_of(prefix) | QUICK | {"pheno": None, "followup": followup, "max_variants": 300}
    onset = cross_predict(tmp_path, without=["ASSESS_RISK"], **options)
    table = read_ssf(onset.folder, "onset")
    assert len(onset.cohort.variants()) < 300 < len(table)
    calls = simulate_cohort(DESIGN)[1].clip(0)
    truth = [np.polyfit(row, cohort.genetic["Q1"], 1)[0] for row in calls]
    truth = pd.Series(truth, cohort.variants["id"])[table.index]
    assert (
        np.corrcoef(truth / table["standard_error"], table["beta"] / table["standard_error"])[0, 1]
        > 0.5
    )


def test_relatives_are_sought_even_when_the_folds_are_given(tmp_path):
    design = Design(
        people=600, variants=4000, spacing=500_000, pcs=0, sibling_pairs=100, chromosomes=8
    )
    write_cohort(design, tmp_path / "c")
    options = files_of(tmp_path / "c") | QUICK | {"relatives": "estimate", "folds": 5}
    surveyed = new_run(tmp_path, **options, fold_file=tmp_path / "c.folds.tsv").survey()
    assert len(Cohort(surveyed.folder / "final_cohort").relatives.query("kinship > 0.15")) > 90


def test_a_sample_of_a_common_alleles_dosages_gives_the_same_correction(
    genotypes, retest, tmp_path, monkeypatch
):
    people, variants, calls = genotypes
    dosages = blurred(np.random.default_rng(0), calls.clip(0).astype(float), noise=0.1)
    path = write_pgen(tmp_path / "t.pgen", people, variants, dosages)
    exact = read_ssf(retest(path).folder, "B1")
    monkeypatch.setattr(tails, "MANY_COPIES", 400)
    sampled = read_ssf(retest(path).folder, "B1")
    assert not exact["beta"].equals(sampled["beta"])
    assert np.allclose(exact[NUMBERS[:2]], sampled[NUMBERS[:2]], rtol=0.03)


def test_a_score_from_family_history_leaves_the_test_that_of_peoples_own_status(prefix, tmp_path):
    cohort, calls = simulate_cohort(DESIGN)
    reports = family_history(cohort.people["IID"], cohort.genetic["B1"], DESIGN.h2, 0.2)
    options = QUICK | {"traits": "B1", "family_history": reports, "loco": True}
    trained = cross_predict(tmp_path, **files_of(prefix), **options)
    lead = read_ssf(trained.folder, "B1").nsmallest(1, "p_value").iloc[0]
    dosages = calls[cohort.variants["id"] == lead.name][0].astype(float)
    dosages[dosages < 0] = dosages[dosages >= 0].mean()
    score = trained.table("loco/B1.tsv.gz")[f"chr{lead['chromosome']}"]
    slopes = sm.add_constant(trained.cohort.pcs) * score.to_numpy()[:, None]
    design = sm.add_constant(np.column_stack([cohort.covariates, slopes, dosages]))
    fit = sm.Logit(cohort.phenotypes["B1"].to_numpy() - 1, design, missing="drop").fit(disp=0)
    assert lead["beta"] == pytest.approx(fit.params[-1], rel=0.04)
