"""Each method's r2, in simulated designs and real cohorts, beside a plain sampler's."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import open_bed, to_bed

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))

import plain_gibbs
from crosspgs.simulation.cohort import Design, write_cohort
from in_process import cross_predict, files_of
from methods_experiments import PLAIN, by_method, mice, on_own_folds

DISEASE = {"traits": 0, "binary_traits": 2}
DESIGNS = {
    "500 people": {"people": 500, "variants": 2000, "causal": 50, "h2": 0.6, "traits": 6},
    "3,000 people": {"people": 3000, "variants": 15_000, "causal": 300, "h2": 0.6},
    "100,000 people": {"people": 100_000, "variants": 4000, "causal": 2000, "h2": 0.3, "traits": 1},
    "disease at 2%": {"people": 40_000, "variants": 4000, "prevalence": 0.02} | DISEASE,
    "disease at 20%": {"people": 12_000, "variants": 6000, "prevalence": 0.2} | DISEASE,
    "two ancestries": {"people": 12_000, "variants": 6000, "minority": 0.3, "ancestry_effect": 1},
    "siblings": {"people": 10_000, "variants": 6000, "sibling_pairs": 2000},
}
# people, causal variants, and the share of those that are not among the genotypes
MOSAICS = {"real LD": (10_000, 300, 0), "real LD, untyped": (10_000, 300, 0.75)}
MOSAIC_STRETCH = 400  # variants, on average


def write_tables(prefix: Path, traits: pd.DataFrame, covariates: pd.DataFrame) -> None:
    """For a .fam that is there. Its rows are dealt into five folds in turn."""
    ids = pd.DataFrame({"FID": (bed := open_bed(f"{prefix}.bed")).fid, "IID": bed.iid})
    folds = pd.DataFrame({"fold": ids.index % 5 + 1, "half": ids.index // 5 % 2 + 1})
    for name, table in (("pheno", traits), ("covar", covariates), ("folds", folds)):
        ids.join(table).to_csv(f"{prefix}.{name}.tsv", sep="\t", index=False)


def from_real(prefix: Path, bed: Path, people: int | None, causal: int, untyped: float) -> None:
    """Simulated traits on real genotypes, or on so many people who are mosaics of those."""
    rng, real = np.random.default_rng(1), open_bed(bed)
    autosomal = np.flatnonzero(real.chromosome.astype(int) <= 22)
    calls = plain_gibbs.read_calls(bed)[autosomal]
    if people:
        donors, mosaics = rng.integers(calls.shape[1], size=people), []
        for row in calls:
            switching = rng.random(people) < 1 / MOSAIC_STRETCH
            donors[switching] = rng.integers(len(row), size=switching.sum())
            mosaics.append(row[donors])
        calls = np.array(mosaics)
    traits, typed = {}, np.ones(len(calls), bool)
    for trait in range(2 if people else 8):
        chosen = rng.choice(np.flatnonzero(calls.std(axis=1) > 0.2), causal, replace=False)
        genetic = rng.standard_normal(causal) / calls[chosen].std(axis=1) @ calls[chosen]
        traits[f"Q{trait}"] = genetic / genetic.std() + 1.2 * rng.standard_normal(len(genetic))
        typed[chosen[: round(untyped * causal)]] = False
    names = ("chromosome", "sid", "bp_position", "allele_1", "allele_2")
    bim = {name: getattr(real, name)[autosomal[typed]] for name in names}
    prefix.parent.mkdir()
    to_bed(f"{prefix}.bed", calls[typed].T, bim)
    centred = calls[::5] - calls[::5].mean(axis=1, keepdims=True)
    pcs = rng.random((people, 1)) if people else np.linalg.svd(centred, False)[2][:6].T
    write_tables(prefix, pd.DataFrame(traits), pd.DataFrame(pcs).add_prefix("PC"))


def beside_sampler(label: str, prefix: Path) -> None:
    """The mean squared partial correlation with the traits, given the covariates."""
    pheno, covar, folds = (
        pd.read_csv(f"{prefix}.{name}.tsv", sep="\t").iloc[:, 2:]
        for name in ("pheno", "covar", "folds")
    )
    design = np.column_stack([np.ones(len(covar)), covar])

    def adjusted(values: np.ndarray) -> np.ndarray:
        return values - design @ np.linalg.lstsq(design, values)[0]

    given = files_of(prefix) | {"fold_file": Path(f"{prefix}.folds.tsv"), "negative_control": False}
    run, rows = cross_predict(prefix.parent, **given), []
    calls = plain_gibbs.read_calls(f"{prefix}.bed")
    for trait, values in pheno.apply(adjusted).items():
        scores = run.scores.filter(like=f"{trait}.cohort.")
        scores = scores.rename(columns=lambda name: name.rpartition(".")[2])
        scores["sampler"] = plain_gibbs.cross_predict(calls, values.to_numpy(), folds["fold"])
        scores["recommended"] = run.scores[trait]
        rows.append(scores.apply(adjusted).corrwith(values) ** 2)
    r2 = pd.DataFrame(rows).mean().round(4).to_dict()
    h2 = run.table("heritability.tsv")["h2"].mean()
    print(f"{label}: {r2}, h2 {h2:.3f}", *run.notes.warnings, flush=True)


def yeast(folder: Path, data: Path) -> object:
    bed = next(data.glob("*.bed"))
    ids = pd.DataFrame({"FID": open_bed(bed).fid, "IID": open_bed(bed).iid})
    dealt = ids.assign(fold=ids.index % 5 + 1, half=ids.index // 5 % 2 + 1)
    dealt.to_csv(folds := folder / "yeast_folds.tsv", sep="\t", index=False)
    pheno = next(data.glob("*pheno*"))
    return cross_predict(folder, [bed], pheno=pheno, fold_file=folds, **PLAIN)


def measure(name: str, folder: Path, data: Path) -> None:
    prefix = folder / "simulated/cohort"
    if name in DESIGNS:
        seed = 100 + list(DESIGNS).index(name)
        shape = {"traits": 2, "chromosomes": 6, "pcs": 2, "seed": seed, "panel_seed": seed}
        write_cohort(Design(**shape | DESIGNS[name]), prefix)
    elif name in MOSAICS:
        from_real(prefix, next(data.glob("magenpy_1000g_chr22/*.bed")), *MOSAICS[name])
    elif name == "HapMap, 5 causal":
        from_real(prefix, next(data.glob("hapmap3_thinned/*.bed")), None, 5, 0)
    else:
        bed = data / "mouse_hs1940/mouse_hs1940.bed"
        run = mice(folder, bed) if name == "mice" else yeast(folder, data / "yeast_bloom2013")
        print(f"{name}: {by_method(run).mean().round(4).to_dict()}", flush=True)
        return
    beside_sampler(name, prefix)


if __name__ == "__main__":
    known = [*DESIGNS, *MOSAICS, "HapMap, 5 causal", "mice", "yeast"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public genotypes")
    parser.add_argument("--only", nargs="*", choices=known, default=known)
    parser.add_argument("--cohorts", type=Path, nargs="*", default=[], metavar="PREFIX")
    options = parser.parse_args()
    for given in options.cohorts:
        with tempfile.TemporaryDirectory() as scratch:
            run = on_own_folds(Path(scratch), given)
            h2 = run.table("heritability.tsv").set_index("trait")["h2"]
            print(by_method(run).join(h2).round(4), flush=True)
    for chosen in options.only:
        with tempfile.TemporaryDirectory() as scratch:
            measure(chosen, Path(scratch), options.data)
