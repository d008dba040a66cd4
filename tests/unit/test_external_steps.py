"""From a sheet and a GWAS file to the statistics that the meta-analysis takes."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bed_reader import open_bed

from crosspgs.cohort.cohort import Cohort
from crosspgs.errors import InputError
from crosspgs.external.direction import judge_direction
from crosspgs.external.files import load_external
from crosspgs.external.steps.align import AlignSettings, align_sumstats
from crosspgs.external.steps.match import StudySettings, match_sumstats
from crosspgs.notes import Notes
from crosspgs.simulation.cohort import Design, simulate_cohort, write_cohort
from crosspgs.simulation.sumstats import summary_statistics
from in_process import files_of, section
from preparing import counts, new_run, run_prepare, write_table
from sumstats_examples import disguised

DESIGN = {"variants": 400, "binary_traits": 1, "pcs": 1, "causal": 20}


class Genotyped:
    """A prepared cohort with its variants' statistics."""

    def __init__(self, folder, bed, pheno):
        self.folder, (self.cohort, _) = folder, run_prepare(folder, [bed], pheno=pheno)
        dosages = open_bed(bed).read()[:, self.cohort.variants().row]
        statistics = {"mean": np.nanmean(dosages, axis=0), "sd": np.nanstd(dosages, axis=0)}
        Cohort.save(self.cohort.folder, statistics=pd.DataFrame(statistics).assign(usable=True))

    def match(self, *parts, trait="Q1", chain=None, **study):
        self.out = out = Path(tempfile.mkdtemp(dir=self.folder))
        files = [
            part if isinstance(part, Path) else write_table(out / f"gwas{k}.tsv", **part)
            for k, part in enumerate(parts)
        ]
        match_sumstats(
            StudySettings(chain),
            {"trait": trait, "file": "gwas*"} | study,
            self.cohort.folder,
            files,
            out,
        )

    def align(self, *parts, trait="Q1", **study):
        self.match(*parts, trait=trait, **study)
        out = self.out
        matched = list(out.glob("matched_*"))
        align_sumstats(AlignSettings(1), self.cohort.folder, matched, [], [], out)
        notes = Notes.load(sorted(out.glob("*.notes.json")))
        self.counts, self.warnings = counts(notes, trait), " ".join(notes.warnings)
        return load_external(out, self.cohort.layout.traits.index(trait)).sources["external"].gwas


@pytest.fixture(scope="module")
def genotyped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("genotyped")
    write_cohort(Design(people=1000, **DESIGN), folder / "c")
    return Genotyped(folder, folder / "c.bed", folder / "c.pheno.tsv")


@pytest.fixture(scope="module")
def gwas():
    study, dosages = simulate_cohort(Design(people=3000, seed=2, **DESIGN))
    return summary_statistics(study.variants, dosages, study.phenotypes.Q1.to_numpy())


def test_a_clean_file_is_used_whole(genotyped, gwas):
    aligned = genotyped.align(gwas)
    assert aligned.z == pytest.approx((gwas.beta / gwas.standard_error).to_numpy(), rel=1e-5)
    assert np.median(aligned.n) == pytest.approx(gwas.n.median(), rel=0.01)
    assert (
        genotyped.counts == {"in the file": 400, "matched": 400, "used": 400}
        and not genotyped.warnings
    )


def test_alleles_units_order_and_parts_change_nothing(genotyped, gwas):
    clean, messy = genotyped.align(gwas), disguised(gwas)
    aligned = genotyped.align(messy[:150], messy[150:])
    assert aligned.z == pytest.approx(clean.z, rel=1e-5) and aligned.n == pytest.approx(
        clean.n, rel=1e-5
    )
    assert all(
        100 < genotyped.counts[what] < 300
        for what in genotyped.counts
        if what.startswith("matched ")
    )
    assert len(genotyped.counts) == 6 and not genotyped.warnings


