"""Passes over the genotypes. All the fits of a task share each, and it reads every file once."""

from collections.abc import Sequence
from itertools import count

import numpy as np

from crosspgs.genotypes.matrix import ByteWeights, GenotypeMatrix, MatrixReader
from crosspgs.methods.full.blocks import Block, block_size, blocks_of_pass
from crosspgs.methods.full.regression import Evidence
from crosspgs.methods.full.residuals import Residuals
from crosspgs.methods.full.schedule import Fit
from crosspgs.parallel import in_threads
from crosspgs.progress import Progress


def make_passes(
    fits: Sequence[Fit],
    ancestries: Sequence[Residuals],
    reader: MatrixReader,
    variants: np.ndarray,
    threads: int,
) -> None:
    """Pass over the band's `variants` until every fit has its results.

    Fit k has column k of each ancestry's residuals.
    """
    size = block_size(len(variants), reader.bytes_per_variant)
    room = reader.room(min(size, len(variants)))
    columns = list(range(len(fits)))
    for number in count():
        if not columns:
            return
        fits = [fits[column] for column in columns]
        for residuals in ancestries:
            residuals.keep(columns)
        progress = Progress(f"Pass {number + 1} of full", len(variants))
        for block in blocks_of_pass(number, len(variants), size):
            matrix = reader.read(variants[block.rows], ancestries[0].mean, room)
            _visit(block, variants[block.rows], matrix, fits, ancestries, threads)
            progress.advance(len(block.rows))
        columns = np.flatnonzero(in_threads(Fit.end_pass, fits, threads)).tolist()


def _visit(
    block: Block,
    variants: np.ndarray,
    matrix: GenotypeMatrix,
    fits: Sequence[Fit],
    ancestries: Sequence[Residuals],
    threads: int,
) -> None:
    """Update one block in every fit. Arrays here are fits x ancestries, and perhaps x variants."""
    associations = np.stack([each.associations(matrix, variants) for each in ancestries], axis=1)
    people = np.column_stack([each.total_weights for each in ancestries])
    squares = np.column_stack([each.squares for each in ancestries])
    changes = np.empty_like(associations)

    def propose(column: int) -> None:
        evidence = Evidence(associations[column], people[column], squares[column])
        changes[column] = fits[column].propose(block, evidence)

    in_threads(propose, range(len(fits)), threads)

    moves = np.empty_like(squares)
    for number, residuals in enumerate(ancestries):
        rounded = ByteWeights(changes[:, number])
        changes[:, number] = rounded.values
        moves[:, number] = residuals.propose(matrix, variants, rounded)
    factors = np.array(
        [fit.regression.accept(block, changes[k], moves[k]) for k, fit in enumerate(fits)]
    )
    for number, residuals in enumerate(ancestries):
        residuals.accept(*factors[:, number].T)
