"""The parameters that say which columns to use and how to read them."""

from dataclasses import dataclass

from crosspgs.tables.header import FID_NAMES, IID_NAMES, Header, bare_key

ID_KEYS = {bare_key(name) for name in (*FID_NAMES, *IID_NAMES, "SID")}
PARENTS = {"pat", "mat"}  # as in plink2's tables; one alone is more likely a measurement


@dataclass(frozen=True)
class Options:
    missing_codes: list[str]
    average: bool
    transform: str


@dataclass(frozen=True)
class CovariateOptions(Options):
    covar_cols: list[str]
    categorical: list[str]
    pcs: list[str]


@dataclass(frozen=True)
class TraitOptions(Options):
    traits: list[str]
    outcomes: list[str]
    binary: list[str]
    quantitative: list[str]
    ancestry: list[str]
    folds: int


def data_columns(header: Header) -> list[str]:
    keys = {column: bare_key(column) for column in header.columns}
    ids = ID_KEYS | PARENTS if PARENTS.issubset(keys.values()) else ID_KEYS
    return [column for column, key in keys.items() if key not in ids]


def named_columns(header: Header, names: list[str], option: str) -> list[str]:
    """The columns that an option names; `PC1-PC10` is those two and all that stand between."""
    columns: list[str] = []
    for name in names:
        ends = [header.find(end) for end in name.split("-")] if not header.find(name) else []
        places = [header.columns.index(end) for end in ends if end]
        if len(ends) == len(places) == 2 and places[0] < places[1]:
            columns += header.columns[places[0] : places[1] + 1]
        else:
            columns.append(header.require(name, option=option))
    return list(dict.fromkeys(columns))
