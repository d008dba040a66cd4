"""The power of --association beside BOLT-LMM's and plink2's. Needs `bolt` and plink2.

The trait has no causal variant on the first two chromosomes. BOLT-LMM estimates the scale of its
statistics from a few variants, so all programs also test many variants that were drawn at random.
Their mean chi2 should be 1. BOLT-LMM's results stay in the folder for later calls.
"""

import argparse
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import open_bed, to_bed

import crosspgs
from crosspgs import Biobank, Design
from crosspgs.api.results import Results
from measure import ROOT

H2 = 0.6
NULL_CHROMOSOMES = ["1", "2"]
RANDOM_VARIANTS = 30_000
UNRELATED = Design(people=8000, variants=10_000, chromosomes=10, pcs=2, spacing=40_000)
COHORTS = {  # each with the share of its variants that are causal
    "unrelated": (UNRELATED, 0.05),
    "polygenic": (UNRELATED, 1.0),
    "finngen": (Biobank("finngen", people=8000, variants=12_000, chromosomes=10), 0.05),
}


def write_trait(prefix: Path, causal_share: float) -> pd.Series:
    """Write PREFIX.power.tsv, with the trait `y`. Return each variant's role, by its name."""
    rng = np.random.default_rng(1)
    with open_bed(f"{prefix}.bed", num_threads=1) as bed:
        frequency = np.nanmean(bed.read(np.s_[:1000, :]), axis=0) / 2
        common = np.abs(frequency - 0.5) < 0.49
        null = np.isin(bed.chromosome, NULL_CHROMOSOMES)
        causal = common & ~null & (rng.random(bed.sid_count) < causal_share)
        calls = bed.read(np.s_[:, causal])
        standardised = np.nan_to_num((calls - np.nanmean(calls, axis=0)) / np.nanstd(calls, axis=0))
        genetic = standardised @ rng.standard_normal(causal.sum())
        y = H2**0.5 * genetic / genetic.std() + (1 - H2) ** 0.5 * rng.standard_normal(len(genetic))
        table = pd.DataFrame({"FID": bed.fid, "IID": bed.iid, "y": y})
        table.to_csv(f"{prefix}.power.tsv", sep="\t", index=False)
        return pd.Series(np.select([causal, null & common], ["causal", "null"], ""), bed.sid)


def write_with_random_variants(prefix: Path) -> None:
    """Write PREFIX.all.bed, in which they come first, and PREFIX.model.txt with the others."""
    with open_bed(f"{prefix}.bed", num_threads=1) as bed:
        rng, numbers = np.random.default_rng(2), np.arange(RANDOM_VARIANTS)
        alleles = rng.integers(2, size=(2, RANDOM_VARIANTS, bed.iid_count), dtype=np.int8)
        calls = np.vstack([alleles[0] + alleles[1], bed.read(dtype="int8").T]).T
        added = {"sid": np.char.add("random", numbers.astype(str)), "bp_position": numbers + 1}
        added |= {"chromosome": "1", "allele_1": "A", "allele_2": "G"}
        lists = {
            name: np.r_[np.broadcast_to(values, RANDOM_VARIANTS), bed.properties[name]]
            for name, values in added.items()
        }
        lists["bp_position"][RANDOM_VARIANTS:] += RANDOM_VARIANTS
        to_bed(f"{prefix}.all.bed", calls, lists | {"fid": bed.fid, "iid": bed.iid}, num_threads=1)
        Path(f"{prefix}.model.txt").write_text("\n".join(bed.sid) + "\n")


def run(command: str, folder: Path) -> None:
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)


def bolt_chi2(prefix: Path) -> pd.DataFrame:
    stem = prefix.name
    if not Path(f"{prefix}.bolt.stats").exists():
        run(
            f"bolt --bfile={stem}.all --modelSnps={stem}.model.txt "
            f"--phenoFile={stem}.power.tsv --phenoCol=y "
            f"--covarFile={stem}.covar.tsv --covarCol=sex --lmm --lmmForceNonInf "
            f"--LDscoresUseChip --numThreads=1 --verboseStats --statsFile={stem}.bolt.stats",
            prefix.parent,
        )
    table = pd.read_csv(f"{prefix}.bolt.stats", sep="\t", index_col="SNP")
    names = {"CHISQ_BOLT_LMM_INF": "BOLT-LMM-inf", "CHISQ_BOLT_LMM": "BOLT-LMM"}
    return table[list(names)].rename(columns=names)


def plink_chi2(prefix: Path) -> pd.Series:
    stem = prefix.name
    run(
        f"plink2 --bfile {stem}.all --pheno {stem}.power.tsv --covar {stem}.covar.tsv "
        f"--covar-name sex --glm hide-covar --threads 1 --out {stem}",
        prefix.parent,
    )
    return pd.read_csv(f"{prefix}.y.glm.linear", sep="\t", index_col="ID")["T_STAT"] ** 2


def crosspgs_chi2(prefix: Path) -> pd.Series:
    results = crosspgs.cross_predict(
        genotypes=f"{prefix}.bed",
        test_genotypes=f"{prefix}.all.bed",
        pheno=f"{prefix}.power.tsv",
        covar=f"{prefix}.covar.tsv",
        covar_cols="sex",
        pcs="none",
        association=True,
        negative_control=False,
        save_model=False,
        progress=False,
    )
    table = read_association(results, "y")
    return (table["beta"] / table["standard_error"]) ** 2


def read_association(results: Results, trait: str) -> pd.DataFrame:
    """A trait's table, by the variants' names, without the cost of a report."""
    folders = [path for path in results._run.paths("result") if path.name == "association"]
    path = next(path for folder in folders for path in folder.glob(f"{trait}.tsv.gz"))
    return pd.read_csv(path, sep="\t", index_col="name", na_values="#NA")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=ROOT / "work/benchmark")
    parser.add_argument("--cohorts", nargs="+", choices=COHORTS, default=list(COHORTS))
    options = parser.parse_args()
    for name in options.cohorts:
        (design, causal_share), prefix = COHORTS[name], options.folder / f"power_{name}"
        if not Path(f"{prefix}.truth.tsv").exists():
            write = crosspgs.write_cohort if isinstance(design, Design) else crosspgs.write_biobank
            write(design, prefix)
        roles = write_trait(prefix, causal_share)
        if not Path(f"{prefix}.model.txt").exists():
            write_with_random_variants(prefix)
        chi2 = bolt_chi2(prefix).assign(plink2=plink_chi2(prefix), crosspgs=crosspgs_chi2(prefix))
        means = chi2.dropna().groupby(roles.reindex(chi2.index, fill_value="random")).mean()
        means = means.drop("")
        means.loc["causal / random"] = means.loc["causal"] / means.loc["random"]
        print(f"\nMean chi2 in the cohort `{name}`\n{means.round(3).to_string()}")


if __name__ == "__main__":
    main()
