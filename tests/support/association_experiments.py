"""The association test on genotypes in memory, for its tests and benchmarks."""

import numpy as np
import pandas as pd

from crosspgs.association.null_models import fit_null_model
from crosspgs.association.participants import Participants, design_of
from crosspgs.association.relatives import Relatives
from crosspgs.association.scan import ScoreTests
from crosspgs.genotypes.blocks import Sample
from crosspgs.kernels.layout import TILE
from crosspgs.traits import KINDS
from packing import pack


def sample_of(calls):
    """From variants x people, with -1 for a missing call."""
    padded = np.pad(calls.astype(np.int8), [(0, 0), (0, -calls.shape[1] % TILE)])
    return Sample(pack(padded).view(np.uint64), range(len(calls)), calls.shape[1])


def participants(people, covariates=None, pairs=None, kinship=0.25, histories=None, pcs=1):
    """The first `pcs` of the `covariates` count as ancestry. `pairs` is pairs x 2 people."""
    covariates = np.empty((people, 0)) if covariates is None else covariates
    pairs = np.empty((0, 2), int) if pairs is None else pairs
    table = pd.DataFrame(pairs, columns=["one", "other"]).assign(kinship=kinship)
    return Participants(
        np.arange(people),
        design_of(covariates),
        design_of(covariates[:, :pcs]),
        Relatives(table, people),
        pd.DataFrame(index=range(people)) if histories is None else histories,
    )


def associate(calls, traits, kind="quantitative", scores=None, min_mac=1, threads=1, **of_people):
    """Return the statistics of `traits` x variants. `scores` is traits x people too."""
    people = participants(calls.shape[1], **of_people)
    scores = np.zeros(np.shape(traits)) if scores is None else scores
    models = [
        fit_null_model(KINDS[kind], np.asarray(values, float), score, people)
        for values, score in zip(traits, scores, strict=True)
    ]
    return ScoreTests(people, models, min_mac).scan(sample_of(calls), threads)


def with_copies(rng, variants, people, copies):
    """Variants x people, each with so many heterozygous carriers."""
    calls = np.zeros((variants, people), np.int8)
    for row in calls:
        row[rng.choice(people, copies, replace=False)] = 1
    return calls


def sibling_calls(rng, frequencies, pairs):
    """Variants x people, of whom each two in a row are full siblings."""
    shape = len(frequencies), pairs
    calls = np.zeros((*shape, 2), np.int8)
    for _parent in range(2):
        one, other = rng.random((2, *shape), np.float32) < frequencies[:, None]
        for child in range(2):
            calls[..., child] += np.where(rng.integers(2, size=shape, dtype=bool), one, other)
    return calls.reshape(len(frequencies), -1)


def read_ssf(folder, trait):
    """A run's table of a trait, by the variants' names."""
    path = folder / "association" / f"{trait}.tsv.gz"
    return pd.read_csv(path, sep="\t", index_col="name", na_values="#NA")
