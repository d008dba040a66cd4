"""Whole runs on cohorts as a biobank delivers them: with relatives, ancestry and bad calls."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from crosspgs.cohort.kin import pairs
from crosspgs.errors import InputError
from crosspgs.population import panel
from crosspgs.population.quality import missing_calls, off_hardy_weinberg
from crosspgs.population.steps import survey
from crosspgs.scoring.table import write_scores
from crosspgs.simulation.cohort import Design, simulate_cohort, write_cohort
from crosspgs.tables.write import write_tsv
from in_process import AS_PLINK, cross_predict, files_of, surveyed
from packing import MAGIC, pack
from preparing import counts, run_prepare, write_genotypes, write_table

GENOME = {"variants": 3000, "chromosomes": 6, "spacing": 900_000}
SMALL = Design(people=800, **GENOME, pcs=0, sibling_pairs=100, minority=0.25, fst=0.05)
QUICK = {"methods": "ct", "folds": 2}


def table(folder, name):
    return pd.read_csv(folder / name, sep="\t")


def halves_of(folder):
    folds = table(folder, "folds.tsv")
    return (2 * folds["fold"] + folds["half"]).to_numpy()


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("small") / "c"
    return write_cohort(SMALL, prefix), files_of(prefix)


def test_siblings_stay_together_and_give_no_signal(tmp_path):
    shared = {"sibling_pairs": 1000, "shared_environment": 0.9, "h2": 0.1}
    cohort = write_cohort(Design(2000, **GENOME, **shared, traits=0, null_traits=1), tmp_path / "c")
    files = files_of(tmp_path / "c")
    run = cross_predict(tmp_path, **files, **QUICK)
    assert not np.diff(halves_of(run.folder)[cohort.siblings]).any()
    assert run.metrics.loc["N1", "r_low"] < 0
    fooled = cross_predict(tmp_path, **files, **QUICK, relatives="ignore")
    assert fooled.metrics.loc["N1", "r_low"] > 0.05


def test_siblings_stay_together_with_few_variants(tmp_path):
    design = Design(people=3000, pcs=2, sibling_pairs=150)
    siblings = write_cohort(design, tmp_path / "c").siblings
    folder, notes = surveyed(tmp_path, **files_of(tmp_path / "c"))
    halves, listed = halves_of(folder), table(folder, "relatives.tsv")
    assert (np.diff(halves[siblings]) == 0).mean() > 0.93
    assert np.ptp(np.bincount(halves)[3:]) <= 1
    assert not notes.warnings

    true = {(f"s1_{one + 1}", f"s1_{other + 1}") for one, other in np.sort(siblings)}
    false = [pair not in true for pair in zip(listed["IID1"], listed["IID2"], strict=True)]
    assert (listed["source"][false] != "possible").sum() < 0.01 * design.people < sum(false)
    sources, told = listed["source"].value_counts(), counts(notes, unit="pairs")
    assert (told["related"], told["possibly related"]) == tuple(sources[["genotypes", "possible"]])


def test_variants_that_cannot_tell_siblings_are_warned_of(tmp_path):
    write_cohort(Design(people=600, variants=100, pcs=2), tmp_path / "c")
    _, notes = surveyed(tmp_path, **files_of(tmp_path / "c"))
    assert "If the cohort has siblings, give a table in --relatives" in " ".join(notes.warnings)
    assert not surveyed(tmp_path, **files_of(tmp_path / "c"), relatives="ignore")[1].warnings


def test_ancestry_gives_no_signal_and_no_offset(tmp_path):
    design = Design(3000, **GENOME, pcs=0, traits=0, null_traits=1, minority=0.2, ancestry_effect=1)
    minority = write_cohort(design, tmp_path / "c").people["minority"].to_numpy()
    files = files_of(tmp_path / "c")
    run = cross_predict(tmp_path, **files, **QUICK)
    assert abs(np.corrcoef(run.table("pcs.tsv")["PC1"], minority)[0, 1]) > 0.99
    trait = pd.read_csv(files["pheno"], sep="\t")["N1"]
    assert abs(run.scores["N1"].corr(trait)) < 0.08
    assert run.scores[minority].groupby(["fold", "half"])["N1"].mean().abs().max() < 0.25
    fooled = cross_predict(tmp_path, **files, **QUICK, pcs="none")
    assert fooled.scores["N1"].corr(trait) > 0.25


def test_the_runs_own_tables_repeat_it(tmp_path, small):
    first = cross_predict(tmp_path, **small[1], **QUICK)
    again = cross_predict(tmp_path, **small[1], **QUICK, fold_file=first.folder / "folds.tsv")
    pd.testing.assert_frame_equal(first.scores, again.scores)
    assert not list(again.folder.glob("pairs/*"))
    given = {"relatives": first.folder / "relatives.tsv", "covar": first.folder / "pcs.tsv"}
    folder, _ = surveyed(tmp_path, **small[1] | given, **QUICK)
    assert (halves_of(folder) == halves_of(first.folder)).all()
    assert not (folder / "pcs.tsv").exists()
    folder, _ = surveyed(tmp_path, **small[1] | given, **QUICK, pc_count=0)
    assert not list(folder.glob("samples/*.panel"))


def test_files_blocks_and_order_change_nothing(tmp_path, small, monkeypatch):
    monkeypatch.setattr(survey, "PANEL_VARIANTS", 2300)
    whole, _ = surveyed(tmp_path, **small[1])
    write_cohort(replace(SMALL, split_by_chromosome=True), tmp_path / "c")
    files, order = files_of(tmp_path / "c"), np.random.default_rng(1).permutation(SMALL.people)
    for bed, part in zip(files["beds"], np.split(simulate_cohort(SMALL)[1], 6), strict=True):
        bed.write_bytes(MAGIC + pack(part[:, order]).tobytes())
        fam = bed.with_suffix(".fam")
        fam.write_text("".join(np.array(fam.read_text().splitlines(True))[order]))
    monkeypatch.setattr(panel, "PEOPLE_A_BLOCK", 300)
    parts, _ = surveyed(tmp_path, **files, threads=2)
    assert len(list(parts.glob("pairs/*"))) == 3
    assert (halves_of(parts) == halves_of(whole)[order]).all()
    pcs = [table(folder, "pcs.tsv").filter(like="PC").to_numpy() for folder in (whole, parts)]
    np.testing.assert_allclose(pcs[0][order], pcs[1], atol=1e-3)


def test_only_train_keep_trains_but_everyone_is_scored_and_measured(tmp_path, small):
    cohort, files = small
    people, outside = cohort.people, cohort.people["minority"].to_numpy()
    write_tsv(people.loc[~outside, ["FID", "IID"]], tmp_path / "train.txt")
    group = np.where(outside, np.where(people.index % 3, "AFR", "afr"), "EUR")
    options = QUICK | {"train_keep": tmp_path / "train.txt", "ancestry": "Group"}
    runs = []
    for trait in (cohort.phenotypes["Q1"], cohort.phenotypes["Q1"].mask(outside, people.index % 7)):
        pheno = write_table(tmp_path / "p.tsv", IID=people["IID"], Q1=trait + 0.5, group=group)
        runs.append(cross_predict(tmp_path, **files | {"pheno": pheno}, **options))
    pd.testing.assert_frame_equal(runs[0].scores, runs[1].scores)
    assert runs[0].scores["Q1"][outside].std() > 0.5
    sizes = runs[0].table("metrics.tsv").groupby("group")["n"].max()
    assert sizes[["AFR", "EUR"]].tolist() == [outside.sum(), (~outside).sum()]
    assert np.ptp(np.bincount(halves_of(runs[0].folder)[~outside])[3:]) <= 1

    write_tsv(people.loc[:30, ["IID"]], tmp_path / "train.txt")
    with pytest.raises(InputError, match="too few people with a value in --train_keep"):
        run_prepare(tmp_path, **files, train_keep=tmp_path / "train.txt")
    with pytest.raises(InputError, match='--ancestry names "race"'):
        run_prepare(tmp_path, **files, ancestry="race")


def test_poor_calls_are_left_out_and_counted(tmp_path):
    design = Design(people=600, variants=400, pcs=2, missing=0.002)
    write_cohort(design, tmp_path / "c")
    dosages, files = simulate_cohort(design)[1], files_of(tmp_path / "c")
    dosages[10], dosages[20] = 1, 2 * (np.arange(600) % 2)
    dosages[::5, 3], dosages[:, 4] = -1, -1
    files["beds"][0].write_bytes(MAGIC + pack(dosages).tobytes())
    run = cross_predict(tmp_path, **files, **QUICK)
    statistics = pd.read_parquet(run.folder / "statistics.parquet")
    assert list(np.flatnonzero(statistics["off_hwe"])) == [10, 20]
    assert not statistics["usable"][[10, 20]].any()
    assert counts(run.notes)["scored, after quality control"] == 598
    assert run.metrics.loc["Q1", "n"] == 598
    np.testing.assert_allclose(run.table("low_call_rate.tsv")["missing"], [0.2, 1], atol=0.02)

    run.scores[["FID", "IID"]].assign(published=np.arange(600)).to_parquet(tmp_path / "weights")
    parts = [run.folder / "cross_predicted.parquet", tmp_path / "weights"]
    write_scores(parts, run.cohort.people["passed"].to_numpy(), {}, tmp_path / "scores.tsv")
    assert list(table(tmp_path, "scores.tsv")["published"][:5]) == [0, 1, 2, 5, 6]

    _, notes = surveyed(tmp_path, **files, **AS_PLINK)
    assert not [what for what in counts(notes) if what.startswith("left out")]
    with pytest.raises(InputError, match="--max_person_missing"):
        surveyed(tmp_path, **files, max_person_missing=0)


def test_a_variant_that_cannot_train_gets_no_weight_and_is_counted(tmp_path):
    design = Design(people=300, variants=60, pcs=2, folds=2, missing=0)
    fold = write_cohort(design, tmp_path / "c").people["fold"]
    dosages, files = simulate_cohort(design)[1], files_of(tmp_path / "c")
    dosages[0], dosages[1] = -1, np.where(fold == 1, np.arange(300) % 3, 0)
    files["beds"][0].write_bytes(MAGIC + pack(dosages).tobytes())
    options = QUICK | AS_PLINK | {"fold_file": tmp_path / "c.folds.tsv", "clump_kb": 0}
    run = cross_predict(tmp_path, **files, **options)
    assert np.isfinite(run.scores["Q1"]).all()
    for k, unused in ((1, {"v1", "v2"}), (2, {"v1"})):
        used = set(run.path(f"clumps/Q1.cohort.fold{k}.txt").read_text().split())
        assert {"v1", "v2"} - used == unused
        told = [
            n for what, n in counts(run.notes, "Q1").items() if f"no weight in fold {k}" in what
        ]
        assert told == [60 - len(used)]


@pytest.mark.parametrize(
    ("fst", "inbreeding", "faults"),
    [(0.001, 0, [0, 1]), (0.3, 0, [0]), (0.001, 0.95, [0]), (0.001, 1, [0]), (0.001, -0.3, [0, 1])],
    ids=["random mating", "two populations", "inbred", "wholly inbred", "a cross"],
)
def test_hardy_weinberg_flags_only_faulty_assays(fst, inbreeding, faults):
    rng, people = np.random.default_rng(1), 100_000
    ancestral = rng.uniform(0.3, 0.7, 5000)
    p = rng.beta(*(np.array([ancestral, 1 - ancestral]) * (1 / fst - 1)), size=(2, 5000))
    heterozygosity = (
        rng.binomial(people, (2 * p * (1 - p)).mean(axis=0) * (1 - inbreeding)) / people
    )
    variants = pd.DataFrame({"frequency": p.mean(axis=0), "heterozygosity": heterozygosity})
    variants.loc[:1] = [[0.5, 1], [0.5, 0]]
    assert list(np.flatnonzero(off_hardy_weinberg(variants.assign(called=people), 1e-10))) == faults
    assert not off_hardy_weinberg(variants.assign(called=20), 1e-10).any()


def test_missing_calls_are_counted_by_person():
    dosages = np.random.default_rng(1).integers(-1, 3, (700, 256), dtype=np.int8)
    dosages[:, 0] = -1
    assert (missing_calls(pack(dosages).view(np.uint64)) == (dosages < 0).sum(axis=0)).all()


TABLES = {
    "UK Biobank": "ID1 ID2 HetHet IBS0 Kinship\n01 3 .1 0 .25\n-2 4 .1 0 .25\n4 5 .1 0 .01\n",
    "plink2": "#FID1\tIID1\tFID2\tIID2\tKINSHIP\nf\t3\tf\t01\t0.25\nf\t4\tg\t5\t-inf\n",
    "KING .kin": "FID\tID1\tID2\tN_SNP\tPhi\tKinship\nf\t01\t3\t9\t0.25\t0.25\n",
    "spreadsheet": "Relatives;;\r\nid1;id2;kinship\r\n01;3;0,25\r\n;;\r\n3;01;0,25\r\n",
    "PLINK 1.9": " FID1 IID1 FID2 IID2 PI_HAT\n  f  01  f  3  0.5\n",
}


def prepared_with(folder, text, **options):
    bed = write_genotypes(folder / "g.bed", ["f 1", "f 01", "f 3", "f 4", "g 5"])
    (folder / "kin.txt").write_text(text, newline="")
    return run_prepare(folder, [bed], relatives=folder / "kin.txt", **options)[0]


@pytest.mark.parametrize("dialect", TABLES)
def test_kinship_tables_are_read(tmp_path, dialect):
    (tmp_path / "remove.txt").write_text("f 1\n")
    cohort = prepared_with(tmp_path, TABLES[dialect], remove=tmp_path / "remove.txt")
    assert cohort.relatives.drop(columns="siblings").values.tolist() == [[0, 1, 0.25, "table"]]


def test_a_table_with_another_projects_ids_does_not_turn_the_search_off(tmp_path, small):
    cohort, files = small
    ids = [*cohort.people["IID"][:2], *(f"other{number}" for number in range(98))]
    wrong = write_table(tmp_path / "kin.tsv", ID1=ids[::2], ID2=ids[1::2], Kinship=0.25)
    folder, notes = surveyed(tmp_path, **files, relatives=wrong)
    assert not np.diff(halves_of(folder)[cohort.siblings]).any()
    assert "98% of its related pairs" in notes.warnings[0]


def test_the_runs_own_table_keeps_pairs_just_under_the_usual_cutoff(tmp_path):
    cohort = prepared_with(tmp_path, "IID1 IID2 KINSHIP same_half\n01 3 .04 yes\n")
    assert len(cohort.relatives) == 1


def test_pcs_need_no_list_of_pairs(tmp_path, small, monkeypatch):
    monkeypatch.setattr(pairs, "MAX_PAIRS", 10)
    folder, _ = surveyed(tmp_path, **small[1], relatives="ignore")
    assert abs(table(folder, "pcs.tsv")["PC1"].corr(small[0].people["minority"])) > 0.95


@pytest.mark.parametrize(("pair", "searched"), [("f 4 g 5", True), ("f 3 f 4", False)])
def test_a_table_with_no_pair_within_a_family_leaves_the_search_on(tmp_path, pair, searched):
    cohort = prepared_with(tmp_path, f"FID1 ID1 FID2 ID2 Kinship\n{pair} .25\n")
    assert cohort.layout.doubtful_relatives == searched


def test_a_table_may_list_no_pair(tmp_path):
    assert prepared_with(tmp_path, "#FID1\tIID1\tFID2\tIID2\tKINSHIP\n").relatives.empty


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ID1 ID2 IBS0\n1 3 0\n", "needs the columns"),
        ("ID1 ID2 Kinship\na b .25\n", 'it has "a"'),
        ("ID1 ID2 Kinship\n1 3 25\n", "line 2"),
        ("ID1 ID2 Kinship\n1 3 .25\n1 4 sib\n", "line 3"),
    ],
)
def test_a_bad_kinship_table_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        prepared_with(tmp_path, text)


def test_too_few_variants_for_pcs_are_refused(tmp_path):
    write_cohort(Design(people=200, variants=30, pcs=0), tmp_path / "c")
    with pytest.raises(InputError, match="--pcs none"):
        surveyed(tmp_path, **files_of(tmp_path / "c"))
