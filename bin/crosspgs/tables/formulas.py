"""Keeps a spreadsheet from running text as a formula, by an apostrophe before it."""

import pyarrow as pa
import pyarrow.compute as pc

from crosspgs.tables.spellings import NUMBER

# Apostrophes that are already there get one more, so that reading undoes writing exactly.
FORMULA = r"(?s)'*([\t\r\n]| *[=+@-].)"


def defused(cells: pa.Array) -> pa.Array:
    """Numbers, such as UK Biobank's negative IDs, and the allele `-` stay as they are."""
    risky = pc.match_substring_regex(cells, f"^{FORMULA}")
    if pc.any(risky).as_py():
        risky = pc.and_not(risky, pc.match_substring_regex(cells, NUMBER))
        return pc.if_else(risky, pc.utf8_replace_slice(cells, 0, 0, "'"), cells)
    return cells


def restored(cells: pa.Array) -> pa.Array:
    bare = pc.utf8_slice_codeunits(cells, 1)
    return pc.if_else(
        pc.and_(pc.starts_with(cells, "'"), pc.equal(defused(bare), cells)), bare, cells
    )
