"""Joins the health records to the definitions of endpoints."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.records.code_lists import CodeLists
from crosspgs.records.codes import EITHER, KNOWN_SYSTEMS
from crosspgs.records.diagnoses import Diagnoses, OwnCodes, PeopleLists
from crosspgs.records.endpoints import Definitions
from crosspgs.records.layouts import OPTION, Layout, read_layouts
from crosspgs.records.phecodes import PhecodeMap, is_phecode_map
from crosspgs.records.reading import SCOPE, Records, Register, read_records
from crosspgs.tables.header import listing


@dataclass(frozen=True)
class RecordsSettings:
    """The records, and what defines their endpoints."""

    records: list[Path]
    records_columns: str | None
    endpoints: Path
    min_dates: int | None


def diagnose(
    settings: RecordsSettings, notes: Notes, register: Register | None = None
) -> Diagnoses:
    """Find everybody's endpoints. All that is quick to check comes first."""
    kind = PhecodeMap if is_phecode_map(settings.endpoints) else CodeLists
    written = kind.read(settings.endpoints)
    layouts = read_layouts(settings.records, settings.records_columns or "")
    records = read_records(layouts, register, notes)

    # A second date can be asked for only where a second visit would have left one.
    listed_once = any(layout.codes and layout.lists_codes_once for layout in layouts)
    min_dates = settings.min_dates or (1 if listed_once else written.usual_min_dates)
    definitions = written.match(records.codes, min_dates, notes)
    _check_systems(records, definitions, notes)
    if isinstance(written, PhecodeMap) and written.is_american and any(map(_is_british, layouts)):
        notes.warn(
            f"{written.file} is a map for ICD-10-CM, but UK Biobank has WHO's ICD-10. Some "
            "diseases are missed or mistaken. Use a map for WHO's codes.",
            first=True,
        )
    own_codes = OwnCodes.of(records)
    repeats_a_code = len(own_codes.codes) < len(records.entries) - records.repeats
    if not repeats_a_code and any(one.min_dates > 1 for one in definitions.endpoints.values()):
        notes.warn(
            "A case needs several dates, but nobody has the same code on two. If the records list "
            "each code only once, most cases are lost: use --min_dates 1.",
            first=True,
        )
    return Diagnoses(
        file=written.file,
        is_map=definitions.is_map,
        endpoints=definitions.endpoints,
        codes=records.codes,
        spellings=records.spellings,
        code_lists=definitions.lists,
        lists=PeopleLists.of(records.entries, definitions.lists, len(records.codes)),
        own_codes=own_codes,
        columns_read={layout.header.name: layout.columns for layout in layouts},
        days=records.days,
        register=register,
        people=records.people,
        people_of_files=records.people_of_files,
        lists_cover=any(layout.lists_cover for layout in layouts),
        spans=records.spans,
        has_code=records.has_code,
        listed=records.listed,
        male=records.male,
        death=records.death,
    )


def _is_british(layout: Layout) -> bool:
    return bool(layout.codes and layout.header.find("eid"))


def _check_systems(records: Records, definitions: Definitions, notes: Notes) -> None:
    """Name the unused systems, and stop if a code of either ICD could decide an endpoint."""
    used = [records.codes[number] for number in np.unique(np.concatenate(definitions.lists))]
    unused = Counter(code.system for code in records.codes)
    for system in {code.system for code in used}:
        del unused[system]
    for system, count in unused.items():
        notes.count(SCOPE, "codes", f"of the system {system}, which no endpoint has", count)
    if unknown := [system for system in unused if system not in KNOWN_SYSTEMS]:
        notes.warn(
            f"No endpoint has a code of the system {listing(unknown)}. If those records hold "
            "diagnoses in ICD-9 or ICD-10, call their system so."
        )
    doubtful = [code.text for code in used if code.system == EITHER]
    if doubtful:
        raise InputError(
            f"{listing(records.doubtful_files)}: it has codes of both ICD-9 and ICD-10, and "
            f"{listing(doubtful, 5)} could be of either. Add a column system with ICD9 or ICD10, "
            f"or name the one that it has, as in {OPTION} system=<that column>."
        )
