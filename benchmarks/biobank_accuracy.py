"""A default run on a cohort like a biobank, beside the truth and a plain Gibbs sampler.

The sampler fits fold 1. Its scores stay in the folder, and later calls use them again. The r2 are
saved there too, as PREFIX.accuracy.tsv, from which docs/figures/biobank.png is drawn.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import plain_gibbs
from crosspgs.report.figures import COLOURS, GREY, new_figure
from measure import ROOT, biobank, biobank_options, run_apart, run_pipeline
from truth import genetic_r2, heritability, read_table, run_scores

PICTURED_TRAITS = {"height": "Height", "disease": "A disease that 3% have"}
PICTURED_METHODS = {
    "ct": ("clumping and thresholding", GREY),
    "bayes": ("bayes", COLOURS[5]),
    "full": ("full", COLOURS[0]),
    "recommended": ("recommended score", COLOURS[1]),
}


def fit_sampler(prefix: Path) -> None:
    """Write PREFIX.sampler.tsv, with fold 1's scores for every trait."""
    phenotypes = read_table(prefix, "pheno")
    training = read_table(prefix, "folds")["fold"].to_numpy() != 1
    covariates = read_table(prefix, "covar").assign(intercept=1).to_numpy()[training]
    training_calls = plain_gibbs.read_calls(f"{prefix}.bed", training)
    held_out_calls = plain_gibbs.read_calls(f"{prefix}.bed", ~training)
    scores = pd.DataFrame(index=phenotypes.index[~training])
    for trait, values in phenotypes[training].items():
        effects = plain_gibbs.posterior_mean(
            training_calls, values.to_numpy(), covariates, logistic=trait == "disease"
        )
        scores[trait] = plain_gibbs.predict(held_out_calls, effects)
    scores.to_csv(f"{prefix}.sampler.tsv", sep="\t")


def measure_accuracy(prefix: Path) -> pd.DataFrame:
    """Run the pipeline, print what it reaches, and return fold 1's r2 beside the sampler's."""
    cost = run_pipeline(prefix, methods=None)
    print(cost.tasks.head(8).to_string())
    print(f"\n{cost.cpu:.0f} CPU seconds, largest process {cost.memory_gb:.1f} GB")
    print(f"\n{heritability(prefix).round(3).to_string(index=False)}")
    scores = run_scores(prefix)
    print("\nr2 with the genetic value in all folds")
    print(genetic_r2(prefix, scores).round(3).to_string())

    sampler = pd.read_csv(f"{prefix}.sampler.tsv", sep="\t", index_col="IID")
    with_sampler = {trait: scores[trait].assign(sampler=sampler[trait]) for trait in scores}
    accuracy = genetic_r2(prefix, with_sampler)
    relative = accuracy["full"] / accuracy["sampler"]
    print("\nr2 with the genetic value in fold 1")
    print(accuracy.assign(full_over_sampler=relative).round(3).to_string())
    return accuracy


def draw(accuracy: pd.DataFrame, path: Path) -> None:
    """Draw a bar for each method and group, with a line across them for the sampler."""
    figure, axes = new_figure(1, len(PICTURED_TRAITS), (8.5, 3.4), sharey=True)
    width = 0.8 / len(PICTURED_METHODS)
    for panel, (trait, title) in zip(axes[0], PICTURED_TRAITS.items(), strict=True):
        by_group = accuracy[accuracy["trait"] == trait].query("group != 'all'")
        left_edges = np.arange(len(by_group))
        for number, (method, (label, colour)) in enumerate(PICTURED_METHODS.items()):
            centres = left_edges + (number + 0.5) * width
            panel.bar(centres, by_group[method], width, color=colour, label=label)
        label = "plain Gibbs sampler"
        panel.hlines(by_group["sampler"], left_edges, left_edges + 0.8, "black", label=label)
        panel.set_xticks(left_edges + 0.4, by_group["group"].str.capitalize())
        panel.set(title=title, ylim=(0, 1))
    axes[0, 0].set_ylabel("r² with the true genetic value")
    handles, labels = axes[0, 0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=len(labels))
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = biobank_options(__doc__)
    parser.add_argument("--people", type=int, default=50_000)
    parser.add_argument("--variants", type=int, default=90_000)
    parser.add_argument("--figure", type=Path, default=ROOT / "docs/figures/biobank.png")
    parser.add_argument("--only", choices=["sampler", "figure"], help="do this step and no run")
    options = parser.parse_args()
    prefix = biobank("accuracy", options, people=options.people, variants=options.variants)
    if not Path(f"{prefix}.sampler.tsv").exists():
        run_apart(fit_sampler, prefix)
    if options.only == "sampler":
        return
    if options.only != "figure":
        measure_accuracy(prefix).round(4).to_csv(f"{prefix}.accuracy.tsv", sep="\t")
    draw(pd.read_csv(f"{prefix}.accuracy.tsv", sep="\t"), options.figure)


if __name__ == "__main__":
    main()
