"""A default run at the paper's size, on a cohort like a biobank with 6 traits and 22 .bed files.

The run computes the PCs, seeks the relatives and draws the folds. The genotypes take a byte for
every four: 65 GB at the paper's 353,465 people x 734,447 variants.
"""

from measure import PAPER_PEOPLE, PAPER_VARIANTS, biobank, biobank_options, run_pipeline
from truth import genetic_r2, heritability, run_scores


def main() -> None:
    parser = biobank_options(__doc__)
    parser.add_argument("--people", type=int, default=PAPER_PEOPLE)
    parser.add_argument("--variants", type=int, default=PAPER_VARIANTS)
    parser.add_argument("--methods", help="default: all")
    options = parser.parse_args()
    prefix = biobank(
        "paper",
        options,
        people=options.people,
        variants=options.variants,
        chromosomes=22,
        split_by_chromosome=True,
        traits=6,
        pcs=0,
    )
    genotypes = f"{prefix}.chr*.bed"
    cost = run_pipeline(prefix, genotypes=genotypes, fold_file=None, methods=options.methods)

    print(cost.tasks.to_string())
    print(f"\n{cost.cpu / 60:.1f} CPU minutes, {cost.wall / 60:.1f} on the clock")
    print(f"largest process {cost.memory_gb:.1f} GB, work files {cost.work_gb:.1f} GB")
    print(f"{cost.tasks['read_gb'].sum():.1f} GB in read calls, {cost.disk_gb:.1f} GB from disk")
    print("\nr2 with the genetic value")
    print(genetic_r2(prefix, run_scores(prefix)).round(3).to_string())
    print(f"\n{heritability(prefix).round(3).to_string(index=False)}")


if __name__ == "__main__":
    main()
