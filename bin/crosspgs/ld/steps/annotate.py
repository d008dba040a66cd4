"""Reads the annotations of the variants in use."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from crosspgs import store
from crosspgs.cohort.cohort import Cohort
from crosspgs.errors import InputError
from crosspgs.graph import Step, first_of
from crosspgs.ld.annotation_files import read_annotations
from crosspgs.ld.annotations import Annotations
from crosspgs.notes import Notes
from crosspgs.tables.header import listing

LEVELS = 255  # the highest level, so that one fits in a byte
EXTREME = 0.1  # the percentage at each end of a continuous annotation that is winsorised
INTERCEPTS = ("base", "intercept")  # the columns of ones in LDSC's and SBayesRC's files


@dataclass(frozen=True)
class AnnotateSettings:
    """The parameters that `annotate` depends on."""

    annotations: list[Path]


@Step(
    "ANNOTATE",
    "Reads --annotations for the variants in use.",
    workflow="PREPARE_INPUTS",
    when=lambda run: run.annotations,
    takes={"roster": first_of("thinned", "roster")},
    makes={"variant_annotations": "*.annotations"},
    labels=["tables"],
)
def annotate(settings: AnnotateSettings, roster: Path, out: Path = Path()) -> None:
    """Write variants.annotations. Every annotation that is given is in it, or else in the notes."""
    prepared = Cohort(roster)
    variants = prepared.variants(["chrom", "pos", "id"])
    notes = Notes()
    varying = []
    constant = []
    levels = []
    units = []
    human = prepared.layout.human
    for annotation in read_annotations(settings.annotations, variants, human, notes):
        label = annotation.source, annotation.name
        if np.fmin.reduce(annotation.values) < np.fmax.reduce(annotation.values):
            its_levels, unit = _in_levels(annotation.values)
            varying.append(label)
            levels.append(its_levels)
            units.append(unit)
        elif annotation.name.lower() in INTERCEPTS:
            fate = f"not needed: {annotation.name}, a constant"
            notes.count(annotation.source, "columns", fate, 1)
        else:
            constant.append(label)

    names = _distinct_names(varying + constant)
    left_out = names[len(varying) :]
    if not varying:
        raise InputError(
            f"--annotations: {listing(left_out) or 'each'} is the same for every variant. Check "
            "its chromosomes and its genome build, and give a BED file for each kind of region."
        )
    notes.count("cohort", "annotations", "in use", len(varying))
    notes.facts["annotations"] = names[: len(varying)]
    if left_out:
        named = listing(left_out, len(left_out))
        notes.warn(f"--annotations: left out, as the same for every variant: {named}.")
    annotations = Annotations(names[: len(varying)], np.array(levels), np.array(units))
    store.save(out / "variants.annotations", annotations)
    notes.save(out / "annotate.notes.json")


def _distinct_names(labels: list[tuple[str, str]]) -> list[str]:
    """Name the annotations from their (source, name). A shared name becomes source.name."""
    uses = Counter(name for _, name in labels)
    names = [f"{source}.{name}" if source and uses[name] > 1 else name for source, name in labels]
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f'--annotations has "{name}" twice. Give each a name of its own.')
    return names


def _in_levels(values: np.ndarray) -> tuple[np.ndarray, float]:
    """Return one annotation's row of `Annotations.levels`, and its entry of `Annotations.units`.

    A missing value gets the mean.
    """
    known = values[~np.isnan(values)]
    low, high = np.percentile(known, [EXTREME, 100 - EXTREME])
    if low == high:
        low = known.min()
        high = known.max()
    scaled = np.clip((values - low) / (high - low), 0, 1)
    unit = 1 if np.isin(known, [low, high]).all() else 2 * np.nanstd(scaled)
    levels = np.rint(LEVELS * np.nan_to_num(scaled, nan=np.nanmean(scaled)))
    return levels.astype(np.uint8), 1 / LEVELS / unit
