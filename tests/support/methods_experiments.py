"""Runs that the tests of the prediction methods share with their benchmarks."""

import numpy as np
import pandas as pd

from in_process import AS_PLINK, cross_predict, files_of

PLAIN = AS_PLINK | {"relatives": "ignore"}


def on_own_folds(folder, prefix, **options):
    """All methods on a simulated cohort, with its fold file and no filter."""
    given = files_of(prefix) | {"fold_file": prefix.with_name(f"{prefix.name}.folds.tsv")}
    return cross_predict(folder, **given | PLAIN | options)


def by_method(run, column="r2"):
    """Traits x methods, from metrics.tsv."""
    rows = run.table("metrics.tsv").query("score != trait and group == 'all'")
    rows = rows.assign(
        method=rows["score"].str.replace(
            r"^.*?\.(?:cohort\.|(?=meta\.|external\.))", "", regex=True
        )
    )
    return rows.pivot(index="trait", columns="method", values=column)


def mice(folder, bed, **options):
    """CD8, with the mice dealt into five folds by their rows of the .fam."""
    fam = pd.read_csv(bed.with_suffix(".fam"), sep=r"\s+", header=None)
    ids = pd.DataFrame({"FID": fam[0], "IID": fam[1]})
    pheno, folds = folder / "mice.tsv", folder / "mice_folds.tsv"
    ids.assign(CD8=fam[5]).to_csv(pheno, sep="\t", index=False)
    dealt = ids.assign(fold=fam.index % 5 + 1, half=fam.index // 5 % 2 + 1)
    dealt.to_csv(folds, sep="\t", index=False)
    return cross_predict(folder, [bed], pheno=pheno, fold_file=folds, **PLAIN | options)


def with_traits(prefix, values, name="traits"):
    """Write a table of phenotypes T0, T1, ... (people x traits) for a simulated cohort."""
    ids = pd.read_csv(f"{prefix}.folds.tsv", sep="\t")[["FID", "IID"]]
    path = prefix.with_name(f"{name}.tsv")
    ids.join(pd.DataFrame(values).add_prefix("T")).to_csv(path, sep="\t", index=False, na_rep="NA")
    return path


def shared_noise(rng, people, traits):
    """Columns of variance 1 that all correlate at 0.5."""
    return (rng.standard_normal((people, 1)) + rng.standard_normal((people, traits))) / np.sqrt(2)
