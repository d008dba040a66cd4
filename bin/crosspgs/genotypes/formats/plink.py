"""PLINK's lists of people and variants: .fam, .psam, .bim and .pvar."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from crosspgs.errors import InputError
from crosspgs.tables.header import FID_NAMES, WHITESPACE, Header, find_header
from crosspgs.tables.ids import Ids
from crosspgs.tables.spellings import PLINK_MALE
from crosspgs.tables.table import Table, read_table
from crosspgs.tables.text import open_text, read_line

FAM_COLUMNS = ("FID", "IID", "father", "mother", "sex", "phenotype")
BIM_COLUMNS = ("chromosome", "variant", "cM", "position", "A1", "A2")
MAX_POSITION = 2**31 - 1


@dataclass(frozen=True)
class People:
    """Everyone in a genotype file, in its order."""

    ids: Ids
    sex: np.ndarray  # as PLINK codes it: 1 male, 2 female, else 0
    father: pd.Series  # an IID as written, or "0"
    mother: pd.Series

    @classmethod
    def of(cls, table: Table) -> "People":
        """From a table of people. A column that it lacks is all "0", as plink2 takes it."""
        iid = Ids.of(table).short

        def cells(*names: str) -> pd.Series:
            column = table.find(*names)
            return table.raw(column) if column else pd.Series("0", iid.index)

        ids = Ids(table.name, cells(*FID_NAMES), iid)
        index, words = pd.factorize(cells("sex").str.lower().str.removesuffix(".0"))
        sex = (2 - words.map(PLINK_MALE)).fillna(0).to_numpy(np.int64)[index]
        return cls(ids, sex, cells("father", "PAT"), cells("mother", "MAT"))

    @classmethod
    def named(cls, names: pd.Series, file: str, sex: np.ndarray) -> "People":
        """From one name for each person, as a VCF or .bgen has.

        plink2 writes FID_IID. That is split only if every FID is the IID, or every FID is 0.
        """
        unknown = pd.Series("0", names.index)
        halves = pd.Series([joined[: len(joined) // 2] for joined in names], dtype="str")
        if (halves + "_" + halves == names).all():
            ids = Ids(file, halves, halves)
        elif names.str.startswith("0_").all():
            ids = Ids(file, unknown, names.str.removeprefix("0_"))
        else:
            ids = Ids(file, unknown, names)
        return cls(ids, sex, unknown, unknown)


def read_fam(path: Path) -> People:
    """Everyone in a .fam."""
    table = _read(path, FAM_COLUMNS, ["father", "mother", "sex"])
    header = (table.raw("IID") == "IID").to_numpy()
    table.refuse("IID", header, "starts a header, which a .fam never has.")
    return People.of(table)


def read_psam(path: Path) -> People:
    """Everyone in a .psam. Without a header, it is a .fam."""
    header = find_header(path, optional=True)
    if not header.find("IID"):
        return read_fam(path)
    return People.of(read_table(header, filter(None, map(header.find, ["sex", "PAT", "MAT"]))))


def read_bim(path: Path) -> pd.DataFrame:
    """Every variant of a .bim, as written; see `read_sites`."""
    table = _read(path, BIM_COLUMNS, ["chromosome", "variant", "position", "A1", "A2"])
    position = np.nan_to_num(table.numbers("position"))
    bad = (position % 1 != 0) | (np.abs(position) > MAX_POSITION)
    table.refuse("position", bad, f"is not a whole number of bases up to {MAX_POSITION:,}.")
    return pd.DataFrame(
        {
            "chrom": table.raw("chromosome"),
            "pos": position.astype(np.int64),
            "id": table.raw("variant"),
            "a1": table.raw("A1"),
            "a2": table.raw("A2"),
            "row": np.arange(len(table)),
            "allele": 1,
            "alleles": 2,
        }
    )


def read_pvar(path: Path) -> pd.DataFrame:
    """Every ALT allele of a plain or compressed .pvar, as written; see `read_sites`."""
    from pgenlib import PvarReader  # loaded only where needed

    def texts(get: Callable[..., bytes], *arguments: list[int]) -> pd.Series:
        return pa.array(map(get, *arguments), pa.string()).to_pandas()

    try:
        with PvarReader(bytes(path)) as pvar:
            sites = np.arange(pvar.get_variant_ct())
            alleles = np.fromiter(map(pvar.get_allele_ct, sites.tolist()), np.int64)
            row = sites.repeat(alleles - 1)
            allele = np.arange(len(row)) - np.searchsorted(row, row) + 1
            rows = row.tolist()
            return pd.DataFrame(
                {
                    "chrom": texts(pvar.get_variant_chrom, rows),
                    "pos": np.fromiter(map(pvar.get_variant_pos, rows), np.int64),
                    "id": texts(pvar.get_variant_id, rows),
                    "a1": texts(pvar.get_allele_code, rows, allele.tolist()),
                    "a2": texts(pvar.get_allele_code, rows, [0] * len(rows)),
                    "row": row,
                    "allele": allele,
                    "alleles": alleles[row],
                }
            )
    except (RuntimeError, pa.ArrowInvalid) as error:
        cause = str(error).replace(str(path), "it").strip().rstrip(".")
        raise InputError(
            f"{path.name} cannot be read as a .pvar ({cause}). Correct it, or copy it again."
        ) from None


def check_bed_size(name: str, size: int, people: int, variants: int) -> None:
    """Refuse a .bed whose `size` in bytes does not fit its numbers of people and variants."""
    expected = 3 + (people + 3) // 4 * variants
    if size != expected:
        raise InputError(
            f"{name}: it has {size:,} bytes, but the {people:,} people of its .fam and the "
            f"{variants:,} variants of its .bim need {expected:,}. One of the three files is "
            "truncated or belongs to another set; copy them again."
        )


def _read(path: Path, titles: tuple[str, ...], columns: list[str]) -> Table:
    """Read `columns` of a file without a header, whose first columns have these `titles`."""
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
