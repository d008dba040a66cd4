"""Chooses the traits and outcomes, and has each read by its kind of trait."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from crosspgs.cohort.options import TraitOptions, data_columns, named_columns
from crosspgs.cohort.records import read_records
from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.tables.header import Header, find_header, listing
from crosspgs.tables.ids import Ids
from crosspgs.tables.names import check_names
from crosspgs.traits import BINARY, KINDS, QUANTITATIVE, TraitKind
from crosspgs.traits.kind import RawPhenotype

# UK Biobank's visits to one field: f.50.1.0, 50-1.0, p50_i1, p4080_i1_a0 or "Height | Instance 1".
VISIT = re.compile(
    r"(f\.\d+)\.\d\.\d+|(\d+)-\d\.\d+|((?:participant\.)?p\d+)_i\d(?:_a\d+)?"
    r"|(.+?) \| Instance \d(?: \| Array \d+)?"
)

ColumnsByName = dict[str, list[str]]  # for each phenotype, the columns that it comes from


@dataclass(frozen=True)
class Phenotypes:
    """The traits, for which scores are built, and the outcomes, against which they are tested."""

    file: str
    traits: list[str]
    outcomes: list[str]
    kinds: dict[str, str]  # keys of traits.KINDS
    values: np.ndarray  # traits then outcomes x people

    @property
    def names(self) -> list[str]:
        """The name of each row of `values`. One that is both a trait and an outcome comes twice."""
        return [*self.traits, *self.outcomes]


def read_phenotypes(path: Path, people: Ids, options: TraitOptions, notes: Notes) -> Phenotypes:
    """Read the traits and outcomes of `people` from --pheno, with NaN for what is missing."""
    header = find_header(path, [*options.traits, *options.outcomes])
    Ids.columns(header)  # refuses a table without IDs
    fields = repeated_fields(header) if options.average else {}
    outcomes = _named(header, fields, options.outcomes, "--outcomes")
    traits = _named(header, fields, options.traits, "--traits")
    if not traits:
        groups = {column: [column] for column in map(header.find, options.ancestry) if column}
        traits = _all_but(header, fields, outcomes | groups)
    check_names(list(traits), header.name)
    columns_of = traits | outcomes
    declared = _declared_kinds(header, fields, options)
    unused = [name for name in declared if name not in columns_of]
    if unused:
        notes.warn(
            f"--binary or --quantitative names {listing(unused)}, which this run has as neither "
            "a trait nor an outcome."
        )

    options = replace(options, missing_codes=_for_each_visit(options.missing_codes, fields))
    columns = [column for visits in columns_of.values() for column in visits]
    records = read_records("--pheno", header, columns, people, options, notes)
    names = [*traits, *outcomes]
    values = np.empty((len(names), records.people))
    kinds: dict[str, str] = {}
    for row, name in enumerate(names):
        if name in kinds:  # both a trait and an outcome
            values[row] = values[names.index(name)]
            continue
        phenotype = RawPhenotype(
            name, records.table, columns_of[name], options.missing_codes, records.by_person, notes
        )
        recognising = (kind for kind in KINDS.values() if kind.recognises(phenotype))
        kind = declared.get(name) or next(recognising)
        values[row] = kind.read(phenotype, declared=name in declared)
        kinds[name] = kind.name
    return Phenotypes(header.name, list(traits), list(outcomes), kinds, values)


def repeated_fields(header: Header) -> ColumnsByName:
    """Return the UK Biobank fields of a table, each with the columns of its visits."""
    fields = defaultdict(list)
    for column in header.columns:
        if match := VISIT.fullmatch(column):
            fields[match[match.lastindex or 0]].append(column)
    return {field: columns for field, columns in fields.items() if not header.find(field)}


def _for_each_visit(missing_codes: list[str], fields: ColumnsByName) -> list[str]:
    """A field's code, such as p50=0, holds in each of its columns."""
    items = []
    for item in missing_codes:
        field, _, code = item.rpartition("=")
        items += [f"{column}={code}" for column in fields[field]] if field in fields else [item]
    return items


def _declared_kinds(
    header: Header, fields: ColumnsByName, options: TraitOptions
) -> dict[str, TraitKind]:
    binary = _named(header, fields, options.binary, "--binary")
    quantitative = _named(header, fields, options.quantitative, "--quantitative")
    if both := [name for name in binary if name in quantitative]:
        raise InputError(f'--binary and --quantitative both name "{both[0]}". Choose one.')
    return {name: BINARY if name in binary else QUANTITATIVE for name in binary | quantitative}


def _named(header: Header, fields: ColumnsByName, names: list[str], option: str) -> ColumnsByName:
    """The phenotypes that an option names. Each is a column, or one of the repeated `fields`."""
    columns_of = {}
    for name in names:
        if name in fields:
            columns_of[name] = fields[name]
        else:
            columns_of |= {column: [column] for column in named_columns(header, [name], option)}
    return columns_of


def _all_but(header: Header, fields: ColumnsByName, excluded: ColumnsByName) -> ColumnsByName:
    """The phenotypes of every column that `excluded` does not use."""
    taken = {column for columns in excluded.values() for column in columns}
    field_of = {column: field for field, columns in fields.items() for column in columns}
    columns_of = defaultdict(list)
    for column in data_columns(header):
        if column not in taken:
            columns_of[field_of.get(column, column)].append(column)
    if not columns_of:
        raise InputError(f"{header.name}: it has no column besides the IDs and --outcomes.")
    return dict(columns_of)
