"""Chooses the traits and outcomes, and codes each as a measurement or as case and control."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from crosspgs.cohort.options import TraitOptions, data_columns, named_columns
from crosspgs.cohort.records import Records, read_records
from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.tables.header import Header, column_key, find_header, listing
from crosspgs.tables.ids import Ids
from crosspgs.tables.missing_codes import read_measurements
from crosspgs.tables.names import check_names
from crosspgs.tables.spellings import ANSWERS
from crosspgs.traits import BINARY, QUANTITATIVE

# UK Biobank's visits to one field: f.50.1.0, 50-1.0, p50_i1, p4080_i1_a0 or "Height | Instance 1".
VISIT = re.compile(
    r"(f\.\d+)\.\d\.\d+|(\d+)-\d\.\d+|((?:participant\.)?p\d+)_i\d(?:_a\d+)?"
    r"|(.+?) \| Instance \d(?: \| Array \d+)?"
)
FOLLOWUP_TIME = re.compile(r"(.*_)?(fu|p|surv|survival)?time(_.*)?|.*(follow_?up|exit|censor).*")
MOST_UNKNOWN = 1 / 3  # more zeros than this share are a group of people, not missing values

Sources = dict[str, list[str]]  # the columns that each phenotype comes from


@dataclass(frozen=True)
class Phenotypes:
    file: str
    traits: list[str]
    outcomes: list[str]
    kinds: dict[str, str]  # keys of traits.KINDS
    values: np.ndarray  # traits then outcomes x people

    @property
    def names(self) -> list[str]:
        return [*self.traits, *self.outcomes]


def read_phenotypes(path: Path, people: Ids, options: TraitOptions, notes: Notes) -> Phenotypes:
    header = find_header(path, [*options.traits, *options.outcomes])
    Ids.columns(header)
    fields = _repeated_fields(header) if options.average else {}
    outcomes = _named(header, fields, options.outcomes, "--outcomes")
    traits = _named(header, fields, options.traits, "--traits")
    if not traits:
        groups = {column: [column] for column in map(header.find, options.ancestry) if column}
        traits = _rest(header, fields, outcomes | groups)
    check_names(list(traits), header.name)
    kinds = dict.fromkeys(_named(header, fields, options.binary, "--binary"), "binary")
    for name in _named(header, fields, options.quantitative, "--quantitative"):
        if kinds.setdefault(name, "quantitative") == "binary":
            raise InputError(f'--binary and --quantitative both name "{name}". Choose one.')

    sources = traits | outcomes
    columns = [column for group in sources.values() for column in group]
    records = read_records("--pheno", header, columns, people, options, notes)
    names = [*traits, *outcomes]
    values, binary = np.empty((len(names), records.people)), []
    for row, name in enumerate(names):
        if name in names[:row]:  # both a trait and an outcome
            values[row] = values[names.index(name)]
            continue
        measured = [_read(records, column, options, notes) for column in sources[name]]
        coding = _coding(records, name, sources[name][0], measured, kinds.get(name))
        if coding:
            binary.append(name)
            values[row] = _case_status(records, name, measured, coding, notes)
        else:
            values[row] = records.by_person(*measured)
    found = {name: (BINARY if name in binary else QUANTITATIVE).name for name in names}
    return Phenotypes(header.name, list(traits), list(outcomes), found, values)


def _repeated_fields(header: Header) -> Sources:
    fields = defaultdict(list)
    for column in header.columns:
        if match := VISIT.fullmatch(column):
            fields[match[match.lastindex or 0]].append(column)
    return {field: columns for field, columns in fields.items() if not header.find(field)}


def _named(header: Header, fields: Sources, names: list[str], option: str) -> Sources:
    sources = {}
    for name in names:
        if name in fields:
            sources[name] = fields[name]
        else:
            sources |= {column: [column] for column in named_columns(header, [name], option)}
    return sources


def _rest(header: Header, fields: Sources, outcomes: Sources) -> Sources:
    taken = {column for columns in outcomes.values() for column in columns}
    field_of = {column: field for field, columns in fields.items() for column in columns}
    sources = defaultdict(list)
    for column in data_columns(header):
        if column not in taken:
            sources[field_of.get(column, column)].append(column)
    if not sources:
        raise InputError(f"{header.name}: it has no column besides the IDs and --outcomes.")
    return dict(sources)


def _read(records: Records, column: str, options: TraitOptions, notes: Notes) -> np.ndarray:
    table = records.table
    if not table.has_numbers(column) or table.text(column)[:1000].str.lower().isin(ANSWERS).any():
        codes = ANSWERS | {"1": 1.0, "0": 0.0, "-9": np.nan}
        remedy = "Write case/control, yes/no or 1/0, or choose other columns with --traits."
        return table.coded(column, codes, "a number or a case status", remedy)
    return read_measurements(table, column, options.missing_codes, notes)


@dataclass(frozen=True)
class _Coding:
    control: int  # a case is one more
    shown: tuple[str, str]  # how the file spells controls and cases


def _coding(
    records: Records, name: str, column: str, measured: list[np.ndarray], kind: str | None
) -> _Coding | None:
    """How controls and cases are coded, or None for a measurement."""
    values = np.concatenate(measured)
    values = values[~np.isnan(values)]
    counts = [(values == code).sum() for code in (0, 1, 2)]
    place = f"{records.table.name}, column {name}"
    if kind == "binary" and sum(counts) < len(values):
        found = listing((f"{value:g}" for value in np.unique(values)), 6)
        raise InputError(f"{place}: --binary needs 0/1 or 1/2, but it holds {found}. Recode it.")
    if kind == "quantitative" or sum(counts) < len(values) or not len(values):
        return None
    if counts[0] and counts[2]:
        _check_three_values(records.table.header, name, counts, kind)
    control = 1 if counts[2] else 0
    cells = records.table.raw(column)
    spelt = [cells[measured[0] == code].unique() for code in (control, control + 1)]
    return _Coding(control, (listing(spelt[0], 3), listing(spelt[1], 3)))


def _check_three_values(header: Header, name: str, counts: list[int], kind: str | None) -> None:
    """Let 0, 1 and 2 pass as PLINK's coding only if it is asked for, and 0 can mean missing."""
    keys = [column_key(column) for column in header.columns]
    followup = column_key(name) in ("status", "event") and any(map(FOLLOWUP_TIME.fullmatch, keys))
    as_plink = not followup and counts[0] <= min(counts[1], MOST_UNKNOWN * sum(counts))
    if as_plink and kind == "binary":
        return
    how = f"add --binary '{name}'" if as_plink else "write NA for each 0"
    raise InputError(
        f"{header.name}, column {name}: it holds 0, 1 and 2 ({counts[0]:,}, {counts[1]:,} and "
        f"{counts[2]:,} times), which is ambiguous. If it is a follow-up's status (0 censored, 1 "
        "disease, 2 death), make a column with 1 for the disease and 0 for everybody else. If 1 is "
        f"a control, 2 a case and 0 missing, as in PLINK, {how}. If it is a count or a score, use "
        f"--quantitative '{name}'."
    )


def _case_status(
    records: Records, name: str, measured: list[np.ndarray], coding: _Coding, notes: Notes
) -> np.ndarray:
    unknown = [values < coding.control for values in measured]
    notes.count(name, "values", "taken as missing: 0", np.array(unknown).sum())
    status = records.by_person(*np.where(unknown, np.nan, np.array(measured) - coding.control))
    if mixed := (status % 1 > 0).sum():
        raise InputError(
            f"{records.table.name}, column {name}: {mixed:,} people are a case in one record and "
            f"a control in another. Give one status each, or average with --quantitative '{name}'."
        )
    notes.count(name, "people", f"controls, coded {coding.shown[0]}", (status == 0).sum())
    notes.count(name, "people", f"cases, coded {coding.shown[1]}", (status == 1).sum())
    return status
