"""Tells which columns of a file of records hold codes, their dates, and facts about people."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from crosspgs.errors import InputError
from crosspgs.records.codes import ICD10, systems_by_shape
from crosspgs.records.columns import header_of
from crosspgs.records.cover import COVER
from crosspgs.tables.header import FID_NAMES, IID_NAMES, Header, bare_key, listing
from crosspgs.tables.ids import Ids
from crosspgs.tables.layouts import Layouts
from crosspgs.tables.table import SAMPLE_ROWS, Table

OPTION = "--records_columns"
LAYOUTS = Layouts(Path(__file__).with_name("layouts.toml"), OPTION)
NAMES: dict[str, list[str]] = LAYOUTS.known["common"]
FACTS = ("birth_date", "birth_year", "death_date", *COVER, "sex")
FIELD_FACTS = {31: "sex", 34: "birth_year", 40000: "death_date"}
EPISODE = "ins_index"  # with the person, it names a row of hesin
# A UK Biobank field, its instance and its place in an array: 41270-0.3, f.41270.0.3 or p41270_a3.
FIELD_SPELLINGS = (r"(?:f\.|X)?(\d+)[-.](\d+)\.(\d+)", r"p(\d+)(?:_i(\d+))?(?:_a(\d+))?")
ENTITY = r"^(participant|hesin|hesin_diag|hesin_oper|death|death_cause|gp_clinical)\."


class Field(NamedTuple):
    """A column of UK Biobank's participant table."""

    number: int
    instance: int
    place: int


@dataclass(frozen=True)
class CodeColumn:
    """A column of codes, and where their system and their dates are."""

    name: str
    system: str = ""  # otherwise that of the `system_column`, or else told from each code's shape
    system_column: str | None = None
    dates: tuple[str, ...] = ()  # the first that has a value counts
    # For a cell such as A10|B20 whose codes each have a date, the column for each place in it.
    dates_by_place: Mapping[int, str] = field(default_factory=dict)
    dated_by: str | None = None  # "episode" or "death", if another table has the date


@dataclass(frozen=True)
class Layout:
    """How one file of records is read."""

    header: Header
    codes: list[CodeColumn]
    facts: dict[str, list[str]]  # the columns of each of FACTS
    episode_dates: tuple[str, ...] = ()  # those of UK Biobank's hesin
    is_participant_table: bool = False

    @property
    def lists_cover(self) -> bool:
        """Whether it has a row for everybody whom the records cover, ill or not."""
        return self.is_participant_table or self.dates_cover

    @property
    def dates_cover(self) -> bool:
        """Whether it says when they do so."""
        return any(fact in self.facts for fact in COVER)

    @property
    def lists_codes_once(self) -> bool:
        """Whether a code has one date at most, however often it was recorded."""
        return self.is_participant_table or not any(
            column.dates or column.dated_by for column in self.codes
        )

    @property
    def date_columns(self) -> list[str]:
        """All that hold dates."""
        dates = list(self.episode_dates)
        for column in self.codes:
            dates += [*column.dates, *column.dates_by_place.values()]
        for fact in ("birth_date", "death_date", *COVER):
            dates += self.facts.get(fact, [])
        return dates

    @property
    def columns(self) -> list[str]:
        """All that are read besides the IDs."""
        names = []
        for column in self.codes:
            names += [column.name, column.system_column]
        if self.episode_dates or any(column.dated_by == "episode" for column in self.codes):
            names.append(self.header.require(EPISODE))
        names += [column for columns in self.facts.values() for column in columns]
        return list(dict.fromkeys(filter(None, [*names, *self.date_columns])))


def read_layouts(paths: Sequence[Path], column_map: str) -> list[Layout]:
    """The layout of each file. An entry of the `column_map` holds in those that have its column."""
    mapped = LAYOUTS.parse_map(column_map, OPTION)
    expected = [*mapped.values(), *NAMES["code"], *NAMES["date"], *LAYOUTS.known["systems"]]
    headers = [header_of(path, expected) for path in paths]
    for name in filter(None, mapped.values()):
        if not any(header.find(name) for header in headers):
            headers[0].require(name, option=OPTION)
    layouts = [_layout(_with_plain_titles(header, mapped), mapped) for header in headers]
    if not any(layout.codes for layout in layouts):
        raise no_codes(layouts[0].header)
    _require_tables_of_dates(layouts)
    return layouts


def no_codes(header: Header) -> InputError:
    """The refusal of a file in which no column of codes was recognised."""
    return _lacks(header, "code", "or give the table that has UK Biobank's codes with their dates")


def looks_like_records(table: Table) -> bool:
    """Whether a table has a column of codes, by its name or by its first cells."""
    names = set(map(bare_key, [*NAMES["code"], *LAYOUTS.known["systems"]]))
    if any(bare_key(re.sub(ENTITY, "", column)) in names for column in table.header.columns):
        return True
    ids = (table.find(*IID_NAMES), table.find(*FID_NAMES))
    samples = (table.cells[name][:SAMPLE_ROWS] for name in table.columns if name not in ids)
    shapes = (systems_by_shape(sample.to_pylist()) for sample in samples)
    return any(2 * systems.count(ICD10) > len(systems) for systems in shapes)


