"""How often two GWAS are found to share people, and whether their meta-analysis has its size.

python benchmarks/ancestry_overlap.py pools.npy
"""

import sys

import numpy as np
import pandas as pd

from continents import World
from crosspgs.external.meta import ExternalGwas, meta_analyse
from crosspgs.external.overlap.scan import shared_noise

SEGMENTS, TYPED, REPLICATES = 50, 200, 20
FIRST, SECOND, SHARED = 4000, 2000, (0, 1000, 2000)


class Windows:
    """As the pipeline's, for a cohort of so many people."""

    def __init__(self, world, people):
        calls = world.dosages("EUR", world.people("EUR", people)[0]).astype(np.float32)
        self.variants = np.flatnonzero(np.abs(calls.mean(axis=1) - 1) < 0.98)
        self.calls = np.array_split(calls[self.variants], len(self.variants) // 512)

    def sample(self, _people):
        return self.calls, np.empty((self.calls[0].shape[1], 0))


def study(world, *groups):
    rows = world.gwas("EUR", *groups)
    return ExternalGwas((rows.beta / rows.standard_error).to_numpy(), rows.n.to_numpy(float))


def main():
    pools, rows = np.load(sys.argv[1])[:, :SEGMENTS], []
    windows = Windows(World(pools, TYPED), 6000)
    for seed in range(REPLICATES):
        world = World(pools, TYPED, causal=500, h2=0.3, seed=2 + seed)
        people = world.people("EUR", FIRST + SECOND)
        spans = [slice(FIRST)] + [slice(FIRST - n, FIRST - n + SECOND) for n in SHARED]
        first, *others = (study(world, [own[..., span] for own in people]) for span in spans)
        found = shared_noise([first, *others], windows, None)[0, 1:]
        for shared, other, estimate in zip(SHARED, others, found, strict=True):
            true, used = shared / np.sqrt(FIRST * SECOND), np.nan_to_num(estimate)
            sizes = [
                meta_analyse([first, other], np.array([[1, r], [r, 1]])).size for r in (true, used)
            ]
            rows.append([shared, estimate > 0, np.isnan(estimate), *sizes])
    columns = ["shared", "found", "no power", "true size", "size"]
    print(pd.DataFrame(rows, columns=columns).groupby("shared").mean().round(2))


if __name__ == "__main__":
    main()
