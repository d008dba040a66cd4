"""The weights that a run exports: rebuilt, applied by PLINK, and kept from their own cohort."""

import gzip
import subprocess
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from pgscatalog.core import ScoringFile

from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.simulation.cohort import Design, simulate_cohort, write_cohort
from crosspgs.stats.tuning import Tuning
from crosspgs.weights.scoring_file import read_scoring_file
from crosspgs.weights.training import check_overlap, squared_differences
from in_process import run_weights
from methods_experiments import on_own_folds
from packing import MAGIC, pack

DESIGN = Design(people=3000, variants=1500, causal=150, pcs=2, folds=3)
VERSION_1 = Path(__file__).parents[1] / "data" / "exported_weights_v1.txt"


@pytest.fixture(scope="module")
def cohorts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    write_cohort(DESIGN, folder / "old")
    return folder, write_cohort(replace(DESIGN, seed=2, people=6000), folder / "new")


@pytest.fixture(scope="module", params=["ct", "ct,lassosum,bayes"])
def trained(cohorts, request):
    folder, new = cohorts
    run = on_own_folds(folder, folder / "old", methods=request.param, pcs="PC1,PC2")
    return SimpleNamespace(folder=folder, new=new, run=run, file=run.folder / "weights/Q1.txt.gz")


def plink_sums(oracle, prefix, file, columns, *options):
    out = prefix.with_name("plink")
    command = [
        oracle("plink2"),
        "--bfile",
        prefix,
        "--out",
        out,
        "--threads",
        "1",
        "--memory",
        "700",
    ]
    command += ["--score", file, "1", "4", "cols=scoresums", "--score-col-nums", columns]
    subprocess.run([*command, *options], check=True, capture_output=True)
    return pd.read_csv(f"{out}.sscore", sep="\t").filter(like="_SUM").to_numpy()


def test_new_people_are_predicted_as_promised_and_as_by_plink(trained, oracle):
    scores, notes, _ = run_weights(trained.folder, [trained.folder / "new.bed"], [trained.file])
    sums, new = scores["Q1"].to_numpy(), trained.new
    everyone = Tuning.on(
        np.ones(6000, bool), new.phenotypes["Q1"].to_numpy(), new.covariates.to_numpy()
    )
    assert everyone.correlations(sums[None])[0] > trained.run.metrics.loc["Q1", "r"] - 0.02
    assert not notes.warnings
    header = read_scoring_file(trained.file, True, notes).metadata
    assert sums.mean() == pytest.approx(float(header["score_mean"]), abs=0.07)
    assert sums.std() == pytest.approx(float(header["score_sd"]), abs=0.05)
    weights = pd.read_csv(trained.file, sep="\t", comment="#")
    names = {"rsID": "#ID", "other_allele": "REF", "effect_allele": "ALT"}
    frequencies = weights[list(names)].rename(columns=names)
    frequencies["ALT_FREQS"] = weights["allelefrequency_effect"]
    frequencies.to_csv(path := trained.folder / "trained.afreq", sep="\t", index=False)
    by_plink = plink_sums(oracle, trained.folder / "new", trained.file, "6", "--read-freq", path)
    assert np.allclose(by_plink[:, 0], sums, atol=1e-4)


def test_pgscatalog_core_loads_them(trained):
    exported = pd.read_csv(trained.file, sep="\t", comment="#")
    theirs = list(ScoringFile(trained.file).normalise())
    assert [float(term.effect_weight) for term in theirs] == pytest.approx(
        list(exported.effect_weight)
    )
    assert [str(term.effect_allele) for term in theirs] == list(exported.effect_allele)


def test_dotted_names_repeated_ids_and_constant_variants_go_there_and_back(tmp_path):
    design = Design(people=600, variants=400, traits=2, pcs=1, causal=20, folds=2)
    write_cohort(design, tmp_path / "old")
    new = write_cohort(replace(design, seed=2), tmp_path / "new")
    dosages = simulate_cohort(design)[1]
    dosages[0], dosages[1] = -1, 2
    (tmp_path / "old.bed").write_bytes(MAGIC + pack(dosages).tobytes())
    bim = pd.read_csv(tmp_path / "old.bim", sep="\t", header=None)
    bim[1] = [f"rs{number // 2}" for number in range(400)]
    for name in ("old.bim", "new.bim"):
        bim.to_csv(tmp_path / name, sep="\t", header=False, index=False)
    pheno = tmp_path / "old.pheno.tsv"
    pheno.write_text(pheno.read_text().replace("Q1", "f.50.0.0").replace("Q2", "f.21001.0.0"))
    files = sorted(on_own_folds(tmp_path, tmp_path / "old").folder.glob("weights/*.gz"))
    assert "rs0" not in set(pd.read_csv(files[0], sep="\t", comment="#")["rsID"])
    scores = run_weights(tmp_path, [tmp_path / "new.bed"], files)[0]
    assert scores.filter(like="f_50_0_0").squeeze().corr(new.genetic["Q1"]) > 0.6
    assert scores.filter(like="f_21001").squeeze().corr(new.genetic["Q2"]) > 0.6


