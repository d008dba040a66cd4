"""Who has which endpoint, and since when."""

import difflib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from crosspgs.errors import InputError
from crosspgs.kernels.records import UNDATED, count_people, list_codes, list_people
from crosspgs.notes import Notes
from crosspgs.records.codes import Code
from crosspgs.records.cover import Spans
from crosspgs.records.endpoints import Endpoint
from crosspgs.records.reading import Records, Register
from crosspgs.tables.header import listing
from crosspgs.tables.ids import Ids, locate

# A person's state for one endpoint. All after the first two have no status.
CONTROL, CASE, TOO_FEW_DATES, EXCLUDING_CODE, OTHER_SEX, UNCOVERED = range(6)
STATUS = np.array([0, 1, np.nan, np.nan, np.nan, np.nan])


@dataclass(frozen=True)
class PeopleLists:
    """For each list of codes, the people who have one. List k is `starts[k]:starts[k + 1]`."""

    starts: np.ndarray
    people: np.ndarray
    first_days: np.ndarray
    dates: np.ndarray  # how many distinct ones

    @classmethod
    def of(cls, entries: np.ndarray, code_lists: list[np.ndarray], codes: int) -> "PeopleLists":
        """From the `entries` of `Records`, and lists of numbers below `codes`."""
        list_starts = np.cumsum([0, *map(len, code_lists)])
        members = np.concatenate(code_lists)
        shape = (len(code_lists), codes)
        by_code = csr_array((np.ones(len(members), bool), members, list_starts), shape).tocsc()
        arguments = entries, by_code.indptr.astype(np.int64), by_code.indices.astype(np.int32)
        sizes = np.zeros(len(code_lists), np.int64)
        count_people(*arguments, sizes)
        starts = np.append(0, sizes.cumsum())
        people = np.empty(starts[-1], np.int32)
        first_days = np.empty(starts[-1], np.int32)
        dates = np.empty(starts[-1], np.uint8)
        list_people(*arguments, starts[:-1].copy(), people, first_days, dates)
        return cls(starts, people, first_days, dates)

    def span(self, number: int) -> slice:
        """Where one list stands in the arrays."""
        return slice(self.starts[number], self.starts[number + 1])


@dataclass(frozen=True)
class OwnCodes:
    """Each person's distinct codes, one person after another."""

    codes: np.ndarray
    counts: np.ndarray  # by person

    @classmethod
    def of(cls, records: Records) -> "OwnCodes":
        """Those of the people in the records."""
        codes = np.empty(len(records.entries), np.int32)
        counts = np.zeros(len(records.people), np.int32)
        list_codes(records.entries, np.full(len(records.codes), -1, np.int32), codes, counts)
        return cls(codes[: counts.sum()], counts)


@dataclass(frozen=True)
class Diagnoses:
    """The endpoints of everybody in the records. `of` gives those of a cohort."""

    file: str  # that defines the endpoints
    is_map: bool
    endpoints: dict[str, Endpoint]
    codes: list[Code]
    spellings: list[str]  # of the codes, as the records have them
    code_lists: list[np.ndarray]  # the numbers of the codes on each list
    lists: PeopleLists  # one for each of `code_lists`
    own_codes: OwnCodes
    columns_read: dict[str, list[str]]  # by file
    days: np.ndarray  # those on which there is any record, in order
    register: Register | None
    people: Ids
    people_of_files: dict[str, np.ndarray]
    lists_cover: bool  # otherwise everybody is covered, with a record or without
    # As in `Records`.
    spans: Spans
    has_code: np.ndarray
    listed: np.ndarray
    male: np.ndarray
    death: np.ndarray

    @property
    def names(self) -> list[str]:
        """Those of the endpoints."""
        return list(self.endpoints)

    @cached_property
    def _by_lower_case(self) -> dict[str, str]:
        return {name.lower(): name for name in self.endpoints}

    def find(self, name: str) -> str | None:
        """The endpoint of this name in any letter case, or None."""
        return self._by_lower_case.get(name.strip().lower())

    def require(self, name: str, option: str) -> str:
        """Like `find`, but an unknown name is refused; `option` is where the user wrote it."""
        found = self.find(name)
        if not found:
            raise self.unknown(name, option)
        return found

    def unknown(self, name: str, option: str) -> InputError:
        """The refusal of a name that is no endpoint."""
        close = difflib.get_close_matches(name.lower(), self._by_lower_case, n=1)
        return InputError(
            f'{option} names "{name}", which is no endpoint of {self.file}'
            + (" that a record has." if self.is_map else ".")
            + (f' Did you mean "{self._by_lower_case[close[0]]}"?' if close else "")
            + f" Its endpoints are {listing(self.endpoints)}."
        )

    def of(self, ids: Ids, male: np.ndarray | None, notes: Notes) -> "CohortDiagnoses":
        """The endpoints of these people. `male` is 1, 0 or NaN; other tables may fill a NaN.

        The step that publishes the endpoints counts who was not matched.
        """
        person = locate(self.people, ids, notes)
        male = np.full(len(ids), np.nan) if male is None else male
        lacks_cover = np.zeros(len(ids), bool)
        if self.register:
            row = locate(ids, self.register.people, required=False)
            male = np.where(np.isnan(male), np.append(self.register.male, np.nan)[row], male)
            lacks_cover = np.append(self.register.lacks_cover, False)[row]
        return CohortDiagnoses(self, np.where(person < 0, len(ids), person), male, lacks_cover)


