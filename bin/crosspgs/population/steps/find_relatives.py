"""Searches for relatives within one block of people, or between two."""

from pathlib import Path

from crosspgs.cohort.cohort import Cohort
from crosspgs.graph import Size, Step, each, first_of, folder_of
from crosspgs.population.kinship_search import calibrated_search, pairs_among, passed_people
from crosspgs.population.panel_files import Panel, block_name


@Step(
    "FIND_RELATIVES",
    "Finds the related pairs within one block of people, or between two.",
    workflow="SURVEY_COHORT",
    planned_by="PLAN_RUN",
    jobs=lambda plan: each(blocks=plan.searches),
    size=lambda plan: Size(0.2 + plan.panel_gigabytes),
    takes={
        "roster": first_of("thinned", "roster"),
        "panel": folder_of("block_panel", "pilot_panel"),
    },
    makes={"pairs": "pairs_*.parquet"},
    shares="survey",
    labels=["array"],
)
def find_relatives(
    panel: Path,
    roster: Path,
    statistics: Path,
    call_rates: Path,
    blocks: list[int],
    out: Path = Path(),
) -> None:
    """Write the pairs, with how they were found as the table's attributes."""
    calls = Panel(panel, Cohort(roster), statistics)
    passed = passed_people(call_rates)
    search = calibrated_search(calls, passed, len(passed))
    pairs = pairs_among(calls, [block_name(block) for block in blocks], search, passed)
    pairs.attrs = {
        "cutoff": search.cutoff,
        "certain": search.certain,
        "variants": len(search.variants),
        "inbred": search.diversity.inbred,
    }
    pairs.to_parquet(out / f"pairs_{'_'.join(map(str, blocks))}.parquet", index=False)
