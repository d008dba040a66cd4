"""Joins the user's files into the cohort that every later step reads."""

from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.cohort.checks import check_losses, check_phenotypes, half_folds
from crosspgs.cohort.cohort import GenotypeFile, Layout, save_cohort
from crosspgs.cohort.covariates import Covariates, read_covariates, standardise
from crosspgs.cohort.groups import read_groups
from crosspgs.cohort.options import Options
from crosspgs.cohort.people import Roster, read_roster
from crosspgs.cohort.phenotypes import Phenotypes, read_phenotypes
from crosspgs.cohort.relatives import known_relatives
from crosspgs.cohort.variants import read_variants, select_variants
from crosspgs.errors import InputError
from crosspgs.genotypes.formats.plink import check_bed_size
from crosspgs.notes import Notes
from crosspgs.tables.lists import listed_people, read_folds
from crosspgs.tables.spellings import is_none
from crosspgs.task import Settings


def prepare(settings: Settings, inputs: Path, out: Path, notes_file: Path) -> None:
    """Check and join the inputs.

    `inputs` has a folder for each option that was given a file, and each genotype file's lists of
    variants and people in bim/<number>/ and fam/<number>/, as in `settings["genotype_files"]`.
    """
    options, notes = Options.of(settings), Notes()
    given = {path.parent.name: path for path in inputs.glob("*/*") if path.is_file()}
    beds = settings["genotype_files"]
    names = [bed["name"] for bed in beds]

    catalogue = read_variants(sorted(inputs.glob("bim/*/*")), given.get("extract"))
    roster = read_roster(sorted(inputs.glob("fam/*/*")), catalogue.on_sex_chromosomes(), notes)
    for bed, size, length in zip(beds, roster.sizes, catalogue.sites, strict=True):
        if bed["name"].endswith(".bed"):
            check_bed_size(bed["name"], bed["bytes"], size, length)

    if keep := given.get("keep"):
        roster.leave_out(~listed_people(keep, roster.ids, notes), "not in --keep")
    if remove := given.get("remove"):
        roster.leave_out(listed_people(remove, roster.ids, notes, required=False), "in --remove")
    if fold_file := given.get("fold_file"):
        folds = read_folds(fold_file, roster.ids, notes)
        roster.leave_out(folds.fold.to_numpy() == 0, "not in --fold_file")
    covariates, complete = _covariates(given.get("covar"), roster, options, notes)
    people, halves = _people(settings, given, roster, notes), None
    if fold_file:
        people = people.join(folds[roster.kept].reset_index(drop=True))
        halves = half_folds(people, fold_file.name)

    trains = people["trains"].to_numpy()
    phenotypes = _phenotypes(given.get("pheno"), roster, options, notes)
    if "covar" in given:
        for name, values in zip(phenotypes.traits, phenotypes.values, strict=False):
            have = trains & ~np.isnan(values)
            check_losses(given["covar"].name, covariates.lacking, have, f"with {name}", notes)
    if phenotypes.names:
        _keep_complete(phenotypes, complete, notes)
    check_phenotypes(phenotypes, covariates, trains, options, halves)
    ignore = not phenotypes.traits or settings.get("relatives") == "ignore"
    tables = sorted(inputs.glob("relatives/*/*"))
    relatives, doubtful = known_relatives(tables, roster, ignore, notes)

    variants = select_variants(catalogue, names, given.get("extract"), given.get("exclude"), notes)
    if (variants.chrom == "X").any():
        unknown = (roster.sex[roster.kept] == 0).sum()
        notes.count("cohort", "people", "of unknown sex, which matters on X", unknown)
    for name, places in zip(names, roster.places[:, roster.kept], strict=True):
        notes.count(name, "people", "not in this file: their calls are missing", (places < 0).sum())
    bounds = np.searchsorted(variants.file, np.arange(len(beds) + 1)).tolist()
    files = list(map(GenotypeFile, names, roster.sizes, catalogue.sites, bounds, bounds[1:]))
    layout = Layout(
        files,
        phenotypes.traits,
        phenotypes.outcomes,
        phenotypes.binary,
        covariates.names,
        covariates.pcs,
        catalogue.human,
        _to_shuffle(phenotypes) if settings.get("negative_control") else None,
        doubtful,
    )
    save_cohort(
        out,
        layout,
        people,
        np.ascontiguousarray(covariates.values.T),
        phenotypes.values.T,
        variants.drop(columns="file"),
        roster.places[:, roster.kept],
        relatives,
    )
    notes.save(notes_file)


