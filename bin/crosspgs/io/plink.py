"""PLINK's .fam and .bim files."""

from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.io.header import WHITESPACE, Header
from crosspgs.io.ids import Ids
from crosspgs.io.tables import Table, read_table
from crosspgs.io.text import open_text, read_line

FAM_COLUMNS = ("FID", "IID", "father", "mother", "sex", "phenotype")
BIM_COLUMNS = ("chromosome", "variant", "cM", "position", "A1", "A2")
MAX_POSITION = 2**31 - 1


def read_fam(path: Path) -> tuple[Ids, np.ndarray]:
    """Everyone in a .fam, and their sex as PLINK codes it: 1 male, 2 female, else 0."""
    table = _read(path, FAM_COLUMNS, ["sex"])
    ids, sex = Ids.of(table), table.raw("sex").str.upper()
    table.refuse("IID", (ids.own == "IID").to_numpy(), "starts a header, which a .fam never has.")
    return ids, np.select([sex.isin(["1", "M", "MALE"]), sex.isin(["2", "F", "FEMALE"])], [1, 2])


def read_bim(path: Path) -> pd.DataFrame:
    """Every variant of a .bim, as `chrom pos id a1 a2`; `chrom` is as written."""
    table = _read(path, BIM_COLUMNS, ["chromosome", "variant", "position", "A1", "A2"])
    position = np.nan_to_num(table.numbers("position"))
    bad = (position % 1 != 0) | (np.abs(position) > MAX_POSITION)
    table.refuse("position", bad, f"is not a whole number of bases up to {MAX_POSITION:,}.")
    a1, a2 = table.raw("A1"), table.raw("A2")
    upper1, upper2 = a1.str.upper(), a2.str.upper()
    by_case = (upper1 == upper2) & (a1 != a2)  # PLINK's simulated alleles are D and d
    return pd.DataFrame(
        {
            "chrom": table.raw("chromosome"),
            "pos": position.astype(np.int64),
            "id": table.raw("variant"),
            "a1": upper1.mask(by_case, a1),
            "a2": upper2.mask(by_case, a2),
        }
    )


def check_bed_size(name: str, size: int, people: int, variants: int) -> None:
    expected = 3 + (people + 3) // 4 * variants
    if size != expected:
        raise InputError(
            f"{name}: it has {size:,} bytes, but the {people:,} people of its .fam and the "
            f"{variants:,} variants of its .bim need {expected:,}. One of the three files is "
            "truncated or belongs to another set; copy them again."
        )


def _read(path: Path, titles: tuple[str, ...], columns: list[str]) -> Table:
    with open_text(path) as stream:
        while (line := read_line(stream, path.name)).isspace():
            pass
    width = len(line.split())
    if line and width < len(titles):
        raise InputError(
            f"{path.name}: its first line has {width} of the {len(titles)} columns "
            f"({', '.join(titles)}), which spaces or tabs must separate."
        )
    further = tuple(str(place + 1) for place in range(len(titles), width))
    return read_table(Header(path, WHITESPACE, titles + further), columns)