def test_the_halves_rebuild_the_recommended_score(trained, oracle):
    halves = trained.file.parent / "halves" / "Q1.tsv.gz"
    sums, scores = plink_sums(oracle, trained.folder / "old", halves, "6-11"), trained.run.scores
    pcs = pd.read_csv(trained.folder / "old.covar.tsv", sep="\t")[["PC1", "PC2"]].assign(one=1)
    for column, (fold, half) in enumerate(np.ndindex(3, 2)):
        inside = (scores["fold"] == fold + 1).to_numpy()
        x, raw = pcs.to_numpy()[inside], sums[inside, column]
        rebuilt, in_half = raw - x @ np.linalg.lstsq(x, raw)[0], scores["half"][inside] == half + 1
        assert np.allclose(rebuilt[in_half], scores["Q1"][inside][in_half], atol=1e-4)


@pytest.mark.parametrize("people", [3000, 1500])
def test_the_training_cohort_and_a_part_of_it_are_refused(trained, people):
    keep = trained.folder / "keep.txt"
    trained.run.scores[["FID", "IID"]][:people].to_csv(keep, sep="\t", index=False)
    with pytest.raises(InputError, match="must be in the cohort that trained it"):
        run_weights(trained.folder, [trained.folder / "old.bed"], [trained.file], keep=keep)


@pytest.mark.parametrize(("variants", "copies"), [(3, 1), (40, 1), (60, 50), (2000, 5)])
def test_new_people_are_not_accused_however_few_or_alike_the_variants(variants, copies):
    rng, notes = np.random.default_rng(variants), Notes()
    for _ in range(200):
        squares = np.repeat(rng.chisquare(1, variants), copies) * (1 / 500 + 1 / 9000)
        check_overlap("w.txt", squares, 500, 9000, notes, declared=True)
    assert not notes.warnings


def frequencies_apart(people, shared, variance=1):
    """Those of 200,000 variants, between these people and a training cohort of 100,000."""
    rng, trained = np.random.default_rng(people), np.full(200_000, 0.3)
    error = 0.42 * variance * (1 / people + 1e-5 - 2e-5 * shared / people)
    mean = rng.normal(2 * trained, np.sqrt(error))
    return squared_differences(mean, np.full(len(mean), 0.42 * variance), trained)


def test_a_small_part_of_a_large_cohort_is_refused_whether_seen_or_not():
    notes = Notes()
    with pytest.raises(InputError, match="must be in the cohort that trained it"):
        check_overlap("w.txt", frequencies_apart(2000, 2000), 2000, 100_000, notes)
    check_overlap("w.txt", frequencies_apart(100, 100), 100, 100_000, notes, declared=True)
    assert not notes.warnings
    with pytest.raises(InputError, match=r"cannot tell.*--weights_overlap none"):
        check_overlap("w.txt", frequencies_apart(100, 100), 100, 100_000, notes)
    check_overlap("w.txt", frequencies_apart(10, 10), 10, 100_000, notes)
    assert "cannot tell" in notes.warnings[0]


def test_new_people_with_poorly_imputed_dosages_pass():
    notes = Notes()
    check_overlap("w.txt", frequencies_apart(50_000, 0, variance=0.7), 50_000, 100_000, notes)
    assert not notes.warnings


def test_samples_with_the_same_mix_of_ancestries_are_separate():
    rng = np.random.default_rng(1)
    ancestral = rng.uniform(0.2, 0.8, 20_000)
    frequencies = rng.beta(ancestral * 7, (1 - ancestral) * 7, (5, 20_000))  # Fst 0.125
    old, new = rng.binomial(2, frequencies.repeat(60, axis=0), (2, 300, 20_000))

    def check(calls):
        squares = squared_differences(calls.mean(0), calls.var(0), old.mean(0) / 2)
        check_overlap("w.txt", squares, 300, 300, Notes())

    check(new)
    new[::5] = old[::5]
    with pytest.raises(InputError, match=r"about [56]\d of them"):
        check(new)


def test_a_small_overlap_is_refused_unless_declared_none():
    squares, notes = np.random.default_rng(1).chisquare(1, 50_000) * 0.9 * 2 / 5000, Notes()
    with pytest.raises(InputError, match="closely related"):
        check_overlap("w.txt", squares, 5000, 5000, notes)
    check_overlap("w.txt", squares, 5000, 5000, notes, declared=True)
    assert "closely related" in notes.warnings[0]


def test_version_1_opens_and_a_later_one_asks_for_an_update(tmp_path):
    file = read_scoring_file(VERSION_1, True, Notes())
    assert file.trained_on == 3000
    assert file.terms["one"].tolist() == [0.5, -0.25, 0.125]
    assert file.terms["frequency"].tolist() == [0.25, 0.5, 0.875]
    later = tmp_path / "later.txt.gz"
    later.write_bytes(gzip.compress(VERSION_1.read_bytes().replace(b"version=1", b"version=99")))
    with pytest.raises(InputError, match="Update crosspgs"):
        read_scoring_file(later, True, Notes())