def _to_shuffle(phenotypes: Phenotypes) -> str | None:
    """The first quantitative trait, or else the first."""
    return min(phenotypes.traits, key=lambda name: name in phenotypes.binary, default=None)


def _people(
    settings: Settings, given: dict[str, Path], roster: Roster, notes: Notes
) -> pd.DataFrame:
    people = roster.table().assign(trains=True, passed=True)
    notes.count("cohort", "people", "in the cohort", len(people))
    if train_keep := given.get("train_keep"):
        people["trains"] = listed_people(train_keep, roster.ids, notes)[roster.kept]
        others = (~people["trains"]).sum()
        notes.count("cohort", "people", "only scored: not in --train_keep", others)
    if (column := settings.get("ancestry")) and "pheno" in given:
        tables = [given[option] for option in ("covar", "pheno") if option in given]
        if (groups := read_groups(column, tables, roster.ids.take(roster.kept))) is not None:
            people["group"] = groups
            notes.count("cohort", "people", "in no --ancestry group", groups.isna().sum())
        elif not settings.get("followup"):
            raise InputError(
                f'--ancestry names "{column}", which is no column of '
                f"{' or '.join(table.name for table in tables)}."
            )
    return people


def _covariates(
    path: Path | None, roster: Roster, options: Options, notes: Notes
) -> tuple[Covariates, np.ndarray]:
    """The final covariates, and who has all of them. Those who lack a PC leave the roster."""
    if path is None:
        if options.covar_cols or options.categorical or (options.pcs and not is_none(options.pcs)):
            raise InputError(
                "--covar_cols, --categorical and --pcs name columns of --covar: add it."
            )
        size = roster.kept.sum()
        return Covariates([], [], [], np.empty((0, size))), np.ones(size, bool)
    covariates = read_covariates(path, roster.ids.take(roster.kept), options, notes)
    complete, has_pcs = covariates.complete, covariates.has_pcs
    if not complete.any():
        check_losses(path.name, covariates.lacking, ~complete, "in the cohort", notes)
    if lack_pcs := {pc: covariates.lacking[pc] for pc in covariates.pcs}:
        have_some = ~np.all(list(lack_pcs.values()), axis=0)
        check_losses(path.name, lack_pcs, have_some, "with PCs", notes)
    lacking = np.zeros_like(roster.kept)
    lacking[roster.kept] = ~has_pcs
    roster.leave_out(lacking, "lacks a PC")
    return standardise(covariates, has_pcs, notes), complete[has_pcs]


def _phenotypes(path: Path | None, roster: Roster, options: Options, notes: Notes) -> Phenotypes:
    if path is None:
        if options.traits or options.outcomes:
            raise InputError("--traits and --outcomes name columns of --pheno: add it.")
        return Phenotypes("", [], [], [], np.empty((0, roster.kept.sum())))
    return read_phenotypes(path, roster.ids.take(roster.kept), options, notes)


def _keep_complete(phenotypes: Phenotypes, complete: np.ndarray, notes: Notes) -> None:
    notes.count("cohort", "people", "only scored: lacks a covariate", (~complete).sum())
    phenotypes.values[:, ~complete] = np.nan
    for name, values in dict(zip(phenotypes.names, phenotypes.values, strict=True)).items():
        notes.count(name, "people", "with a value and all covariates", (~np.isnan(values)).sum())
        notes.count(name, "people", "without a value or a covariate", np.isnan(values).sum())
