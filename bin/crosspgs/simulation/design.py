"""What a simulated cohort is to look like. The fields are the options of `crosspgs simulate`."""

from dataclasses import dataclass, field
from typing import Any

from crosspgs.errors import InputError


def _option(default: Any, text: str) -> Any:
    return field(default=default, metadata={"help": text})


@dataclass(frozen=True)
class Design:
    """The size, traits, populations and relatives of a simulated cohort."""

    people: int = _option(2000, "cohort size, relatives included")
    variants: int = _option(2000, "variants over all chromosomes")
    chromosomes: int = _option(2, "1 to 22")
    spacing: int = _option(4000, "mean base pairs between variants")
    split_by_chromosome: bool = _option(False, "write one .bed for each chromosome")
    traits: int = _option(1, "heritable quantitative traits: Q1, Q2, ...")
    null_traits: int = _option(0, "quantitative traits with no genetic part: N1, ...")
    binary_traits: int = _option(0, "heritable diseases, 1 for a control and 2 for a case: B1, ...")
    prevalence: float = _option(0.1, "share of cases")
    h2: float = _option(0.5, "genetic share of the variance (or liability) that covariates leave")
    causal: int = _option(500, "causal variants of each trait, or all if there are fewer")
    pcs: int = _option(20, "covariates named PC1, PC2, ...; they are noise but for --minority")
    missing: float = _option(0.015, "mean share of missing calls")
    least_unmeasured: float = _option(0.0, "share of people who lack the first trait")
    most_unmeasured: float = _option(0.0, "and the last one; the others lie evenly between")
    minority: float = _option(0.0, "share of people from other populations, marked by PC1")
    populations: int = _option(2, "how many there are with --minority, the majority included")
    admixed: float = _option(0.0, "share of the majority with a random part from population 2")
    fst: float = _option(0.1, "how far each population has drifted")
    ancestry_effect: float = _option(0.0, "shift of every trait in the minority, not genetic")
    sibling_pairs: int = _option(0, "pairs of full siblings, placed at random")
    half_sibling_pairs: int = _option(0, "pairs of second-degree relatives")
    cousin_pairs: int = _option(0, "pairs of third-degree relatives")
    shared_environment: float = _option(0.0, "share of variance from the siblings' common home")
    folds: int = _option(5, "folds, drawn without regard to kinship")
    seed: int = _option(1, "draws the people")
    panel_seed: int = _option(1, "draws the variants, their LD and the effects")

    def __post_init__(self) -> None:
        limits = {
            "chromosomes": (1, min(22, self.variants)),
            "sibling_pairs": (0, self.people // 2),
            "half_sibling_pairs": (0, self.people // 2 - self.sibling_pairs),
            "cousin_pairs": (0, self.people // 2 - self.sibling_pairs - self.half_sibling_pairs),
            "spacing": (1, 1_000_000),
            "populations": (2, 20),
            "admixed": (0, 1 if self.minority else 0),
            "h2": (0, 1),
            "shared_environment": (0, 1 - self.h2),
            "prevalence": (0.0001, 0.9999),
            "missing": (0, 0.2),
            "most_unmeasured": (0, 1),
            "least_unmeasured": (0, self.most_unmeasured),
            "minority": (0, 0.5),
            "fst": (0.001, 0.5),
        }
        for name in ("people", "variants", "causal", "folds"):
            if getattr(self, name) < 1:
                raise InputError(f"{name} must be at least 1, not {getattr(self, name)}.")
        for name, value in vars(self).items():
            low, high = limits.get(name, (0, float("inf")))
            if not low <= value <= high:
                raise InputError(f"{name} must be from {low:g} to {high:g}, not {value}.")

    @property
    def trait_names(self) -> list[str]:
        """Q1, Q2, ..., then N1, ... and B1, ..."""
        counts = {"Q": self.traits, "N": self.null_traits, "B": self.binary_traits}
        return [f"{kind}{number + 1}" for kind, count in counts.items() for number in range(count)]
