"""How often --association calls a null variant significant, and whether its effects are biased.

`cohorts` are whole runs, with causal variants on the first two of eight chromosomes. `rare` and
`effects` test genotypes in memory, with a true score as a covariate.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import open_bed
from scipy import stats
from scipy.special import expit

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))

import crosspgs
from association_experiments import associate, sibling_calls, with_copies
from association_power import read_association
from crosspgs import Biobank, Design
from crosspgs.stats.adjust import orthonormal_basis, residuals
from measure import ROOT

LEVELS = [0.05, 1e-3, 1e-4, 1e-5]
TRAITS = 16  # of each kind
H2, HOME, PREVALENCE = 0.5, 0.2, 0.05
GENOME = {"variants": 96_000, "chromosomes": 8}
COHORTS = {
    "siblings": Design(people=6000, sibling_pairs=3000, pcs=0, spacing=10_000, **GENOME),
    **{like: Biobank(like, people=8000, **GENOME) for like in ("ukb", "aou", "finngen")},
}


def rates(z: np.ndarray) -> dict[str, float]:
    """The share of tests under each level, as a multiple of that level."""
    z = np.abs(z[np.isfinite(z)])
    shares = {f"{level:g}": np.mean(z > stats.norm.isf(level / 2)) / level for level in LEVELS}
    return {"million tests": len(z) / 1e6} | shares


def write_traits(prefix: Path) -> None:
    """Traits with a genetic part, a home that siblings share, and a shift with ancestry."""
    rng = np.random.default_rng(1)
    truth = pd.read_csv(f"{prefix}.truth.tsv", sep="\t", index_col="IID")
    if "family" not in truth:
        pairs = pd.read_csv(f"{prefix}.kin0", sep="\t")
        family = pd.concat([pd.Series(pairs.index, pairs[side]) for side in ("ID1", "ID2")])
        truth = truth.assign(family=family, african_share=0)
    with open_bed(f"{prefix}.bed", num_threads=1) as bed:
        causal = np.flatnonzero(np.isin(bed.chromosome, ["1", "2"]))[::10]
        calls, on_first = bed.read(np.s_[:, causal]), bed.chromosome[causal] == "1"
    calls = np.nan_to_num(calls - np.nanmean(calls, axis=0))
    shape = calls.shape[1], 2 * TRAITS
    effects = rng.standard_normal(shape) * (rng.random(shape) < 0.1)
    effects *= H2**0.5 / (calls @ effects).std(axis=0)
    np.save(f"{prefix}.first.npy", calls[:, on_first] @ effects[on_first, :TRAITS])
    home, own = rng.standard_normal((2, len(calls) + 1, 2 * TRAITS))
    values = calls @ effects + HOME**0.5 * home[truth["family"]]
    values += (1 - H2 - HOME) ** 0.5 * own[1:] + 0.3 * truth[["african_share"]].to_numpy()
    cases = values[:, TRAITS:] > np.quantile(values[:, TRAITS:], 1 - PREVALENCE, axis=0)
    table = pd.DataFrame(values[:, :TRAITS], truth.index).add_prefix("Q")
    table = table.join(pd.DataFrame(cases.astype(int), truth.index).add_prefix("B"))
    table.to_csv(f"{prefix}.null.tsv", sep="\t")


def slope_on_truth(prefix: Path, tables: list[pd.DataFrame]) -> float:
    """Of the estimates on the first chromosome, where its genetic value shows a clear effect."""
    covariates = pd.read_csv(f"{prefix}.covar.tsv", sep="\t").iloc[:, 2:].to_numpy(np.float32)
    basis = orthonormal_basis(covariates).astype(np.float32)
    with open_bed(f"{prefix}.bed", num_threads=1) as bed:
        chosen = np.flatnonzero(bed.chromosome == "1")[::10]
        calls, names = bed.read(np.s_[:, chosen]), bed.sid[chosen]
    adjusted = residuals(np.nan_to_num(calls - np.nanmean(calls, axis=0)).T, basis)
    truths = adjusted @ np.load(f"{prefix}.first.npy") / (adjusted**2).sum(axis=1)[:, None]
    both = pd.concat(
        table.assign(truth=pd.Series(truth, names))
        for table, truth in zip(tables, truths.T, strict=True)
    )
    expected, found = (both[name] / both["standard_error"] for name in ("truth", "beta"))
    clear = expected.abs() > 5
    return (found * expected)[clear].sum() / (expected**2)[clear].sum()


def cohorts(folder: Path, names: list[str]) -> dict[tuple[str, str], dict[str, float]]:
    rows = {}
    for name in names:
        design, prefix = COHORTS[name], folder / f"errors_{name}"
        if not Path(f"{prefix}.null.tsv").exists():
            write = crosspgs.write_cohort if isinstance(design, Design) else crosspgs.write_biobank
            write(design, prefix)
            write_traits(prefix)
        variants = pd.read_csv(f"{prefix}.bim", sep="\t", header=None)[1]
        variants[::6].to_csv(f"{prefix}.train.txt", index=False, header=False)
        results = crosspgs.cross_predict(
            genotypes=f"{prefix}.bed",
            extract=f"{prefix}.train.txt",
            test_genotypes=f"{prefix}.bed",
            pheno=f"{prefix}.null.tsv",
            covar=f"{prefix}.covar.tsv",
            association=True,
            save_gwas=False,
            save_model=False,
            progress=False,
        )
        for letter, kind in {"Q": "quantitative", "B": "disease of 5%"}.items():
            tables = [read_association(results, f"{letter}{number}") for number in range(TRAITS)]
            null = pd.concat(tables).query("chromosome > 2")
            z = stats.norm.isf(null["p_value"].to_numpy() / 2)
            rare = ~null["effect_allele_frequency"].between(0.01, 0.99).to_numpy()
            rows[name, kind] = rates(z)
            if letter == "Q":
                rows[name, kind]["slope on the truth"] = slope_on_truth(prefix, tables)
            rows[name, f"{kind}, MAF under 1%"] = rates(z[rare])
    return rows


def rare() -> dict[tuple[str, str], dict[str, float]]:
    rng, people, variants, traits = np.random.default_rng(1), 20_000, 20_000, 160
    frequencies = rng.uniform(0.01, 0.5, variants // 2)
    common = np.vstack(
        [sibling_calls(rng, part, people // 2) for part in frequencies.reshape(-1, 500)]
    )
    genotypes = {  # each with the pairs of siblings
        "common, in siblings": (common, np.arange(people).reshape(-1, 2)),
        "20 copies": (with_copies(rng, variants, people, 20), None),
        "about 20 copies, in siblings": (
            np.vstack(
                [sibling_calls(rng, np.full(500, 10 / people), people // 2) for _ in range(20)]
            ),
            np.arange(people).reshape(-1, 2),
        ),
    }
    rows = {}
    for what, (calls, pairs) in genotypes.items():
        age = rng.standard_normal((people, 1))
        scores, own = rng.standard_normal((2, traits, people))
        home = rng.standard_normal((traits, people // 2)).repeat(2, axis=1)
        shared = 0 if pairs is None else HOME
        noise = shared**0.5 * home + (1 - shared) ** 0.5 * own
        values = 0.3 * (age.T + scores) + noise
        for name, (kind, phenotypes) in {
            "disease of 1 in 500": ("binary", values > np.quantile(values, 1 - 1 / 500)),
            "disease of 10%": ("binary", values > np.quantile(values, 0.9)),
            "skewed trait": ("quantitative", scores + np.exp(0.6 * noise)),
        }.items():
            found = associate(calls, phenotypes, kind, scores, covariates=age, pairs=pairs)
            rows[what, name] = rates(found["z"].ravel())
    return rows


def effects() -> pd.DataFrame:
    """The slope of the estimates on the true effects, of which each trait has one."""
    rng, people, traits = np.random.default_rng(1), 40_000, 400
    frequencies = rng.uniform(0.05, 0.95, traits)
    calls = sibling_calls(rng, frequencies, people // 2)
    pairs = np.arange(people).reshape(-1, 2)
    true = rng.choice([-1, 1], traits) * rng.uniform(0.1, 0.5, traits)
    scores = rng.standard_normal((traits, people))
    linear = true[:, None] * (calls - 2 * frequencies[:, None]) + 0.5 * scores
    home = rng.standard_normal((traits, people // 2)).repeat(2, axis=1)
    rows = {}
    for name, (kind, values) in {
        "quantitative": ("quantitative", linear + home + rng.standard_normal(linear.shape)),
        "disease of 20%": ("binary", rng.random(linear.shape) < expit(linear - 1.5)),
        "disease of 1%": ("binary", rng.random(linear.shape) < expit(linear - 4.7)),
    }.items():
        parts = np.arange(traits).reshape(-1, 25)
        found = np.concatenate(
            [associate(calls[p], values[p], kind, scores[p], pairs=pairs).diagonal() for p in parts]
        )
        errors = found["beta"] - true
        rows[name] = {
            "slope": found["beta"] @ true / (true @ true),
            "its SE": np.sqrt(errors**2 @ true**2) / (true @ true),
            "95% intervals that cover": np.mean(np.abs(errors) < 1.96 * found["se"]),
        }
    return pd.DataFrame(rows).T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", choices=["cohorts", "rare", "effects"])
    parser.add_argument("--folder", type=Path, default=ROOT / "work/benchmark")
    parser.add_argument("--cohorts", nargs="+", choices=COHORTS, default=list(COHORTS))
    options = parser.parse_args()
    if options.experiment == "effects":
        print(effects().round(3).to_string())
        return
    rows = rare() if options.experiment == "rare" else cohorts(options.folder, options.cohorts)
    print("The share of null tests under each level, as a multiple of it")
    print(pd.DataFrame(rows).T.round(3).to_string())


if __name__ == "__main__":
    main()
