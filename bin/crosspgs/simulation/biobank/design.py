"""The kinds of biobank and their traits. `Biobank` has the options of `--like`."""

import math
from dataclasses import dataclass

from crosspgs.errors import InputError

POPULATIONS = ("european", "african", "asian")
FOUNDERS = 2000  # haplotypes of each population
CHROMOSOME_VARIANTS = 15_000  # by default, a chromosome has at most this many


@dataclass(frozen=True)
class MatingGroup:
    """People who marry among themselves."""

    share: float  # of the cohort
    ancestry: tuple[int, int, int]  # Dirichlet weights of a person's shares of POPULATIONS


@dataclass(frozen=True)
class History:
    """The groups of a biobank, and how far back their haplotypes are shared."""

    groups: dict[str, MatingGroup]  # the largest first
    founders_in_use: int = FOUNDERS
    generations: int = 150  # since the founders; the fewer, the longer the shared haplotypes


HISTORIES = {
    "ukb": History(
        {
            "european": MatingGroup(0.94, (1, 0, 0)),
            "african": MatingGroup(0.03, (1, 9, 0)),
            "asian": MatingGroup(0.03, (0, 0, 1)),
        }
    ),
    "aou": History(
        {
            "european": MatingGroup(0.52, (1, 0, 0)),
            "african": MatingGroup(0.22, (2, 8, 0)),
            "latino": MatingGroup(0.2, (4, 1, 3)),
            "asian": MatingGroup(0.06, (0, 0, 1)),
        }
    ),
    "finngen": History(
        {"european": MatingGroup(1, (1, 0, 0))}, founders_in_use=150, generations=30
    ),
}


@dataclass(frozen=True)
class Architecture:
    """How heritable and how polygenic a quantitative trait is."""

    h2: float  # in the largest group
    causal_share: float  # of all variants, typed or not


ARCHITECTURES = {
    "height": Architecture(0.6, 0.02),
    "bmi": Architecture(0.3, 0.05),
    "immune": Architecture(0.4, 0.002),
    "ldl": Architecture(0.25, 0.005),
    "blood_pressure": Architecture(0.15, 0.03),
}
TRAITS = ("height", "bmi", "immune", "disease", "ldl", "blood_pressure")


@dataclass(frozen=True)
class Biobank:
    """A cohort with the LD, ancestries and families of a real one."""

    like: str  # a key of HISTORIES
    people: int = 2000
    variants: int = 3000  # on the array, 4 kb apart
    chromosomes: int | None = None  # by default, one for every 15,000 variants and at most 22
    split_by_chromosome: bool = False
    traits: int = 4  # the first so many of TRAITS
    pcs: int = 2  # the true shares of African and Asian ancestry; 0 leaves PCs to the analysis
    seed: int = 1  # draws the people
    panel_seed: int = 1  # draws the variants and the effects

    def __post_init__(self) -> None:
        if self.like not in HISTORIES:
            raise InputError(f"like must be one of {', '.join(HISTORIES)}, not {self.like!r}.")
        limits = {
            "people": (100, 1_000_000),  # every group needs couples
            "variants": (600, 2_000_000),
            "chromosomes": (1, 22),
            "traits": (1, len(TRAITS)),
            "pcs": (0, len(POPULATIONS) - 1),
            "seed": (0, 2**32),
            "panel_seed": (0, 2**32),
        }
        for name, (low, high) in limits.items():
            value = getattr(self, name)
            if value is not None and not low <= value <= high:
                raise InputError(
                    f"{name} must be from {low:,} to {high:,} in a cohort like {self.like}, "
                    f"not {value:,}."
                )

    @property
    def history(self) -> History:
        """The history that `like` names."""
        return HISTORIES[self.like]

    @property
    def trait_names(self) -> list[str]:
        """The traits that are simulated."""
        return list(TRAITS[: self.traits])

    @property
    def chromosome_sizes(self) -> list[int]:
        """The number of typed variants on each chromosome."""
        count = self.chromosomes or min(22, math.ceil(self.variants / CHROMOSOME_VARIANTS))
        size, longer = divmod(self.variants, count)
        return [size + 1] * longer + [size] * (count - longer)
