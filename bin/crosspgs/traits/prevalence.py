"""Reads --prevalence."""

from collections.abc import Mapping

from crosspgs.errors import InputError
from crosspgs.traits.kind import TraitKind


def read_prevalence(text: str | None, kinds: Mapping[str, TraitKind]) -> dict[str, float]:
    """Return each named trait's prevalence, from `trait=0.05,...`.

    `kinds` is of the run's traits and outcomes. A bare number will do if only one is binary.
    """
    binary = [name for name, kind in kinds.items() if kind.case_control]
    prevalences = {}
    for entry in filter(None, map(str.strip, (text or "").split(","))):
        name, _, number = (part.strip() for part in entry.rpartition("="))
        exact = [trait for trait in binary if trait == name]
        loose = [trait for trait in binary if name.lower() in ("", trait.lower())]
        named = exact or loose
        if len(named) != 1:
            raise InputError(
                f'--prevalence: "{entry}" names no one binary trait or outcome. Write '
                f"trait=0.05 for any of: {', '.join(binary) or '(this run has none)'}."
            )
        try:
            share = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
        except ValueError:
            share = 0
        if not 0 < share < 1:
            raise InputError(f'--prevalence: "{entry}" needs a share between 0 and 1, like 0.05.')
        prevalences[named[0]] = share
    return prevalences
