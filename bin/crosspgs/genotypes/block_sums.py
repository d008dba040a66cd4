"""Dosages x a dense matrix, from a block of either kind."""

import numpy as np

from crosspgs.genotypes.blocks import holds_dosages
from crosspgs.kernels.dosages import add_dosage_products
from crosspgs.kernels.layout import aligned_zeros
from crosspgs.kernels.products import TABLES, add_products


def add_block_products(
    block: np.ndarray, matrix: np.ndarray, products: np.ndarray, power: int = 1
) -> np.ndarray:
    """Add the sum over slots of dosage ** `power` x `matrix` row to `products`.

    `products` is panels x variants x 16. Returns each variant's sum of d (d - 1) / 2 over its
    dosages d, which for hard calls is the number of people with two copies.
    """
    if holds_dosages(block):
        pairs = np.zeros(products.shape[1])
        add_dosage_products(block.view(np.uint16), matrix, power, products, pairs)
        return pairs
    homozygotes = np.zeros(products.shape[1], np.int32)
    add_products(block, matrix, 2**power, aligned_zeros(TABLES, np.float32), products, homozygotes)
    return homozygotes
