"""Reads --prevalence."""

from crosspgs.errors import InputError


def read_prevalence(text: str | None, binary: list[str]) -> dict[str, float]:
    """Parse `trait=0.05,...`. A bare number will do for a run's only binary trait."""
    found = {}
    for entry in filter(None, map(str.strip, (text or "").split(","))):
        name, _, number = (part.strip() for part in entry.rpartition("="))
        named = [trait for trait in binary if trait == name] or [
            trait for trait in binary if name.lower() in ("", trait.lower())
        ]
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
        found[named[0]] = share
    return found