def test_each_dropped_row_has_one_reason(genotyped, gwas):
    rows = pd.concat([gwas, gwas[:2]], ignore_index=True)
    rows.loc[1, "beta"] *= 2
    rows.loc[2, ["base_pair_location", "rsid"]] = 1, "rs0"
    rows.loc[3, "other_allele"] = "AAT"
    rows.loc[4, "beta"] = np.nan
    rows.loc[5, "effect_allele_frequency"] += 0.4
    rows.loc[6, ["beta", "standard_error"]] *= 3
    aligned = genotyped.align(rows)
    assert np.flatnonzero(np.isnan(aligned.z)).tolist() == [1, 2, 3, 4, 5, 6]
    dropped = [count for what, count in genotyped.counts.items() if "left out" in what]
    assert sorted(dropped) == [1] * 6 + [2] and sum(dropped) + genotyped.counts["used"] == len(rows)


def test_another_build_needs_ids(genotyped, gwas):
    moved = gwas.assign(base_pair_location=gwas.base_pair_location + 12_345)
    assert np.array_equal(genotyped.align(gwas).z, genotyped.align(moved).z)
    assert "another genome build" in genotyped.warnings
    with pytest.raises(InputError, match="another genome build"):
        genotyped.align(moved.drop(columns="rsid"))


def test_a_file_with_no_positions_matches_on_ids(genotyped, gwas):
    unplaced = gwas.drop(columns=["chromosome", "base_pair_location"])
    assert (
        np.array_equal(genotyped.align(gwas).z, genotyped.align(unplaced).z)
        and not genotyped.warnings
    )
    with pytest.raises(InputError, match="It has no positions"):
        genotyped.align(unplaced.assign(rsid="rs" + unplaced.rsid))


def test_the_sample_size_must_come_from_somewhere(genotyped, gwas):
    for sizeless in (gwas.drop(columns="n"), gwas.assign(n=np.nan)):
        with pytest.raises(InputError, match="Put n, or n_cases and n_controls"):
            genotyped.align(sizeless)
        assert np.median(genotyped.align(sizeless, sizes={"n": 5000}).n) == pytest.approx(
            5000, rel=0.01
        )
    # These errors are those of a trait with variance 1.1, and log odds have 4 in its place.
    ratios = gwas.assign(odds_ratio=np.exp(gwas.beta)).drop(columns=["n", "beta"])
    assert np.median(genotyped.align(ratios, trait="B1").n) == pytest.approx(
        4 * 2950 / 1.1, rel=0.1
    )


def test_z_and_n_alone(genotyped, gwas):
    rows = gwas.iloc[:, :4].assign(Z=gwas.beta / gwas.standard_error, N=gwas.n)
    aligned = genotyped.align(rows, reverse=True)
    assert aligned.z == pytest.approx(-rows.Z.to_numpy()) and np.array_equal(aligned.n, gwas.n)


def test_a_study_that_lost_a_chromosome_stops_and_a_sparse_one_does_not(genotyped, gwas):
    first = gwas[gwas.chromosome == "1"]
    with pytest.raises(InputError, match=r"nothing on chromosome 2.*`partial`"):
        genotyped.match(first)
    assert np.isfinite(genotyped.align(first[::20]).z).sum() == 10


@pytest.mark.parametrize("reverse", [None, False])
def test_a_weakly_reversed_study_stops_until_the_sheet_settles_it(genotyped, gwas, reverse):
    study = genotyped.align(gwas, reverse=reverse)
    notes = Notes()
    judge_direction("Q1", -2.4, study, notes)
    assert not notes.warnings
    if reverse is None:
        with pytest.raises(InputError, match="put no there"):
            judge_direction("Q1", -3, study, notes)
    else:
        judge_direction("Q1", -3, study, notes)
        assert "taken for chance" in notes.warnings[0]
    with pytest.raises(InputError, match="are reversed"):
        judge_direction("Q1", -4.1, study, notes)


