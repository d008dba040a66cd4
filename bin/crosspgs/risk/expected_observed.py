"""E/O for a notebook, by the pipeline's own code."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from crosspgs.notes import Notes
from crosspgs.risk.inputs.coding import Coding
from crosspgs.risk.inputs.columns import FactorReader
from crosspgs.risk.inputs.followup import parse_followup
from crosspgs.risk.inputs.saved_model import load_model
from crosspgs.risk.inputs.staged import admit
from crosspgs.risk.measures.validation import Validation
from crosspgs.risk.models.development import Sources
from crosspgs.risk.models.model import Outside, Specification
from crosspgs.risk.results import labelled, note_limits
from crosspgs.risk.settings import read_plan
from crosspgs.risk.study import conduct, followup_columns
from crosspgs.tables.header import IID_NAMES, Header
from crosspgs.tables.table import Table

NOTHING_TO_FIT = Sources(None, None, folds=0, seed=0, pooled_par=False)


def expected_observed(
    followup: pd.DataFrame,
    *,
    model: str | Path | None = None,
    risk_column: str | None = None,
    horizon: float = 5,
    subgroups: Sequence[str] = (),
    age_groups: Sequence[float] = (40, 50, 60),
) -> pd.DataFrame:
    """Return E/O overall and by subgroup, with the columns of risk/calibration.tsv.

    `followup` has the columns of --followup; IID may be left out. Give either `model`, the path of
    a saved model, or `risk_column`, a column of risks by `horizon` years. People who are left out
    are counted in a Python warning, and bad input raises `InputError`.
    """
    lists = [v if isinstance(v, str) else ",".join(map(str, v)) for v in (age_groups, subgroups)]
    plan, notes = read_plan(str(horizon), *lists), Notes()
    wanted: Specification
    if model is not None and risk_column is None:
        name, wanted = Path(model).stem, load_model(Path(model))
    elif risk_column is not None and model is None:
        name, wanted = risk_column, Outside({horizon: risk_column})
    else:
        raise TypeError("Give either model or risk_column.")
    models, factors = {name: wanted}, FactorReader(wanted.categorical, [], notes)
    table, withdrawn = admit(_as_table(followup), None, None, notes)
    people, plan = parse_followup(
        table, models, followup_columns(models, None, False), plan, factors, Coding()
    )
    validation = Validation(
        conduct(models, people, withdrawn, NOTHING_TO_FIT, plan, notes), horizon
    )
    note_limits(validation, notes)
    left_out = [
        f"{c.count:,} {c.unit} {c.what}"
        for c in notes.counts
        if c.what.startswith(("left out", "lack"))
    ]
    for message in [*left_out, *notes.warnings]:
        warnings.warn(message, stacklevel=2)
    return labelled(validation.study, list(validation.calibration()))


def _as_table(frame: pd.DataFrame) -> Table:
    """As if it had been saved as text, so that it meets the same checks."""
    frame = frame.rename(columns=str)
    if not Header(Path(), ",", tuple(frame)).find(*IID_NAMES):
        # Plain numbers could pass for the IDs of the people whom a model was fitted on.
        frame = frame.assign(IID=[f"row {number}" for number in range(len(frame))])
    header = Header(Path("followup"), ",", tuple(frame))
    cells = {
        name: pa.chunked_array([frame.iloc[:, place].astype(str).fillna("").tolist()], pa.string())
        for name, place in header.places.items()
    }
    return Table(header, cells, np.arange(1, len(frame) + 1))
