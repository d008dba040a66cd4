"""Traits whose heritability is concentrated in annotated regions."""

import numpy as np
import pandas as pd

from crosspgs.simulation.cohort import Design, simulate_cohort, write_cohort
from methods_experiments import with_traits

REGION = 10  # variants


def regions(rng, variants, share=0.1):
    return (rng.random(-(-variants // REGION)) < share).repeat(REGION)[:variants]


def write_annot(path, variants, **columns):
    places = {"CHR": variants["chrom"], "BP": variants["pos"], "SNP": variants["id"], "CM": 0}
    pd.DataFrame(places | columns).to_csv(path, sep="\t", index=False)
    return path


def enriched_cohort(prefix, shape, by, traits):
    """A tenth of the variants holds half the heritability, `by` its effects' number or size.

    Returns the variants, that tenth, the table of traits, and their genetic values.
    """
    design, rng = Design(**shape), np.random.default_rng(1)
    write_cohort(design, prefix)
    cohort, calls = simulate_cohort(design)
    inside, genetic = regions(rng, design.variants), []
    boost = np.where(inside, 9.0, 1.0)
    for _ in range(traits):
        chances = boost / boost.sum() if by == "number" else None
        causal = rng.choice(design.variants, design.causal, replace=False, p=chances)
        effects = rng.standard_normal(design.causal) * np.sqrt(boost[causal] if by == "size" else 1)
        value = effects / calls[causal].std(axis=1).clip(0.1) @ calls[causal]
        genetic.append((value - value.mean()) / value.std())
    genetic = pd.DataFrame(np.transpose(genetic)).add_prefix("T")
    noise = rng.standard_normal(genetic.shape) * np.sqrt(1 / design.h2 - 1)
    return cohort.variants, inside, with_traits(prefix, genetic.to_numpy() + noise), genetic
