"""Keeps a spreadsheet from running text as a formula, by an apostrophe before it."""

import pyarrow as pa
import pyarrow.compute as pc

from crosspgs.tables.spellings import PLAIN_NUMBER

# Apostrophes that are already there get one more, so that reading undoes writing exactly.
FORMULA = r"(?s)'*([\t\r\n]| *[=+@-].)"


def defused(cells: pa.Array) -> pa.Array:
    """Return the cells with an apostrophe before each that a spreadsheet would run.

    Numbers, such as UK Biobank's negative IDs, and the allele `-` stay as they are.
    """
    risky = pc.match_substring_regex(cells, f"^{FORMULA}")
    if pc.any(risky).as_py():
        risky = pc.and_not(risky, pc.match_substring_regex(cells, PLAIN_NUMBER))
        return pc.if_else(risky, pc.utf8_replace_slice(cells, 0, 0, "'"), cells)
    return cells


def restored(cells: pa.Array) -> pa.Array:
    """Return the cells without the apostrophes that `defused` adds."""
    bare = pc.utf8_slice_codeunits(cells, 1)
    was_defused = pc.and_(pc.starts_with(cells, "'"), pc.equal(defused(bare), cells))
    return pc.if_else(was_defused, bare, cells)
