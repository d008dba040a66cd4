"""Scores as PRS-CS, LDAK and OmicsPred write them: their files' names and their columns."""

import numpy as np
import pytest

import crosspgs
from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.weights.scoring_file import read_scores
from preparing import write_genotypes

CALLS = np.array([[0, 1, 2], [2, 1, 1]])
PRS_CS = "out_pst_eff_a1_b0.5_phi{}_chr{}.txt"


def write(path, *lines):
    path.write_text("".join(line.replace(" ", "\t") + "\n" for line in lines))
    return path


@pytest.fixture
def score(tmp_path):
    people = ["a a", "b b", "c c"]
    bed = write_genotypes(tmp_path / "g.bed", people, ["1 rs1 5 A G", "2 rs2 5 A G"], CALLS)

    def score_files(paths):
        scores = crosspgs.score(genotypes=bed, weights=paths).scores
        return scores.drop(columns=["FID", "IID"], errors="ignore").round(5).to_dict("list")

    return score_files


def test_prs_cs_has_a_score_for_each_phi_and_a_file_for_each_chromosome(tmp_path, score):
    paths = [
        write(tmp_path / PRS_CS.format(phi, chrom), f"{chrom} rs{chrom} 5 A G {factor * chrom}.0")
        for phi, factor in {"1e-02": 1, "auto": -2}.items()
        for chrom in (1, 2)
    ]
    assert score(paths) == {
        "out_pst_eff_a1_b0.5_phi1e-02": [4, 3, 4],
        "out_pst_eff_a1_b0.5_phiauto": [-8, -6, -8],
    }
    assert score(paths[:2]) == {"out_pst_eff_a1_b0": [4, 3, 4]}


@pytest.mark.parametrize("names", [("a.txt", "a.chr1.txt"), ("a.chr1.txt", "a.chr1.tsv")])
def test_files_that_may_repeat_each_other_are_not_joined(tmp_path, score, names):
    with pytest.raises(InputError, match="would share a name"):
        score([write(tmp_path / name, "1 rs1 5 A G 0.5") for name in names])


def weights_in(path, notes):
    return {name: file.terms["one"].tolist() for name, file in read_scores(path, True, notes, {})}


def test_only_prs_cs_has_its_further_columns_averaged(tmp_path):
    lines = ["1 rs1 5 A G 0.5 0.25 0.0", "1 rs2 6 A G -1.0 -2.0 0.0"]
    draws = write(tmp_path / "x_pst_eff.txt", *lines)
    assert weights_in(draws, Notes()) == {"x_pst_eff": [0.25, -1]}
    with pytest.raises(InputError, match=r"no header line.*rsid=1"):
        weights_in(write(tmp_path / "beta_se_p.txt", *lines), Notes())


def test_an_empty_column_of_ldak_is_reported_and_the_rest_are_read(tmp_path):
    notes = Notes()
    header = "Predictor A1 A2 Centre ALL P<5e-8"
    path = write(tmp_path / "l.score", header, "rs1 A G 0.5 0.25 0")
    assert weights_in(path, notes) == {"l.ALL": [0.25]}
    assert "P<5e-8" in notes.warnings[0]
    with pytest.raises(InputError, match="all its weights are 0"):
        weights_in(write(path, header, "rs1 A G 0.5 0 0"), notes)


def test_omicspred_calls_its_weight_effect(tmp_path):
    header = "rsid chr pos effect_allele other_allele effect"
    path = write(tmp_path / "OPGS1.txt", header, "rs1 1 5 A G 0.25")
    assert weights_in(path, Notes()) == {"OPGS1": [0.25]}
