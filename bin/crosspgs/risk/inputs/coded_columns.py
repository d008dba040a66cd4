"""Sees to it that a missing code for one column, such as `bmi=0`, has a column to apply to."""

from crosspgs.cohort.cohort import Cohort
from crosspgs.risk.inputs.staged import Staged
from crosspgs.risk.settings import RiskSettings
from crosspgs.settings import split_list
from crosspgs.tables.header import column_key, find_header
from crosspgs.tables.missing_codes import check_columns


def check_coded_columns(settings: RiskSettings, staged: Staged) -> None:
    """Refuse an item of --missing_codes for a column that none of the run's tables has."""
    items = split_list(settings.missing_codes)
    if not any("=" in item for item in items):
        return
    if staged.model and staged.roster:
        return  # the column may be one of --covar, which only the scoring reads
    column_maps = split_list(settings.followup_columns) + split_list(settings.development_columns)
    renamings = [item.partition("=") for item in column_maps]
    new_names = {column_key(title): role.strip() for role, _, title in renamings}
    columns = []
    for path in filter(None, [staged.followup, staged.people, staged.development]):
        titles = find_header(path, new_names).columns
        columns += [new_names.get(column_key(title), title) for title in titles]
    for cohort in filter(None, [staged.trained, staged.roster]):
        columns += Cohort(cohort).table_columns
    check_columns(items, columns)
