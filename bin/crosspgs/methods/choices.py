"""Rules that several steps must read alike from the settings."""

from crosspgs.cohort.cohort import Layout
from crosspgs.task import Settings

STACK_WARNING = (
    "--validation stack chose each threshold on the people whom it then scored. These scores "
    "overfit, and their accuracy and p-values are too good. Use them only for comparison. "
    "Such a run has no ensemble, and exports no weights."
)
STACK_COLUMN = {"validation": "stack_overfits"}  # added to every table of such a run


def methods(settings: Settings) -> list[str]:
    return sorted({name.strip() for name in settings["methods"].lower().split(",")})


def dense_methods(settings: Settings) -> list[str]:
    """The methods that need the band of LD, and give a weight to nearly every variant."""
    return [name for name in methods(settings) if name != "ct"]


def logistic_traits(layout: Layout, settings: Settings) -> list[str]:
    if settings["regression"] == "linear":
        return []
    return [trait for trait in layout.traits if trait in layout.binary]


def overfit_mark(settings: Settings) -> dict[str, str]:
    """The column that says so, if the run overfits."""
    return STACK_COLUMN if settings["validation"] == "stack" else {}
