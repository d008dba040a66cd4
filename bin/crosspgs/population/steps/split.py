"""Splits the cohort into folds that keep families together, adds PCs and cleans the traits."""

from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.checks import check_split
from crosspgs.cohort.cohort import Cohort, amend_cohort, replace_phenotypes
from crosspgs.cohort.covariates import Covariates, standardise
from crosspgs.cohort.families import find_families
from crosspgs.cohort.transform import transform_phenotypes
from crosspgs.notes import Notes
from crosspgs.population.folds import deal_halves, lots
from crosspgs.population.kin import gather_pairs
from crosspgs.population.section import Kin, cohort_section, note_pcs, note_relatives
from crosspgs.tables.write import write_tsv
from crosspgs.task import Settings
from crosspgs.traits.distributions import distributions_section
from crosspgs.work import Split, save_split


def split_cohort(
    settings: Settings, cohort: Path, call_rates: Path, found: Path, out: Path = Path()
) -> None:
    """Write the final cohort, split.npy, passed.parquet and what is published about them.

    `found` is a folder with the searches' pairs and the computed PCs, if there are any.
    """
    notes, rates = Notes(), pd.read_parquet(call_rates)
    passed = rates["passed"].to_numpy()
    pcs = next(map(pd.read_parquet, found.glob("pcs.parquet")), None)
    prepared = _complete(Cohort(cohort), passed, pcs, out / "final_cohort", notes)
    people, ids = prepared.people, prepared.people[["FID", "IID"]]
    searched = [pd.read_parquet(path) for path in found.glob("pairs_*.parquet")]
    pairs = gather_pairs(searched, prepared.relatives, passed)

    if "fold" in people:
        split = Split(people["fold"].to_numpy() - 1, people["half"].to_numpy() - 1)
    else:
        split = _draw_split(settings, prepared, pairs)
    halves = 2 * split.fold + split.half
    replace_phenotypes(
        prepared, transform_phenotypes(prepared, halves, settings["transform"], notes)
    )
    check_split(prepared, halves)
    save_split(out / "split.npy", split)
    rates[["passed"]].to_parquet(out / "passed.parquet")

    pairs["apart"] = halves[pairs["one"]] != halves[pairs["other"]]
    kin = Kin(pairs, searched[0].attrs if searched else None, "fold" in people)
    write_tsv(ids.assign(fold=split.fold + 1, half=split.half + 1), out / "folds.tsv")
    if searched or len(pairs):
        write_tsv(_pair_rows(ids, pairs), out / "relatives.tsv")
    if not passed.all():
        write_tsv(ids.join(rates["missing"].astype(np.float32))[~passed], out / "low_call_rate.tsv")
    if pcs is not None:
        write_tsv(ids.join(pcs), out / "pcs.tsv")
        note_pcs(pcs, settings["pc_count"], notes)
    note_relatives(kin, notes)
    notes.save(out / "split.notes.json")
    section = cohort_section(kin, settings["relatives"], pcs, passed, prepared, out / "plots")
    (out / "05_cohort.html").write_text(section, encoding="utf-8")
    if section := distributions_section(prepared, settings["transform"], out / "plots"):
        (out / "06_traits.html").write_text(section, encoding="utf-8")


def _complete(
    prepared: Cohort, passed: np.ndarray, pcs: pd.DataFrame | None, folder: Path, notes: Notes
) -> Cohort:
    people = prepared.people.assign(passed=passed)
    if pcs is None:
        return amend_cohort(prepared, folder, people)
    names = [*prepared.layout.covariates, *pcs.columns]
    values = np.hstack([prepared.covariates, pcs.to_numpy()]).T
    both = standardise(Covariates([], names, list(pcs), values), np.ones(len(passed), bool), notes)
    return amend_cohort(prepared, folder, people, (both.names, both.pcs, both.values.T))


def _draw_split(settings: Settings, prepared: Cohort, pairs: pd.DataFrame) -> Split:
    people, layout, folds = prepared.people, prepared.layout, settings["folds"]
    lot = lots(people[["FID", "IID"]], settings["seed"], "folds")
    balanced = [t for t in layout.traits if t in layout.binary and settings["balance_cases"]]
    kinds = np.column_stack(
        [prepared.phenotypes(balanced) == 1, people["trains"] & people["passed"]]
    )
    family = find_families(pairs, lot, -(-len(people) // (2 * folds)))
    dealt = deal_halves(lot, family, kinds, 2 * folds)
    return Split(dealt % folds, dealt // folds)


def _pair_rows(ids: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """In plink2's columns, so that the table serves as --relatives."""
    one, other = (ids.iloc[pairs[side]].reset_index(drop=True) for side in ("one", "other"))
    return pd.concat([one.add_suffix("1"), other.add_suffix("2")], axis=1).assign(
        KINSHIP=pairs["kinship"].to_numpy(),
        source=pairs["source"].to_numpy(),
        same_half=np.where(pairs["apart"], "no", "yes"),
    )
