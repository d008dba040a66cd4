"""Power and false alarms of the overlap test, as a Markdown table. Takes about 4 CPU minutes.

PYTHONPATH=tests/support python benchmarks/overlap_simulation.py
"""

import argparse

import numpy as np

from overlap_experiments import Trait, World

EDGES = [0, 1500, 3000, 6000, 15_000, 75_000]
STUDY = (15_000, 75_000)
TRAITS = {
    "h2 0.4": Trait(0.4),
    "h2 0.8": Trait(0.8),
    "h2 0.6, 40 causal": Trait(0.6, causal=40),
    "disease, 10%": Trait(0.5, prevalence=0.1),
}
# By the share of a second population: the cohort's size and the options of `World.test`.
SETTINGS = {
    0.0: {
        "One population": (15_000, {}),
        "Cohort of 3,000": (3000, {}),
        "Cohort of 1,500": (1500, {}),
        "Half of the variants untyped": (15_000, {"typed": 2}),
        "Study has half of the variants, noisy": (15_000, {"covered": 0.5, "noise": 0.3}),
    },
    0.5: {
        "Two populations": (15_000, {"unadjusted": 0.1}),
        "Study of the other population": (15_000, {"ancestries": ((0,), (1,))}),
    },
}


def report(setting, world, cohort, options, traits):
    counts = [count for count in (0, 1500, 3000, 6000) if count <= cohort]
    results = world.test(cohort, STUDY, counts, **options)
    for name, trait in traits.items():
        shares = {count: np.mean([r.found for r in results[trait, count][1]]) for count in counts}
        truth, largest = results[trait, counts[-1]]
        seen = np.median([result.smallest_seen for result in results[trait, 0][1]])
        cells = [
            f"{shares[count]:.0%}" if count in shares else "" for count in (0, 1500, 3000, 6000)
        ]
        cells.append(f"{np.mean([result.estimate for result in largest]) / truth:.2f}")
        people = seen / truth * counts[-1]
        cells.append(f"{people:,.0f}" if people <= cohort else "no power")
        print("|", " | ".join([setting, name, *cells]), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--variants", type=int, default=20_000)
    parser.add_argument("--replicates", type=int, default=100)
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--first-only", action="store_true", help="only the table's first row")
    options = parser.parse_args()
    traits = {"h2 0.4": TRAITS["h2 0.4"]} if options.first_only else TRAITS
    print("| Setting | Trait | 0 shared | 1,500 | 3,000 | 6,000 | Estimate / truth | Detectable |")
    print("|---" * 8 + "|")
    for minority, settings in SETTINGS.items():
        world = World(
            EDGES, options.variants, traits.values(), options.replicates, minority, options.seed
        )
        for setting, (cohort, choices) in settings.items():
            report(setting, world, cohort, choices, traits)
            if options.first_only:
                return


if __name__ == "__main__":
    main()