@dataclass(frozen=True)
class CohortDiagnoses:
    """The endpoints of a cohort. Arrays have a value for each of its people."""

    diagnoses: Diagnoses
    # Each recorded person's index in the cohort. Strangers share a spare place after its end.
    person: np.ndarray
    stated_male: np.ndarray
    lacks_cover: np.ndarray  # as in `Register`

    def __len__(self) -> int:
        return len(self.stated_male)

    def status(self, name: str) -> np.ndarray:
        """1 for a case, 0 for a control, and NaN for anybody else."""
        return STATUS[self.states(name)]

    def states(self, name: str) -> np.ndarray:
        """CONTROL, CASE, or why the person is neither."""
        states = self.without_codes(name).copy()
        person, their_states, _ = self.with_codes(name)
        states[person] = their_states
        return states

    def without_codes(self, name: str) -> np.ndarray:
        """The state that each would have without any code: CONTROL, OTHER_SEX or UNCOVERED."""
        return self._without_codes[self.diagnoses.endpoints[name].sex]

    def with_codes(self, name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Who has one of the endpoint's codes or an excluding one, their states and first days.

        An excluding code leaves a case a case. Somebody of unknown sex can be a case too.
        """
        endpoint = self.diagnoses.endpoints[name]
        lists = self.diagnoses.lists
        span = lists.span(endpoint.codes)
        person = self._members(endpoint.codes)
        states = np.where(lists.dates[span] >= endpoint.min_dates, CASE, TOO_FEW_DATES)
        days = lists.first_days[span]
        if endpoint.exclusions:
            is_excluded = np.zeros(len(self) + 1, bool)
            for number in endpoint.exclusions:
                is_excluded[self._members(number)] = True
            is_excluded[person] = False
            excluded = np.flatnonzero(is_excluded)
            person = np.append(person, excluded)
            states = np.append(states, np.full(len(excluded), EXCLUDING_CODE))
            days = np.append(days, np.full(len(excluded), UNDATED))
        ours = person < len(self)
        person, states, days = person[ours], states[ours], days[ours]
        if endpoint.sex:
            is_unsexed_case = (states == CASE) & np.isnan(self.male[person])
            states[(self.without_codes(name)[person] == OTHER_SEX) & ~is_unsexed_case] = OTHER_SEX
        return person, states, days

    def first_days(self, *lists: int) -> np.ndarray:
        """The first day of a code on any of these lists, or UNDATED."""
        everybody = self.diagnoses.lists
        days = np.full(len(self) + 1, UNDATED, np.int32)
        for number in lists:
            np.minimum.at(days, self._members(number), everybody.first_days[everybody.span(number)])
        return days[:-1]

    def people_by_code(self) -> np.ndarray:
        """How many have each of the records' codes."""
        own = self.diagnoses.own_codes
        is_ours = (self.person < len(self)).repeat(own.counts)
        return np.bincount(own.codes[is_ours], minlength=len(self.diagnoses.codes))

    def aligned(self, values: np.ndarray, absent: float) -> np.ndarray:
        """Values of the records' people as those of the cohort's."""
        ours = np.full(len(self) + 1, absent, values.dtype)
        ours[self.person] = values
        return ours[:-1]

    def cover_after(self, entry: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """As `Spans.after`, for the cohort's people."""
        start, end, resumes = self.diagnoses.spans.after(np.append(entry, 0)[self.person])
        return self.aligned(start, 0), self.aligned(end, UNDATED), self.aligned(resumes, False)

    @cached_property
    def male(self) -> np.ndarray:
        """1, 0 or NaN: as stated, or else as in the records."""
        recorded = self.aligned(self.diagnoses.male, np.nan)
        return np.where(np.isnan(self.stated_male), recorded, self.stated_male)

    @cached_property
    def listed(self) -> np.ndarray:
        """Mask those who are known to be covered, whether or not they have a code."""
        listed = self.aligned(self.diagnoses.listed, False) | (not self.diagnoses.lists_cover)
        return listed & ~self.lacks_cover

    @cached_property
    def covered(self) -> np.ndarray:
        """Mask those whose diseases the records would show."""
        return self.listed | self.aligned(self.diagnoses.has_code, False)

    @cached_property
    def _without_codes(self) -> dict[str | None, np.ndarray]:
        """For an endpoint of either sex or of one, the state of each who has none of its codes."""
        other_sex = {None: False, "male": self.male != 1, "female": self.male != 0}
        return {
            sex: np.where(self.covered, OTHER_SEX * is_other, UNCOVERED).astype(np.int8)
            for sex, is_other in other_sex.items()
        }

    def _members(self, number: int) -> np.ndarray:
        lists = self.diagnoses.lists
        return self.person.take(lists.people[lists.span(number)])
