"""Relatives, PCs and families on real genotypes."""

import subprocess

import numpy as np
import pandas as pd
import pytest

from crosspgs.cohort.cohort import Cohort
from crosspgs.cohort.kin.pairs import RELATED
from crosspgs.errors import InputError
from in_process import surveyed
from preparing import counts, write_table


def noise_for(bed, folder):
    fam = pd.read_csv(bed.with_suffix(".fam"), sep=r"\s+", header=None, dtype=str)
    trait = np.random.default_rng(1).normal(size=len(fam))
    return write_table(folder / "pheno.tsv", FID=fam[0], IID=fam[1], trait=trait)


def by_pair(table):
    pairs = [frozenset(pair) for pair in table[["IID1", "IID2"]].values]
    return dict(zip(pairs, table["KINSHIP"], strict=True))


@pytest.fixture(scope="module")
def hapmap(public_data, oracle, tmp_path_factory):
    """Our results, and a function that runs plink2 on the same variants."""
    bed = public_data / "genotypes" / "hapmap3_thinned" / "data.bed"
    parent = tmp_path_factory.mktemp("hapmap")
    folder, _ = surveyed(parent, [bed], pheno=noise_for(bed, parent))
    statistics = pd.read_parquet(folder / "statistics.parquet").query("usable and autosomal")
    used = Cohort(folder / "cohort").variants(["id"])["id"][statistics.index]
    used.to_csv(folder / "used", index=False, header=False)

    def plink(suffix, *arguments):
        command = [oracle("plink2"), "--bfile", bed.with_suffix(""), "--threads", "1", *arguments]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return pd.read_csv(folder / f"plink2.{suffix}", sep="\t")

    return folder, plink


def test_hapmap_pairs_are_plinks(hapmap):
    folder, plink = hapmap
    options = ["--make-king-table", "--king-table-filter", str(RELATED), "--extract", "used"]
    theirs = by_pair(plink("kin0", *options))
    ours = by_pair(pd.read_csv(folder / "relatives.tsv", sep="\t").query("source == 'genotypes'"))
    assert len(theirs) > 10
    assert ours == pytest.approx(theirs, abs=1e-6)


def test_hapmap_pcs_are_plinks(hapmap):
    folder, plink = hapmap
    theirs = plink("eigenvec", "--pca", "3", "--autosome").filter(like="PC")
    ours = pd.read_csv(folder / "pcs.tsv", sep="\t")[theirs.columns]
    assert ours.corrwith(theirs).abs().min() > 0.99


def test_the_mice_are_cut_between_litters(public_data, tmp_path):
    bed = public_data / "genotypes" / "mouse_hs1940" / "mouse_hs1940.bed"
    folder, notes = surveyed(tmp_path, [bed], pheno=noise_for(bed, tmp_path))
    folds = pd.read_csv(folder / "folds.tsv", sep="\t")
    fam = pd.read_csv(bed.with_suffix(".fam"), sep="\t", header=None, dtype=str)
    assert folds.value_counts(["fold", "half"]).between(150, 240).all()
    pairs = pd.read_csv(folder / "relatives.tsv", sep="\t")
    parents = fam.set_index(1)[[2, 3]]
    siblings = (parents.loc[pairs["IID1"]].values == parents.loc[pairs["IID2"]].values).all(axis=1)
    apart = pairs["same_half"] == "no"
    assert apart[siblings].mean() < 0.02
    told = counts(notes, unit="pairs")
    assert sum(count for what, count in told.items() if "different" in what) == apart.sum()


def test_inbred_soybeans_keep_their_variants(public_data, tmp_path):
    bed = public_data / "genotypes" / "soynam" / "soynam.bed"
    options = {"pheno": noise_for(bed, tmp_path), "relatives": "ignore", "pcs": "none"}
    with pytest.raises(InputError, match="--max_missing"):
        surveyed(tmp_path, [bed], **options)
    folder, _ = surveyed(tmp_path, [bed], **options, max_missing=0.8)
    assert pd.read_parquet(folder / "statistics.parquet")["off_hwe"].mean() < 0.005