def test_columns_and_rows_that_are_not_read_are_counted(genotyped, gwas):
    rows = gwas.assign(quality=1.0, ci_lower=0.0, test="ADD")
    rows.loc[:2, "test"] = "DOM"
    genotyped.align(rows, columns={"test": "test"})
    assert (
        genotyped.counts["left out: not the additive test"] == 3 and genotyped.counts["used"] == 397
    )
    notes = Notes.load(genotyped.out.glob("*.notes.json"))
    assert counts(notes, "gwas0.tsv") == {"not read: quality, ci_lower": 2}


def test_an_ancestry_label_that_chooses_nothing_is_counted(genotyped, gwas):
    genotyped.align(gwas, ancestry="EAS")
    assert genotyped.counts["chooses no LD: no group of the cohort is labelled EAS"] == 1


def test_what_a_reader_of_the_results_is_warned_of(genotyped, gwas):
    genotyped.align(gwas[gwas.chromosome == "1"], partial=True)
    assert "nothing on chromosome 2" in genotyped.warnings
    aligned = genotyped.align(gwas.assign(effect_allele_frequency=1 - gwas.effect_allele_frequency))
    assert aligned.mirrored_frequencies and np.isfinite(aligned.z).all()


def test_the_sheets_traits_must_be_the_runs(genotyped, tmp_path):
    sheet = write_table(tmp_path / "sheet.tsv", trait=["q1", "bmi"], file=["a", "b"])
    files = files_of(next(genotyped.folder.glob("*.bed")).with_suffix("")) | {"sumstats": sheet}
    with pytest.raises(InputError, match="it names bmi, but this run's traits are Q1, B1"):
        new_run(tmp_path, **files).prepare().only("PLAN_RUN")
    run = new_run(tmp_path, **files, traits="Q1,B1").prepare().only("PLAN_RUN")
    studies = [job["values"]["study"] for job in run.waiting if job["step"] == "MATCH_SUMSTATS"]
    assert [study["trait"] for study in studies] == ["Q1"]
    with pytest.raises(InputError, match="--sumstats: no file matches a"):
        run.only("MATCH_SUMSTATS")


def test_real_height_statistics_match_their_genotypes(public_data, tmp_path):
    folder = public_data / "genotypes" / "magenpy_1000g_chr22"
    bed, file = folder / "1000G_eur_chr22.bed", folder / "ukb_height_chr22.fastGWA.gz"
    with open_bed(bed) as fileset:
        pheno = write_table(tmp_path / "p.tsv", IID=fileset.iid, Q1=np.sqrt(np.arange(378)))
    real = Genotyped(tmp_path, bed, pheno)
    aligned, variants = real.align(file), real.cohort.variants()
    published = pd.read_csv(file, sep="\t").set_index("SNP").reindex(variants.id)
    sign = np.where(published.A1.to_numpy() == variants.a1.to_numpy(), 1, -1)
    used = np.isfinite(aligned.z)
    assert aligned.z[used] == pytest.approx(
        (sign * published.BETA / published.SE)[used].to_numpy(), rel=1e-5
    )
    ambiguous = (published.A1 + published.A2).isin(["AT", "TA", "CG", "GC"]).sum()
    assert real.counts["matched"] == real.counts["in the file"] - ambiguous
    assert used.sum() > 0.999 * real.counts["matched"] and not real.warnings
    page = section(real.out, "external")
    assert "fastGWA" in page and "beta=BETA" in page and "effect_allele=A1" in page


def log_odds(gwas, effective, **columns):
    """The GWAS with the standard errors of a logistic regression of this effective size."""
    p = gwas.effect_allele_frequency
    se = 2 / np.sqrt(effective * 2 * p * (1 - p))
    beta = gwas.beta / gwas.standard_error * se
    return gwas.drop(columns="n").assign(beta=beta, standard_error=se, **columns)


