"""Traits with no genetic part: what each way of validating makes of them."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

from crosspgs.report.figures import COLOURS, GREY, new_figure
from crosspgs.stats.adjust import orthonormal_basis, residuals
from crosspgs.stats.inference import VARIANCE_FACTOR
from experiments.common import mean_and_error, run, simulate

PEOPLE, RUNS = 10_000, 100
WAYS = ("without split-validation", "with split-validation", "in an external cohort")


def measure(folder: Path) -> pd.DataFrame:
    """The second half of the people neither train nor validate: they are the external cohort."""
    cohort = simulate(folder, people=2 * PEOPLE, variants=5000, traits=0, null_traits=RUNS)
    cohort.people[["FID", "IID"]][:PEOPLE].to_csv(folder / "inside.txt", sep="\t", index=False)
    names = [f"N{run + 1}" for run in range(RUNS)]
    basis = orthonormal_basis(cohort.covariates.to_numpy())
    traits = pd.DataFrame(residuals(cohort.phenotypes[names].to_numpy().T, basis).T, columns=names)
    stack, split = (
        run(folder, train_keep=folder / "inside.txt", validation=validation)[0]
        for validation in ("stack", "split")
    )
    tables = []
    for way, scores in zip(WAYS, (stack[:PEOPLE], split[:PEOPLE], stack[PEOPLE:]), strict=True):
        for fold, own in [("all", scores), *scores.groupby("fold")]:
            r = own[names].corrwith(traits.loc[own.index]).fillna(0)
            tables.append(
                pd.DataFrame({"way": way, "fold": fold, "run": range(RUNS), "r": r.to_numpy()})
            )
    return pd.concat(tables)


def draw(table: pd.DataFrame) -> tuple[Figure, pd.DataFrame]:
    figure, ((by_fold, qq),) = new_figure(1, 2, (9, 3.6))
    whole = table[table["fold"] == "all"]
    folds = [table.query("way == @way and fold != 'all'")["r"] for way in WAYS]
    by_fold.boxplot(
        folds,
        tick_labels=[way.replace(" split", "\nsplit").replace(" an ", " an\n") for way in WAYS],
    )
    by_fold.axhline(0, color=GREY, linewidth=0.7)
    by_fold.set_ylabel("correlation within a fold")
    rows, expected = [], stats.norm.ppf((np.arange(RUNS) + 0.5) / RUNS)
    for way, marker, colour in zip(WAYS, "^os", (COLOURS[1], COLOURS[0], COLOURS[2]), strict=True):
        r = whole.loc[whole["way"] == way, "r"]
        z = np.sort(np.arctanh(r) * np.sqrt(PEOPLE - 6))
        qq.plot(expected, z, marker, color=colour, markersize=3, label=way)
        usual, widened = (
            f"{np.mean(np.abs(z) > 1.96 * np.sqrt(f)):.0%}" for f in (1, VARIANCE_FACTOR)
        )
        rows.append((way, mean_and_error(r, 4), f"{z.var():.2f}", usual, widened))
    qq.axline((0, 0), slope=1, color=GREY, linewidth=0.7)
    qq.set(xlabel="expected z", ylabel="z of the stacked score, by the usual test")
    qq.legend()
    columns = ["", "mean r", "variance of z", "p < 0.05, usual test", "p < 0.05, as crosspgs tests"]
    return figure, pd.DataFrame(rows, columns=columns)
