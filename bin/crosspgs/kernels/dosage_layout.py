"""How imputed dosages lie in memory.

A dosage is a 16-bit count of steps, as in a .pgen. In a block, one variant of one tile is its 256
packed calls followed by its 256 dosages, so the kernels for missing calls read it as it is.
"""

from crosspgs.kernels.layout import TILE, TILE_WORDS

COPY = 1 << 14  # steps in one copy of an allele
NO_DOSAGE = 0xFFFF
DOSAGES_START = TILE_WORDS * 4  # in 16-bit units
DOSAGE_WORDS = TILE_WORDS + TILE // 4
