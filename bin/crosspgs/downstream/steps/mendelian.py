"""Estimates the causal effect of each trait that has an instrument on each outcome."""

from pathlib import Path
from typing import Any

import pandas as pd

from crosspgs.downstream.analysis import Analysis, publish, table_of, with_fdr
from crosspgs.downstream.mendelian import WEAK_F, Instrument
from crosspgs.downstream.sections import mendelian_section
from crosspgs.evaluation.scores import INSTRUMENT
from crosspgs.graph import Step
from crosspgs.notes import Notes
from crosspgs.parallel import in_threads
from crosspgs.report.sections import save_section

NUMBERS = ["estimate", "se", "z", "f", "low", "high", "n", "cases"]


@Step(
    "MENDELIAN",
    "Estimates each trait's causal effect on each outcome, from its instrument.",
    workflow="USE_SCORES",
    when=lambda run: run.instrument_p or run.scores,
    publishes=["mendelian.tsv"],
    shares="ending",
    labels=["regressions"],
)
def estimate_causal_effects(tested: Path, threads: int = 1, out: Path = Path()) -> None:
    """Write mendelian.tsv and its section, if there is an instrument with its exposure.

    The instruments may be this run's, or an earlier run's in --scores.
    """
    analysis = Analysis(tested)
    score_of = {
        score.trained.trait: score
        for score in analysis.scores
        if score.trained and score.trained.method == INSTRUMENT
    }
    exposures = [trait for trait in score_of if trait in analysis.cohort.layout.kinds]
    if not exposures:
        return
    found = []
    strengths = {}
    for trait in exposures:
        values = analysis.values([score_of[trait]])[0]
        uncertainty = analysis.uncertainty(score_of[trait])
        exposure = analysis.phenotype(trait)
        instrument = Instrument(values, analysis.cohort.covariates, exposure, uncertainty)
        strengths[trait] = instrument.f
        found += _effects(instrument, analysis, threads)
    rows = with_fdr(table_of(found, ["exposure", "outcome"], NUMBERS), within=["exposure"])
    publish(rows, {}, out / "mendelian.tsv")
    instruments = pd.DataFrame(strengths.items(), columns=["exposure", "f"])
    save_section(out, "mendelian", mendelian_section, rows, instruments)

    notes = Notes(facts={"exposures": exposures})
    untested = rows["z"].isna().sum()
    notes.count("--instrument_p", "tests", "not made: no variant, or too few cases", untested)
    for trait, f in strengths.items():
        if f < WEAK_F:
            notes.warn(
                f"{trait}.instrument is weak (F = {f:.1f}, under {WEAK_F}). Judge its effects by "
                "their intervals, not by their standard errors. Where an interval has no end, "
                "mendelian.tsv gives no estimate."
            )
    notes.save(out / "mendelian.notes.json")


def _effects(instrument: Instrument, analysis: Analysis, threads: int) -> list[dict[str, Any]]:
    outcomes = [
        name for name in analysis.cohort.layout.outcomes if name != instrument.exposure.name
    ]
    return in_threads(
        lambda name: instrument.effect_on(analysis.phenotype(name)), outcomes, threads
    )