def _lacks(header: Header, role: str, other_remedy: str) -> InputError:
    return InputError(
        f"{header.name}: no column is named {role}. Its columns are {listing(header.columns)}. "
        f"Name the right one, as in {OPTION} {role}=<that column>, {other_remedy}."
    )


def _with_plain_titles(header: Header, mapped: Mapping[str, str]) -> Header:
    """Name the ID columns as usual, and take the table's name off titles such as `hesin.eid`."""
    titles = [
        title if title in mapped.values() else re.sub(ENTITY, "", title) for title in header.titles
    ]
    for role, usual_names in (("iid", IID_NAMES), ("fid", FID_NAMES)):
        chosen = header.find(mapped[role]) if mapped.get(role) else None
        if chosen or mapped.get(role) == "":
            usual = set(map(bare_key, usual_names))
            titles = ["" if bare_key(title) in usual else title for title in titles]
        if chosen:
            titles[header.places[chosen]] = usual_names[0]
    header = replace(header, titles=tuple(titles))
    if not header.find(*IID_NAMES, *FID_NAMES):
        raise _lacks(header, "IID", "or add a header line")
    return header


def _layout(header: Header, mapped: Mapping[str, str]) -> Layout:
    def column_of(role: str) -> str | None:
        if mapped.get(role) == "":
            return None
        return header.find(*filter(None, [mapped.get(role)]), *NAMES[role])

    facts = {fact: [column] for fact in FACTS if (column := column_of(fact))}
    fields = _fields(header)
    if fields and not column_of("code"):
        return _participant_table(header, fields, facts)

    hospital_dates = tuple(filter(None, map(header.find, LAYOUTS.known["hospital_dates"])))
    date = column_of("date")
    systems = {header.find(name): system for name, system in LAYOUTS.known["systems"].items()}
    names = [column_of("code")]
    if not (mapped.get("code") and header.find(mapped["code"])):
        names += systems
    codes = []
    for name in dict.fromkeys(filter(None, names)):
        dated_by = None
        if name in map(header.find, LAYOUTS.known["causes"]):
            dated_by = "death"
        elif header.find(EPISODE):
            dated_by = "episode"
        system = systems.get(name, "")
        system_column = None if system else column_of("system")
        dates = (date,) if date else hospital_dates
        codes.append(CodeColumn(name, system, system_column, dates, dated_by=dated_by))

    is_hesin = bool(hospital_dates and header.find(EPISODE) and not codes)
    layout = Layout(header, codes, facts, hospital_dates if is_hesin else ())
    if not (codes or facts or is_hesin):
        raise no_codes(header)
    may_hide_dates = (
        bool(set(header.columns) - {*layout.columns, *Ids.columns(header)})
        and mapped.get("date") != ""
    )
    if codes and layout.lists_codes_once and may_hide_dates:
        raise _lacks(header, "date", "or say date= if the codes have no dates")
    return layout


def _fields(header: Header) -> dict[Field, str]:
    fields = {}
    for column in header.columns:
        for spelling in FIELD_SPELLINGS:
            if match := re.fullmatch(spelling, column, re.IGNORECASE):
                fields[Field(*(int(number or 0) for number in match.groups()))] = column
    return fields


def _participant_table(
    header: Header, fields: dict[Field, str], facts: dict[str, list[str]]
) -> Layout:
    """UK Biobank's table with a row for each person."""
    for key, column in fields.items():
        if key.number in FIELD_FACTS:
            facts.setdefault(FIELD_FACTS[key.number], []).append(column)
    codes = []
    for key, column in fields.items():
        rule = LAYOUTS.known["fields"].get(str(key.number))
        if not rule:
            continue
        dates = {
            other.place: name
            for other, name in fields.items()
            if (other.number, other.instance) == (rule["dates"], key.instance)
        }
        has_dates = key.place in dates or rule["by"] != "array"
        if not (has_dates and any(other.number == rule["dates"] for other in fields)):
            raise InputError(
                f"{header.name}: it has the codes of field {key.number} without their dates. "
                f"Export all of field {rule['dates']} in the same table."
            )
        code_column = CodeColumn(column, rule["system"])
        if rule["by"] == "death":
            code_column = replace(code_column, dated_by="death")
        elif rule["by"] == "instance":
            code_column = replace(code_column, dates=tuple(dates.values()))
        else:
            later = {place - key.place: name for place, name in dates.items() if place >= key.place}
            code_column = replace(code_column, dates_by_place=later)
        codes.append(code_column)
    if not (codes or facts):
        raise no_codes(header)
    return Layout(header, codes, facts, is_participant_table=True)


def _require_tables_of_dates(layouts: list[Layout]) -> None:
    """Refuse hesin_diag without hesin, and death_cause without death."""
    is_given = {
        "episode": any(layout.episode_dates for layout in layouts),
        "death": any("death_date" in layout.facts for layout in layouts),
    }
    tables = {"episode": "hesin, with eid, ins_index and epistart", "death": "death"}
    for layout in layouts:
        for column in layout.codes:
            if column.dated_by and not (column.dates or is_given[column.dated_by]):
                raise InputError(
                    f"{layout.header.name}: the dates of its codes are in the table "
                    f"{tables[column.dated_by]}. Give both as --records, with a quoted glob."
                )
