"""--pheno as a source of phenotypes, each of which is read by its kind of trait."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

import numpy as np

from crosspgs.cohort.options import TraitOptions, column_range, data_columns, fitting
from crosspgs.cohort.records import read_records
from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.tables.header import Header, find_header, listing
from crosspgs.tables.ids import Ids
from crosspgs.traits import BINARY, KINDS, QUANTITATIVE, TraitKind
from crosspgs.traits.kind import RawPhenotype

# UK Biobank's visits to one field: f.50.1.0, 50-1.0, p50_i1, p4080_i1_a0 or "Height | Instance 1".
VISIT = re.compile(
    r"(f\.\d+)\.\d\.\d+|(\d+)-\d\.\d+|((?:participant\.)?p\d+)_i\d(?:_a\d+)?"
    r"|(.+?) \| Instance \d(?: \| Array \d+)?"
)

ColumnsByName = dict[str, list[str]]  # for each phenotype, the columns that it comes from


class PhenoTable:
    """A `PhenotypeSource`. A phenotype is a column or, with --average, all visits to a field."""

    def __init__(self, path: Path, people: Ids, options: TraitOptions, notes: Notes) -> None:
        self.header = find_header(path, [*options.traits, *options.outcomes])
        Ids.columns(self.header)  # refuses a table without IDs
        self.people = people
        self.options = options
        self.notes = notes
        self.fields = repeated_fields(self.header) if options.average else {}
        field_of = {column: field for field, columns in self.fields.items() for column in columns}
        columns = data_columns(self.header)
        self.names = list(dict.fromkeys(field_of.get(column, column) for column in columns))

    def named(self, item: str) -> list[str]:
        """The field, the column or the range of columns that `item` names, if any."""
        if item in self.fields:
            return [item]
        column = self.header.find(item)
        return [column] if column else column_range(self.header, item)

    def refuse(self, item: str, option: str) -> NoReturn:
        """Stop, and list the columns."""
        self.header.require(item, option=option)
        raise InputError(f'{option}: "{item}" names no phenotype of {self.header.name}.')

    def place(self, name: str) -> str:
        """The file and the column."""
        return f"{self.header.name}, column {name}"

    def read(self, names: list[str]) -> Iterator[tuple[TraitKind, np.ndarray]]:
        """Yield each phenotype's kind and values."""
        declared = self._declared_kinds()
        if unused := [name for name in declared if name not in names]:
            self.notes.warn(
                f"--binary or --quantitative names {listing(unused)}, which this run has as "
                "neither a trait nor an outcome."
            )
        if not names:
            return
        codes = _for_each_visit(self.options.missing_codes, self.fields)
        options = replace(self.options, missing_codes=codes)
        columns_of = {name: self.fields.get(name, [name]) for name in names}
        columns = [column for visits in columns_of.values() for column in visits]
        records = read_records("--pheno", self.header, columns, self.people, options, self.notes)
        for name, visits in columns_of.items():
            phenotype = RawPhenotype(
                name, records.table, visits, codes, records.by_person, self.notes
            )
            recognising = (kind for kind in KINDS.values() if kind.recognises(phenotype))
            kind = declared.get(name) or next(recognising)
            yield kind, kind.read(phenotype, declared=name in declared)

    def _declared_kinds(self) -> dict[str, TraitKind]:
        binary = self._listed(self.options.binary, "--binary")
        quantitative = self._listed(self.options.quantitative, "--quantitative")
        if both := [name for name in binary if name in quantitative]:
            raise InputError(f'--binary and --quantitative both name "{both[0]}". Choose one.')
        return dict.fromkeys(binary, BINARY) | dict.fromkeys(quantitative, QUANTITATIVE)

    def _listed(self, items: list[str], option: str) -> list[str]:
        names = []
        for item in items:
            names += self.named(item) or fitting(item, self.names) or self.refuse(item, option)
        return names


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
