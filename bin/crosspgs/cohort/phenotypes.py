"""Chooses the traits and outcomes among all that the run's sources of phenotypes offer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NoReturn, Protocol

import numpy as np

from crosspgs.cohort.cohort import compact
from crosspgs.cohort.options import TraitOptions, fitting
from crosspgs.errors import InputError
from crosspgs.notes import Notes
from crosspgs.tables.header import column_key, listing
from crosspgs.tables.names import check_names
from crosspgs.traits import KINDS, TraitKind

# In a run that trains nothing, a table with more columns than this is taken for a PheWAS.
MOST_UNNAMED_TRAITS = 50


class PhenotypeSource(Protocol):
    """--pheno, or the endpoints of health records."""

    @property
    def names(self) -> list[str]:
        """All the phenotypes that it offers."""

    def named(self, item: str) -> list[str]:
        """Those that an item of --traits or --outcomes names without a wildcard, if any."""

    def refuse(self, item: str, option: str) -> NoReturn:
        """Stop, because an `item` of this `option` names nothing."""

    def place(self, name: str) -> str:
        """How a message about one of its phenotypes starts."""

    def read(self, names: list[str]) -> Iterator[tuple[TraitKind, np.ndarray]]:
        """Yield each phenotype's kind, and each person's value or NaN."""


@dataclass(frozen=True)
class Phenotypes:
    """The traits, for which scores are built, and the outcomes, against which they are tested."""

    file: str
    traits: list[str]
    outcomes: list[str]
    kinds: dict[str, str]  # keys of traits.KINDS
    values: Sequence[np.ndarray] | np.ndarray  # a row for each of `names`, perhaps `compact`
    places: dict[str, str] = field(default_factory=dict)  # for those that are no column of `file`
    swept_in: frozenset[str] = frozenset()  # the outcomes that only a wildcard has named

    @property
    def names(self) -> list[str]:
        """The name of each row of `values`. One that is both a trait and an outcome comes twice."""
        return [*self.traits, *self.outcomes]

    def items(self) -> Iterator[tuple[str, np.ndarray]]:
        """Yield each phenotype once, with its values in double precision."""
        for name, row in dict(zip(self.names, self.values, strict=True)).items():
            yield name, row.astype(np.float64)

    def place(self, name: str) -> str:
        """How a message about a phenotype starts."""
        return self.places.get(name, f"{self.file}, column {name}")

    def without_outcomes(self, unwanted: set[str]) -> "Phenotypes":
        """A copy that lacks these outcomes, none of which is a trait."""
        return replace(
            self,
            outcomes=[name for name in self.outcomes if name not in unwanted],
            kinds={name: kind for name, kind in self.kinds.items() if name not in unwanted},
            values=[
                row
                for name, row in zip(self.names, self.values, strict=True)
                if name not in unwanted
            ],
        )


def read_phenotypes(
    sources: list[PhenotypeSource],
    options: TraitOptions,
    covariates: Sequence[str],
    scored_traits: Sequence[str] = (),
) -> Phenotypes:
    """Read the traits and outcomes. No wildcard takes one of the `covariates`.

    `scored_traits` are those for which --scores were trained. In a run that trains nothing and has
    --outcomes, they are the only traits by default.
    """
    not_swept = set(map(column_key, [*covariates, *options.ancestry]))
    outcomes, swept_in = _chosen(sources, options.outcomes, "--outcomes", not_swept)
    traits, _ = _chosen(sources, options.traits, "--traits", not_swept)
    if not traits and (options.trains or not outcomes):
        traits = _all_but(sources[0], outcomes, options.ancestry)
        if not options.trains and len(traits) > MOST_UNNAMED_TRAITS:
            outcomes, swept_in = _chosen(sources[:1], ["*"], "--outcomes", not_swept)
            traits = {}
    if not traits:
        traits = {
            name: source
            for source in sources
            for trait in scored_traits
            for name in source.named(trait)
        }

    source_of = traits | outcomes
    places = {name: source.place(name) for name, source in source_of.items()}
    file = next(iter(places.values())).partition(",")[0]
    check_names(list(traits), file)
    kinds = {}
    rows = {}
    for source in sources:
        names = [name for name in source_of if source_of[name] is source]
        for name, (kind, values) in zip(names, source.read(names), strict=True):
            kinds[name] = kind.name
            rows[name] = values if name in traits else compact(values)
    return Phenotypes(
        file,
        list(traits),
        list(outcomes),
        {name: kinds[name] for name in source_of},
        [rows[name] for name in [*traits, *outcomes]],
        places,
        frozenset(swept_in - set(traits)),
    )


def _chosen(
    sources: list[PhenotypeSource], items: list[str], option: str, not_swept: set[str]
) -> tuple[dict[str, PhenotypeSource], set[str]]:
    """The phenotypes that an option names, with their sources, and those named only by wildcard."""
    source_of: dict[str, PhenotypeSource] = {}
    spelt_out = set()
    for item in items:
        found = [(name, source) for source in sources for name in source.named(item)]
        spelt_out |= {name for name, _ in found}
        found = found or [
            (name, source)
            for source in sources
            for name in fitting(item, source.names)
            if column_key(name) not in not_swept
        ]
        if not found:
            sources[0].refuse(item, option)
        for name, source in found:
            if source_of.setdefault(name, source) is not source:
                raise InputError(
                    f'{option}: "{name}" is both a column of --pheno and an endpoint. Rename one.'
                )
    return source_of, set(source_of) - spelt_out


def _all_but(
    source: PhenotypeSource, outcomes: dict[str, PhenotypeSource], ancestry: list[str]
) -> dict[str, PhenotypeSource]:
    """Every phenotype of a source that is neither an outcome nor the column of --ancestry."""
    taken = {*outcomes, *(name for item in ancestry for name in source.named(item))}
    traits = {name: source for name in source.names if name not in taken}
    if not traits:
        file = source.place("").partition(",")[0]
        raise InputError(
            f"{file}: it has no column besides the IDs and --outcomes. Name a trait to build a "
            "score for in --traits or, to test only given scores, add --methods none."
        )
    return traits


def without_rare_outcomes(phenotypes: Phenotypes, min_cases: int, notes: Notes) -> Phenotypes:
    """Leave out the outcomes with under --min_cases cases or controls, and count them.

    One that has a single value is kept, to be refused, unless only a wildcard named it.
    """
    rare = set()
    for name, values in phenotypes.items():
        if name in phenotypes.traits:
            continue
        known = values[~np.isnan(values)]
        is_constant = len(known) == 0 or np.ptp(known) == 0
        groups = KINDS[phenotypes.kinds[name]].groups(known).values()
        is_rare = any(members.sum() < min_cases for members in groups)
        if name in phenotypes.swept_in if is_constant else is_rare:
            rare.add(name)
    if not rare:
        return phenotypes
    left_out = [name for name in phenotypes.outcomes if name in rare]
    reason = f"under --min_cases {min_cases} cases or controls"
    if len(left_out) == len(phenotypes.names):
        raise InputError(
            f"--outcomes: nothing is left to test, since each has {reason}: {listing(left_out)}."
        )
    notes.count("--outcomes", "outcomes", f"not tested: {reason}", len(left_out))
    notes.warn(f"These outcomes were not tested, since they have {reason}: {listing(left_out)}.")
    return phenotypes.without_outcomes(rare)
