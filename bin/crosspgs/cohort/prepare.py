"""Joins the user's files into the roster: the cohort's people, variants and covariates."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crosspgs.cohort.checks import check_losses, half_folds
from crosspgs.cohort.cohort import Cohort, Layout
from crosspgs.cohort.covariates import Covariates, read_covariates, standardise_covariates
from crosspgs.cohort.kin.relatives import known_relatives
from crosspgs.cohort.options import CovariateOptions
from crosspgs.cohort.people import Roster, read_roster, roster_of_scores
from crosspgs.cohort.score_table import ScoreTable
from crosspgs.cohort.variant_order import file_rows
from crosspgs.cohort.variants import Catalogue, read_variants, select_variants
from crosspgs.errors import InputError
from crosspgs.genotypes.formats.filesets import read_decoding_counts
from crosspgs.genotypes.formats.plink import check_bed_size
from crosspgs.genotypes.formats.source import GenotypeFile
from crosspgs.notes import Notes
from crosspgs.tables.header import find_header
from crosspgs.tables.lists import excluded_examples, listed_people, listed_variants, read_folds
from crosspgs.tables.spellings import is_none
from crosspgs.tables.write import write_tsv


@dataclass(frozen=True)
class RosterSettings(CovariateOptions):
    """The parameters and files from which the roster is made."""

    genotype_files: list[dict[str, Any]]  # the `name` and `bytes` of each
    variant_lists: list[Path]  # the .bim, .pvar or saved list of each
    people_lists: list[Path]  # the .fam, .psam or saved list of each
    covar: Path | None
    keep: Path | None
    remove: Path | None
    extract: Path | None
    exclude: Path | None
    excludes_from_tests: bool  # if so, the list need not name any variant of --genotypes
    fold_file: Path | None
    train_keep: Path | None
    relatives: list[Path]
    kinship: str  # estimate, ignore or table
    surveys: bool
    given_scores: Path | None  # whose people are the cohort, if there are no genotypes
    score_cols: list[str]
    earlier_relatives: list[Path]  # of the run that made those scores
    earlier_sex_check: Path | None
    reads_genomes: bool
    absent: str | None
    reference: str | None  # only whether there is one matters here

    @property
    def files_read(self) -> list[dict[str, Any]]:
        """People's own genomes have been joined into one file, which goes by the first's name."""
        return self.genotype_files[: len(self.variant_lists)]


def prepare_roster(settings: RosterSettings, folder: Path, notes: Notes) -> Cohort:
    """Write the roster to `folder`, and any sex_check.tsv beside it. It has no phenotypes yet."""
    catalogue = None
    if settings.given_scores:
        roster = roster_of_scores(ScoreTable.at(settings.given_scores, settings.score_cols), notes)
    else:
        catalogue = read_variants(settings.variant_lists, settings.extract)
        roster = read_roster(settings.people_lists, catalogue.on_sex_chromosomes(), notes)
        for people_list in settings.people_lists:
            notes.counts += read_decoding_counts(people_list)
        _check_bed_sizes(settings.files_read, roster, catalogue)
    if (settings.absent or settings.reference) and not settings.reads_genomes:
        notes.warn(
            "--absent applies only to VCFs. --reference, and the sites that a VCF lacks, are used "
            "only where VCFs alone are scored with --model or --weights, and there is no --pheno."
        )

    folds = _apply_lists(settings, roster, notes)
    covariates = _covariates(settings.covar, roster, settings, notes)
    people = _people(settings.train_keep, roster, notes)
    if covariates.doubtful_sex is not None and covariates.doubtful_sex.any():
        doubtful_ids = people.loc[covariates.doubtful_sex, ["FID", "IID"]]
        write_tsv(doubtful_ids, folder.with_name("sex_check.tsv"))
    if settings.fold_file:
        people = people.join(folds[roster.kept].reset_index(drop=True))
        half_folds(people, settings.fold_file.name)  # refuses an empty half
    ignore_pedigree = not settings.surveys or settings.kinship == "ignore"
    tables = settings.earlier_relatives if settings.kinship == "estimate" else settings.relatives
    relatives, doubtful = known_relatives(tables, roster, ignore_pedigree, notes)

    variants = pd.DataFrame(columns=["chrom", "pos", "id", "a1", "a2", "row"])
    files: list[GenotypeFile] = []
    examples: list[str] = []
    if catalogue:
        if settings.exclude and settings.excludes_from_tests:
            examples = excluded_examples(settings.exclude, catalogue.variants.id)
        elif settings.exclude:
            listed_variants(settings.exclude, catalogue.variants.id, notes, required=False)
        variants, files = _variants_and_files(settings, catalogue, roster, notes)
    human = catalogue.human if catalogue else True
    layout = Layout(files, roster.ids.name, covariates.names, covariates.pcs, human, doubtful)
    covar_columns = (
        find_header(settings.covar, covariates.columns).columns if settings.covar else []
    )
    sex = covariates.stated_sex
    return Cohort.save(
        folder,
        layout=layout,
        people=people.reset_index(drop=True),
        covariates=np.ascontiguousarray(covariates.values.T),
        covariate_scales=covariates.scales,
        covariate_levels=covariates.commonest,
        lacking=covariates.lacking,
        covar_columns=covar_columns,
        stated_sex=np.full(len(people), np.nan) if sex is None else sex,
        variants=variants,
        excluded_examples=examples,
        places=roster.places[:, roster.kept].astype(np.int32, order="C"),
        relatives=relatives.reset_index(drop=True),
    )


def _variants_and_files(
    settings: RosterSettings, catalogue: Catalogue, roster: Roster, notes: Notes
) -> tuple[pd.DataFrame, list[GenotypeFile]]:
    """The variants in use, and which of them each genotype file holds."""
    names = [file["name"] for file in settings.files_read]
    variants = select_variants(catalogue, names, settings.extract, settings.exclude, notes)
    if (variants.chrom == "X").any():
        unknown = (roster.sex[roster.kept] == 0).sum()
        notes.count("cohort", "people", "of unknown sex, which matters on X", unknown)
    files = []
    for number, rows in enumerate(file_rows(variants, len(names))):
        name = names[number]
        absent = (roster.places[number, roster.kept] < 0).sum()
        notes.count(name, "people", "not in this file: their calls are missing", absent)
        sites = catalogue.sites[number]
        files.append(GenotypeFile(name, roster.sizes[number], sites, rows.start, rows.stop))
    return variants.drop(columns="file").reset_index(drop=True), files


def _check_bed_sizes(files: list[dict[str, Any]], roster: Roster, catalogue: Catalogue) -> None:
    for file, people, sites in zip(files, roster.sizes, catalogue.sites, strict=True):
        if file["name"].endswith(".bed"):
            check_bed_size(file["name"], file["bytes"], people, sites)


def _apply_lists(settings: RosterSettings, roster: Roster, notes: Notes) -> pd.DataFrame:
    """Leave people out by --keep, --remove and --fold_file. Return everybody's folds, if any."""
    if settings.keep:
        roster.leave_out(~listed_people(settings.keep, roster.ids, notes), "not in --keep")
    if settings.remove:
        removed = listed_people(settings.remove, roster.ids, notes, required=False)
        roster.leave_out(removed, "in --remove")
    if not settings.fold_file:
        return pd.DataFrame()
    folds = read_folds(settings.fold_file, roster.ids, notes)
    roster.leave_out(folds["fold"].to_numpy() == 0, "not in --fold_file")
    return folds


