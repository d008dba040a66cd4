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

LEVELS = 255
EXTREME = 0.1  # percent of a continuous annotation, at each end, that is drawn in
INTERCEPTS = ("base", "intercept")  # the columns of ones in LDSC's and SBayesRC's files


@dataclass(frozen=True)
class AnnotateSettings:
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
    for given in read_annotations(settings.annotations, variants, prepared.layout.human, notes):
        label = given.source, given.name
        if np.fmin.reduce(given.values) < np.fmax.reduce(given.values):
            varying.append((label, *_in_levels(given.values)))
        elif given.name.lower() in INTERCEPTS:
            notes.count(given.source, "columns", f"not needed: {given.name}, a constant", 1)
        else:
            constant.append(label)

    names = _distinct_names([label for label, _, _ in varying] + constant)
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
    _, levels, units = zip(*varying, strict=True)
    annotations = Annotations(names[: len(varying)], np.array(levels), np.array(units))
    store.save(out / "variants.annotations", annotations)
    notes.save(out / "annotate.notes.json")


def _distinct_names(labels: list[tuple[str, str]]) -> list[str]:
    """From each annotation's source and name. A name that several have becomes source.name."""
    uses = Counter(name for _, name in labels)
    names = [f"{source}.{name}" if source and uses[name] > 1 else name for source, name in labels]
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f'--annotations has "{name}" twice. Give each a name of its own.')
    return names


def _in_levels(values: np.ndarray) -> tuple[np.ndarray, float]:
    known = values[~np.isnan(values)]
    low, high = np.percentile(known, [EXTREME, 100 - EXTREME])
    if low == high:
        low, high = known.min(), known.max()
    scaled = np.clip((values - low) / (high - low), 0, 1)
    unit = 1 if np.isin(known, [low, high]).all() else 2 * np.nanstd(scaled)
    levels = np.rint(LEVELS * np.nan_to_num(scaled, nan=np.nanmean(scaled)))
    return levels.astype(np.uint8), 1 / LEVELS / unit
