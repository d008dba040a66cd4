"""How a user's table of people names its columns, and writes its times and outcomes."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import pyarrow as pa

from crosspgs.errors import InputError
from crosspgs.records.cover import COVER
from crosspgs.records.layouts import NAMES
from crosspgs.risk import CENSORED, DEATH, DISEASE
from crosspgs.risk.followup import DAYS_A_YEAR
from crosspgs.risk.inputs.identity import refuse_copied_rows, refuse_hidden_repeats
from crosspgs.risk.settings import CodingSettings
from crosspgs.settings import split_list
from crosspgs.tables.header import FID_NAMES, IID_NAMES, Header, column_key, find_header
from crosspgs.tables.layouts import Layouts
from crosspgs.tables.spellings import ANSWERS
from crosspgs.tables.table import Table, read_table

IN_A_YEAR = {"years": 1.0, "months": 12.0, "days": DAYS_A_YEAR}  # by --time_unit or --age_unit
# as --status_codes names them
OUTCOMES = {"censored": CENSORED, "disease": DISEASE, "death": DEATH}
# What a cell of `status` may hold without --status_codes.
STATUS = {"0": CENSORED, "1": DISEASE, "2": DEATH} | OUTCOMES | ANSWERS
# These columns are read only where a column map names them, since a column `death` is often the
# outcome itself. The values are the names that they then get.
DEATHS = {"death": "other death", "death_time": "time of other death"}


@dataclass(frozen=True)
class Coding:
    """Reads a table of people under the column names, units and codes that the user stated."""

    columns: str = ""  # a column map, such as time=years,status=event
    option: str = "--followup_columns"  # the parameter that holds the map, for messages
    borrowed: bool = False  # the map is another table's, so this one may lack its columns
    time_unit: float = 1.0  # how many of the table's units make a year
    age_unit: float = 1.0
    status: Mapping[str, float] = field(default_factory=lambda: STATUS)
    weights: str | None = None  # the column of sampling weights

    @classmethod
    def of(cls, settings: CodingSettings) -> Self:
        """Return the coding of --followup."""
        return cls(
            columns=settings.followup_columns or "",
            time_unit=IN_A_YEAR[settings.time_unit],
            age_unit=IN_A_YEAR[settings.age_unit],
            status=_status_codes(settings.status_codes) if settings.status_codes else STATUS,
            weights=settings.sampling_weights,
        )

    @property
    def denies_other_deaths(self) -> bool:
        """`death=` in the map says that there are none, as where the outcome is death itself."""
        return any(item.replace(" ", "").lower() == "death=" for item in split_list(self.columns))

    def read(
        self, path: Path, columns: list[str], needs_ids: bool, outcomes: Collection[str] = ()
    ) -> Table:
        """Read those of `columns` that the file has, under those names.

        Unless the run `needs_ids`, people without IDs are numbered. `outcomes` are the columns in
        which two rows of one person could differ. With them, a table without a known ID column is
        searched for such rows.
        """
        layouts = Layouts(Path(__file__).with_name("people.toml"), self.option)
        layouts.roles += [key for key in map(column_key, columns) if key not in layouts.roles]
        mapped = layouts.parse_map(self.columns, self.option)
        header = find_header(path, [*columns, *mapped.values()])
        if self.borrowed:
            mapped = {role: name for role, name in mapped.items() if not name or header.find(name)}
        for role in ("death_date", *COVER):  # these go by the same names as in health records
            if role in columns and role not in mapped:
                title = header.find(*NAMES[role])
                if title and title not in map(header.find, filter(None, mapped.values())):
                    mapped[role] = title
        roles = {DEATHS.get(role, role): name for role, name in mapped.items()}
        header = renamed(header, roles, self.option)
        named = [*columns, *DEATHS.values(), *filter(None, [self.weights])]
        table = read_table(header, filter(None, map(header.find, named)))
        if needs_ids and not header.find(*FID_NAMES):
            self.require(table, *IID_NAMES)
        if header.find(*IID_NAMES, *FID_NAMES):
            return table
        if outcomes and "iid" not in mapped:
            at_entry = [column for column in columns if column not in outcomes]
            refuse_hidden_repeats(header, at_entry, outcomes, self.option)
            refuse_copied_rows(table, header, self.option)
        ids = pa.chunked_array([[f"{path.name}:{row + 1}" for row in range(len(table))]])
        header = replace(header, titles=(*header.titles, "IID"))
        return Table(header, table.cells | {"IID": ids}, table.lines)

    def require(self, table: Table, *names: str) -> str:
        """Return the title of the first of `names` in `table`, or say how to map another column."""
        try:
            return table.require(*names)
        except InputError as error:
            remedy = f"If another holds it, say so: {self.option} {names[0]}=<that column>."
            raise InputError(f"{error} {remedy}") from None


def renamed(header: Header, roles: Mapping[str, str], option: str) -> Header:
    """Return `header` with each mapped column named for its role, and any other so named hidden."""
    taken = set(map(column_key, roles))
    titles = ["" if column_key(title) in taken else title for title in header.titles]
    for role, name in roles.items():
        if name:
            place = header.places[header.require(name, option=option)]
            if column_key(titles[place]) in taken:
                raise InputError(f'{option} names "{name}" twice. A column can fill one role.')
            titles[place] = role
    return replace(header, titles=tuple(titles))


def _status_codes(text: str) -> dict[str, float]:
    codes: dict[str, float] = {}
    for item in split_list(text):
        outcome, _, cell = (part.strip().lower() for part in item.partition("="))
        if outcome not in OUTCOMES or not cell or cell in codes:
            raise InputError(
                f'--status_codes: "{text[:100]}" is not a list such as censored=Alive,'
                "disease=Recurrence,death=Dead. An outcome may come twice, but a code only once."
            )
        codes[cell] = OUTCOMES[outcome]
    return codes
