"""People and GWAS of several ancestries, drawn from pools of haplotypes in unlinked segments."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from preparing import write_genotypes, write_table

NAMES = ["EUR", "AFR", "EAS"]
CHROMOSOMES = 4


def drifted_pools(segments=40, length=50, founders=8, haplotypes=600, seed=1):
    """Ancestries x segments x variants x haplotypes: mosaics of each ancestry's own founders."""
    rng, shape = np.random.default_rng(seed), (len(NAMES), segments, length)
    latent = lfilter([0.44], [1, -0.9], rng.standard_normal((*shape, founders)), axis=2)
    alleles = latent > rng.uniform(-0.4, 0.4, (segments, length, 1))
    stretch = np.cumsum(rng.random((*shape, haplotypes)) < 0.08, axis=2)
    copied = np.take_along_axis(rng.integers(founders, size=stretch.shape), stretch % length, 2)
    mutated = rng.random(stretch.shape) < 0.03
    return (np.take_along_axis(alleles, copied, 3) ^ mutated).astype(np.int8)


@dataclass
class World:
    """The first `typed` variants of each segment are genotyped, and any may be causal."""

    pools: np.ndarray
    typed: int
    correlation: float = 0.8  # of the effects per allele, between any two ancestries
    causal: int = 100
    h2: float = 0.5
    seed: int = 1

    def __post_init__(self):
        self.rng = rng = np.random.default_rng(self.seed)
        ancestries, segments, length, _ = self.pools.shape
        shared, own = np.split(rng.standard_normal((1 + ancestries, self.causal)), [1])
        effects = np.zeros((ancestries, segments * length))
        chosen = rng.choice(segments * length, self.causal, replace=False)
        effects[:, chosen] = self.correlation**0.5 * shared + (1 - self.correlation) ** 0.5 * own
        values = np.einsum("asv,asvh->ash", effects.reshape(ancestries, segments, -1), self.pools)
        values -= values.mean(axis=2, keepdims=True)
        self.values = (
            values * np.sqrt(self.h2 / (2 * values.var(axis=2).sum(axis=1)))[:, None, None]
        )

    @cached_property
    def variants(self):
        segments = self.pools.shape[1]
        segment, place = np.divmod(np.arange(segments * self.typed), self.typed)
        return pd.DataFrame(
            {
                "chromosome": 1 + segment * CHROMOSOMES // segments,
                "rsid": [f"rs{number + 1}" for number in range(len(segment))],
                "base_pair_location": 1 + segment * 1_000_000 + place * (1_000_000 // self.typed),
                "effect_allele": "A",
                "other_allele": "G",
            }
        )

    def people(self, ancestry, count):
        """Their two haplotypes in each segment, their genetic values, and their trait."""
        _, segments, _, haplotypes = self.pools.shape
        drawn = self.rng.integers(haplotypes, size=(2, segments, count), dtype=np.int16)
        values = self.values[NAMES.index(ancestry)]
        genetic = sum(np.take_along_axis(values, own, 1).sum(axis=0) for own in drawn)
        return drawn, genetic, genetic + self.rng.normal(0, np.sqrt(1 - self.h2), count)

    def dosages(self, ancestry, drawn):
        pools = self.pools[NAMES.index(ancestry), :, : self.typed]
        return np.vstack([p[:, a] + p[:, b] for p, a, b in zip(pools, *drawn, strict=True)])

    def gwas(self, ancestry, *groups):
        """Linear regression in all the `groups`, each of which is a count or from `people`."""
        groups = [self.people(ancestry, own) if np.isscalar(own) else own for own in groups]
        drawn, _, trait = (np.concatenate(own, axis=-1) for own in zip(*groups, strict=True))
        trait, sums = (trait - trait.mean()).astype(np.float32), []
        for segment, pool in enumerate(self.pools[NAMES.index(ancestry), :, : self.typed]):
            x = (pool[:, drawn[0, segment]] + pool[:, drawn[1, segment]]).astype(np.float32)
            sums.append([x.mean(axis=1), np.einsum("vp,vp->v", x, x), x @ trait])
        (mean, squares, products), n = np.hstack(sums).astype(float), len(trait)
        squares = np.where(squares > n * mean**2 + 0.5, squares - n * mean**2, np.nan)
        beta = products / squares
        se = np.sqrt((trait @ trait / squares - beta**2) / (n - 2))
        found = {"beta": beta, "standard_error": se, "effect_allele_frequency": mean / 2}
        return self.variants.assign(**found, n=n)

    def write_cohort(self, folder, **counts):
        """Return the options that name its files, and each ancestry's `people`.

        The phenotypes have the trait `Q`, each person's `ancestry`, and their `genetic` value.
        """
        people = {name: self.people(name, count) for name, count in counts.items()}
        calls = np.hstack([self.dosages(name, own[0]) for name, own in people.items()])
        ids = [f"p{number}" for number in range(calls.shape[1])]
        sites = ["{} {} {} {} {}".format(*row) for row in self.variants.to_numpy()]
        bed = write_genotypes(folder / "cohort.bed", [f"{own} {own}" for own in ids], sites, calls)
        genetic, trait = (np.concatenate([own[k] for own in people.values()]) for k in (1, 2))
        labels = np.repeat(list(counts), list(counts.values()))
        pheno = write_table(
            folder / "pheno.tsv", FID=ids, IID=ids, Q=trait, ancestry=labels, genetic=genetic
        )
        return {"beds": [bed], "pheno": pheno, "traits": "Q", "relatives": "ignore"}, people


def write_sheet(folder, studies, **columns):
    """`studies` are the GWAS of the trait Q, by name."""
    for name, gwas in studies.items():
        write_table(folder / f"{name}.tsv", **gwas)
    files = [f"{name}.tsv" for name in studies]
    return write_table(folder / "sheet.tsv", **{"trait": "Q", "file": files} | columns)
