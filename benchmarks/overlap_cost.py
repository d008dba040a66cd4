"""Times the overlap test on an array's worth of variants, from packed genotypes to verdicts.

PYTHONPATH=tests/support python benchmarks/overlap_cost.py --traits 20 --variant-sets 2
"""

import argparse
import time
from itertools import cycle

import numpy as np

from crosspgs.external.overlap.sample import SAMPLE_PEOPLE, WINDOW_VARIANTS, spread_windows
from crosspgs.external.overlap.scan import scan_overlap
from crosspgs.genotypes.blocks import Sample, dosages
from crosspgs.kernels.layout import row_words
from crosspgs.simulation.cohort import Design, simulate_cohort
from packing import pack

VARIANTS, COHORT, PEOPLE = 734_447, 353_465, 3 * SAMPLE_PEOPLE
DISTINCT_WINDOWS = 10  # the cost does not depend on the genotypes, so they repeat


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traits", type=int, default=1)
    parser.add_argument("--variant-sets", type=int, default=1, help="that cannot share directions")
    options = parser.parse_args()
    rng = np.random.default_rng(1)
    chrom = np.arange(VARIANTS) * 22 // VARIANTS
    windows = spread_windows(chrom, np.ones(VARIANTS, bool), VARIANTS)
    cohort, calls = simulate_cohort(Design(PEOPLE, DISTINCT_WINDOWS * WINDOW_VARIANTS))
    padding = ((0, 0), (0, 32 * row_words(PEOPLE) - PEOPLE))
    rows = np.split(pack(np.pad(calls, padding)).view(np.uint64), DISTINCT_WINDOWS)
    packed = [block[: len(window)] for window, block in zip(windows, cycle(rows))]

    own, other = rng.standard_normal((2, options.traits, sum(map(len, windows))), np.float32)
    for number in range(1, options.variant_sets):
        other[number :: options.variant_sets, rng.random(own.shape[1]) < 0.3] = np.nan
    start = time.process_time()
    samples = (Sample(block, range(len(block)), PEOPLE) for block in packed)
    decoded = (dosages(sample, np.array(sample.variants)) for sample in samples)
    scan_overlap(decoded, cohort.covariates.to_numpy(), COHORT, own, other)
    print(
        f"{len(windows)} windows, {options.traits} traits: {time.process_time() - start:.0f} CPU s"
    )


if __name__ == "__main__":
    main()
