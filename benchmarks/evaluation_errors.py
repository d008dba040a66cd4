"""The error rates of the evaluation's tests, with relatives and mixed ancestry."""

import argparse
import sys
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))

from evaluation_experiments import coverage, given_scores_under_the_null, null_rates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=3000)
    parser.add_argument("--traits", type=int, default=200)
    options = parser.parse_args()
    warnings.simplefilter("ignore")

    for label, prevalence, changes in (
        ("common", 0.2, {}),
        ("common, relatives ignored", 0.2, {"relatives": "ignore"}),
        ("21 cases", 21 / options.people, {}),
    ):
        metrics = given_scores_under_the_null(options.people, 40, 250, prevalence, **changes)
        for kind, p in metrics["p"].groupby(metrics["trait"].str[0]):
            print(label, kind, len(p), *(f"{(p < level).mean():.4f}" for level in (0.05, 0.001)))
    with TemporaryDirectory() as folder:
        print(null_rates(Path(folder), options.people, options.traits).round(3))
        print(coverage(Path(folder), options.people, options.traits // 2).round(3))


if __name__ == "__main__":
    main()