def _people(train_keep: Path | None, roster: Roster, notes: Notes) -> pd.DataFrame:
    people = roster.table().assign(trains=True, passed=True)
    notes.count("cohort", "people", "in the cohort", len(people))
    if train_keep:
        people["trains"] = listed_people(train_keep, roster.ids, notes)[roster.kept]
        others = (~people["trains"]).sum()
        notes.count("cohort", "people", "only scored: not in --train_keep", others)
    return people


def _covariates(
    path: Path | None, roster: Roster, options: RosterSettings, notes: Notes
) -> Covariates:
    """The final covariates. Those who lack a PC leave the roster."""
    if path is None:
        if options.covar_cols or options.categorical or (options.pcs and not is_none(options.pcs)):
            raise InputError(
                "--covar_cols, --categorical and --pcs name columns of --covar: add it."
            )
        size = roster.kept.sum()
        return Covariates([], [], [], np.empty((0, size)))
    ids = roster.ids.take(roster.kept)
    people = roster.table().assign(doubtful_sex=False)
    if options.earlier_sex_check:
        people["doubtful_sex"] = listed_people(options.earlier_sex_check, ids, Notes(), False)
    covariates = read_covariates(path, ids, people, options, notes)
    complete = covariates.complete
    if not complete.any():
        check_losses(path.name, covariates.lacking, ~complete, "in the cohort", notes)
    if covariates.pcs:
        lack_pcs = {pc: covariates.lacking[pc] for pc in covariates.pcs}
        have_some = ~np.all(list(lack_pcs.values()), axis=0)
        check_losses(path.name, lack_pcs, have_some, "with PCs", notes)
    has_pcs = covariates.has_pcs
    lacking = np.zeros_like(roster.kept)
    lacking[roster.kept] = ~has_pcs
    roster.leave_out(lacking, "lacks a PC")
    return standardise_covariates(covariates, has_pcs, notes)