@pytest.mark.parametrize(
    "stated",
    [
        {"NEFF": 1800, "NCAS": 1000, "NCON": 9000},
        {"NEFF": 3600, "NCAS": 1000, "NCON": 9000},
        {"NEFF": 1800, "NCAS": 1000, "NCON": 90_000},  # a meta-analysis, below its pooled counts
        {"NEFF": 1800},
        {"NEFF": 3600},
        {"Neff_half": 1800},
        {"NEFFDIV2": 1800},
        {"NCAS": 10_000, "NCON": 90_000},
    ],
    ids=str,
)
def test_a_stated_size_is_held_against_the_counts_and_standard_errors(genotyped, gwas, stated):
    aligned = genotyped.align(log_odds(gwas, 3600, **stated), trait="B1")
    assert np.median(aligned.n) == pytest.approx(3600, rel=0.03)


def test_standard_errors_that_fit_no_model_of_the_counts_stop_the_run(genotyped, gwas):
    with pytest.raises(InputError, match="standard errors do not fit the file's cases"):
        genotyped.align(log_odds(gwas, 3600, NCAS=10, NCON=10), trait="B1")
    linear = log_odds(gwas, 4 * 10_000 / 0.09, NCAS=1000, NCON=9000)
    assert np.median(genotyped.align(linear, trait="B1").n) == pytest.approx(3600, rel=0.03)


@pytest.mark.parametrize(
    ("file", "study", "message"),
    [
        ({"n": np.nan}, {}, "nothing gives its sample size"),
        ({"n": 0.98}, {}, "n is typically 0.98, which is not a number of people"),
        ({"n": 3e9}, {}, "not a number of people"),
        ({}, {"sizes": {"n": 300_000}}, "300,000 by the sheet's n, but .* put n= in"),
        ({}, {"sizes": {"n_cases": 10, "n_controls": 90}}, "by the sheet's cases and controls"),
        ({"n_cases": 10, "n_controls": 90}, {}, "does not fit its 10 cases and 90 controls"),
        ({"n_cases": 30_000}, {}, "n_cases is larger than its n"),
        ({"n_cases": 100, "Neff": 3000}, {}, "n_effective of 3,000 does not fit"),
        ({"standard_error": np.nan, "n_cases": 1500, "Neff": 1000}, {}, "n_effective of 1,000"),
        ({"standard_error": np.nan}, {"trait": "B1"}, "may count cases and controls together"),
        ({"base_pair_location": 1, "rsid": "x"}, {}, "another genome build"),
    ],
)
def test_what_a_file_alone_can_show_is_refused_before_any_genotype(
    genotyped, gwas, file, study, message
):
    with pytest.raises(InputError, match=message):
        genotyped.match(gwas.assign(**file), **study)


def test_the_remedies_for_a_doubtful_size_work(genotyped, gwas):
    aligned = genotyped.align(gwas, sizes={"n": 300_000}, columns={"n": ""})
    assert np.median(aligned.n) == pytest.approx(300_000, rel=0.01)
    aligned = genotyped.align(
        gwas.drop(columns="standard_error"), trait="B1", sizes={"n_effective": 900}
    )
    assert aligned.n.max() == pytest.approx(900, rel=0.01)


def test_a_chain_lifts_a_study_that_needs_it_and_no_other(genotyped, gwas, tmp_path):
    chain, shift, size = tmp_path / "a.chain", 12_345, 10**9
    chain.write_text(
        "".join(
            f"chain 1 chr{name} {2 * size} + {shift} {size + shift} "
            f"chr{name} {size} + 0 {size} {name}\n{size}\n\n"
            for name in gwas.chromosome.unique()
        )
    )
    clean, nameless = genotyped.align(gwas), gwas.drop(columns="rsid")
    assert (
        np.array_equal(genotyped.align(nameless, chain=chain).z, clean.z)
        and len(genotyped.counts) == 3
    )
    moved = nameless.assign(base_pair_location=gwas.base_pair_location + shift)
    moved.loc[0, "base_pair_location"] = 5
    assert (
        np.array_equal(genotyped.align(moved, chain=chain).z[1:], clean.z[1:])
        and not genotyped.warnings
    )
    assert (genotyped.counts["with no place through --chain"], genotyped.counts["used"]) == (1, 399)
