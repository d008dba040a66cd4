"""Lifting variants with a chain file, and scores from another genome build."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pgscatalog.core import GenomeBuild, ScoringFile
from pyliftover import LiftOver

from crosspgs.errors import InputError
from crosspgs.genotypes.builds import NOT_LIFTED, STRAND_CHANGED, Liftover
from crosspgs.model.matching import match_variants
from crosspgs.notes import Notes
from crosspgs.weights.exported import write_weights
from in_process import run_weights
from preparing import counts, write_genotypes, write_table

# 1 to 1,000 move up by 5,000; 1,001 to 1,100 are gone; 1,101 to 1,200 become 9,200 down to 9,101.
CHAIN = """\
chain 9 chr1 10000 + 0 1000 chr1 10000 + 5000 6000 1
1000

chain 9 chr1 10000 + 1100 1200 chr1 10000 - 800 900 2
100

"""
OLD = [*range(1, 1001, 37), 1101, 1200, 1150, 1050]
NEW = [*range(5001, 6001, 37), 9200, 9101, 9150, 7000]
ALLELES = ["A G"] * 28 + ["A T", "C A", "CA C", "A G"]
CALLS = np.random.default_rng(0).integers(3, size=(32, 9))
WEIGHT = np.random.default_rng(1).uniform(-1, 1, 32).round(3)
EFFECT, OTHER = ["A"] * 28 + ["T", "G", "TT", "A"], ["G"] * 28 + ["A", "T", "T", "G"]
SCORE = {"chr_name": 1, "effect_allele": EFFECT, "other_allele": OTHER, "effect_weight": WEIGHT}


@pytest.fixture
def score(tmp_path):
    variants = [f"1 . {pos} {alleles}" for pos, alleles in zip(NEW, ALLELES, strict=True)]
    bed = write_genotypes(tmp_path / "g.bed", [f"0 p{n}" for n in range(9)], variants, CALLS)
    (tmp_path / "a.chain").write_text(CHAIN)

    def run(columns, banner="", **options):
        path = write_table(tmp_path / "s.txt", **columns)
        path.write_text(banner + path.read_text())
        scores, notes, _ = run_weights(tmp_path, [bed], [path], **options)
        return scores.s, counts(notes, "s")

    return run


def test_a_score_is_lifted_and_its_losses_are_counted(score, tmp_path):
    with pytest.raises(InputError, match="--chain"):
        score(SCORE | {"chr_position": OLD})
    sums, counted = score(SCORE | {"chr_position": OLD}, chain=tmp_path / "a.chain")
    assert_allclose(sums, WEIGHT[:30] @ CALLS[:30], atol=1e-5)
    assert (counted[NOT_LIFTED], counted[STRAND_CHANGED], counted["used"]) == (2, 2, 30)


def test_a_score_on_the_same_build_is_left_alone(score, tmp_path):
    effect, other = zip(*map(str.split, ALLELES), strict=True)
    columns = SCORE | {"chr_position": NEW, "effect_allele": effect, "other_allele": other}
    sums, counted = score(columns, chain=tmp_path / "a.chain")
    assert_allclose(sums, WEIGHT @ CALLS, atol=1e-5)
    assert NOT_LIFTED not in counted


def test_a_models_variants_are_lifted(tmp_path):
    a1, a2 = zip(*map(str.split, ALLELES), strict=True)
    held = pd.DataFrame({"chrom": "1", "pos": NEW, "id": ".", "a1": a1, "a2": a2})
    model = SimpleNamespace(description=SimpleNamespace(scores=[]), terms=[], panel=[])
    model.variants = held.assign(pos=OLD, a1=EFFECT, a2=OTHER)
    (tmp_path / "a.chain").write_text(CHAIN)
    matched = match_variants(model, held, "auto", Notes(), Liftover(tmp_path / "a.chain", True))
    assert matched.variant.tolist() == [*range(30), -1, -1] and not matched.swapped.any()


def test_the_build_picks_a_harmonised_files_positions(score):
    columns = {"effect_allele": ["A"], "other_allele": "G", "effect_weight": 1, "chr_name": 1}
    columns |= {"chr_position": NEW[0], "hm_chr": 1, "hm_pos": NEW[1]}
    banner = "#genome_build=hg19\n#HmPOS_build=GRCh38\n"
    assert_allclose(score(columns, banner, build="GRCh37")[0], CALLS[0], atol=1e-5)
    assert_allclose(score(columns, banner, build="hg38")[0], CALLS[1], atol=1e-5)


def test_exported_weights_record_the_build(tmp_path):
    sites = {"id": ["rs1"], "chrom": "1", "pos": 5, "a1": "A", "a2": "G", "frequency": 0.2}
    write_weights(tmp_path / "w.txt.gz", "w", pd.DataFrame(sites), np.ones(1), 100, "hg38")
    assert ScoringFile(tmp_path / "w.txt.gz").genome_build == GenomeBuild.GRCh38


@pytest.mark.parametrize("text", ["", "chr1\t5\t6\n", CHAIN[:-6], CHAIN.replace("1000\n", "x\n")])
def test_what_is_no_chain_is_refused(tmp_path, text):
    (tmp_path / "a.chain").write_text(text)
    with pytest.raises(InputError, match=r"a\.chain"):
        Liftover(tmp_path / "a.chain", human=True)


@pytest.mark.slow
def test_a_real_chain_lifts_as_another_library_does(public_data):
    path = public_data / "chains" / "hg19ToHg38.over.chain.gz"
    pos = np.random.default_rng(0).integers(120_000_000, 150_000_000, 2000)
    rows = pd.DataFrame({"chrom": "1", "pos": pos, "effect_allele": "A"})
    lifted, counted = Liftover(path, human=True).lift(rows)
    theirs = LiftOver(str(path))
    for row, place in zip(lifted.itertuples(), pos, strict=True):
        if len(places := theirs.convert_coordinate("chr1", place - 1)) == 1:
            chrom, at, strand, _ = places[0]
            assert (f"chr{row.chrom}".lower(), row.pos) == (chrom.lower(), at + 1)
            assert row.effect_allele == "AT"[strand == "-"]
        else:
            assert np.isnan(row.pos)
    assert min(counted.values()) > 20
