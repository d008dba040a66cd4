"""Are strangers' scores standard normal, and do prediction intervals cover, in every ancestry?

    python benchmarks/model_norms.py 1000g FOLDER_WITH_kg.bed
    python benchmarks/model_norms.py simulated

The first trains on two thirds of the 1000 Genomes, with simulated traits; the second on a simulated
cohort with admixed people. Each runs with PCs computed and given, and scores the strangers on all
variants and on a random 80%.
"""

import argparse
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from bed_reader import open_bed

import crosspgs

SIMULATED = crosspgs.Design(
    people=20_000,
    variants=12_000,
    chromosomes=12,
    spacing=20_000,
    traits=2,
    causal=2000,
    minority=0.15,
    populations=3,
    admixed=0.15,
    fst=0.12,
    ancestry_effect=0.5,
    pcs=0,
)
TRAITS, CAUSAL, H2 = 6, 300, 0.6


def thousand_genomes(
    folder: Path, _scratch: Path, seed: int
) -> tuple[dict, dict, pd.DataFrame, pd.Series]:
    """The keywords for training and for scoring, and the strangers' traits and groups, by IID."""
    rng, bed = np.random.default_rng(seed), open_bed(folder / "kg.bed")
    people = pd.DataFrame({"FID": bed.fid, "IID": bed.iid})
    groups = pd.read_csv(folder / "kg.pop.tsv", sep="\t")
    groups = groups.set_index(groups.columns[-2]).iloc[:, -1]
    for trait in range(TRAITS):
        causal = np.nan_to_num(bed.read(np.s_[:, rng.choice(bed.sid_count, CAUSAL, replace=False)]))
        value = causal @ rng.standard_normal(CAUSAL)
        noise = rng.standard_normal(len(value)) * np.sqrt(1 / H2 - 1)
        people[f"Q{trait + 1}"] = value / value.std() + noise
    new = rng.permutation(len(people)) < len(people) / 3
    ids, genotypes = people[["FID", "IID"]], {"genotypes": folder / "kg.bed"}
    training = genotypes | {"keep": ids[~new], "pheno": people[~new]}
    traits = people[new].set_index("IID").drop(columns="FID")
    return training, genotypes | {"keep": ids[new]}, traits, groups[traits.index]


def simulated(
    _folder: Path, scratch: Path, seed: int
) -> tuple[dict, dict, pd.DataFrame, pd.Series]:
    crosspgs.write_cohort(SIMULATED, scratch / "old")
    new = crosspgs.write_cohort(replace(SIMULATED, seed=seed + 1), scratch / "new")
    people = new.people.set_index("IID")
    groups = ("population " + people["population"].astype(str)).mask(
        people["admixture"].between(0, 1, "neither"), "admixed"
    )
    training = {"genotypes": scratch / "old.bed", "pheno": scratch / "old.pheno.tsv"}
    training["covar"] = pd.read_csv(scratch / "old.covar.tsv", sep="\t")
    traits = new.phenotypes.set_axis(people.index).assign(sex=new.covariates["sex"].to_numpy())
    return training, {"genotypes": scratch / "new.bed"}, traits, groups


def models(training: dict, scratch: Path) -> Iterator[tuple[str, Path]]:
    computed = crosspgs.cross_predict(**training, progress=False, save_gwas=False)
    yield "computed", computed.save(scratch / "computed") / "model"
    pcs = computed.pcs.iloc[:, :12]
    covar = pcs.merge(training["covar"].astype({"FID": str})) if "covar" in training else pcs
    given = crosspgs.cross_predict(**training | {"covar": covar}, progress=False, save_gwas=False)
    yield "given", given.save(scratch / "given") / "model"


def summary(scores: pd.DataFrame, traits: pd.DataFrame, groups: pd.Series) -> pd.DataFrame:
    """Means over the traits. `worst_z` is the largest of their means' distances from 0.

    It is in the strangers' standard errors, which leave out the model's own.
    """
    scores, rows = scores.set_index("IID").loc[traits.index], {}
    names = traits.columns.drop("sex", errors="ignore")
    low, high, percentile = (
        scores[names + end].set_axis(names, axis=1) for end in (".low", ".high", ".percentile")
    )
    covered = (traits[names] >= low) & (traits[names] <= high)
    members = dict(scores.groupby(groups).groups)
    if "sex" in traits:
        members |= {f"sex {k}": own for k, own in scores.groupby(traits["sex"]).groups.items()}
    for group, people in members.items():
        own = scores.loc[people, names]
        rows[group] = {
            "people": len(own),
            "mean": own.mean().mean(),
            "worst_z": own.mean().abs().max() * np.sqrt(len(own)),
            "sd": own.std().mean(),
            "above_95": (percentile.loc[people] > 95).mean(axis=None),
            "covered": covered.loc[people].mean(axis=None),
            "outside": (scores.loc[people, "outside_reference"] == "yes").mean(),
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def main() -> None:
    cohorts = {"1000g": thousand_genomes, "simulated": simulated}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohort", choices=cohorts)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with TemporaryDirectory() as name:
        training, new, traits, groups = cohorts[arguments.cohort](
            arguments.folder, Path(name), arguments.seed
        )
        ids = open_bed(new["genotypes"]).sid
        absent = Path(name) / "absent.txt"
        absent.write_text("\n".join(np.random.default_rng(2).choice(ids, len(ids) // 5, False)))
        for pcs, model in models(training, Path(name)):
            for variants, exclude in (("all", None), ("80% of", absent)):
                scores = crosspgs.score(
                    **new,
                    model=model,
                    exclude=exclude,
                    min_match=0.5,
                    weights_overlap="none",
                    progress=False,
                ).scores
                print(f"PCs {pcs}, {variants} variants\n{summary(scores, traits, groups).round(3)}")


if __name__ == "__main__":
    main()
