"""The folder model/: JSON and Parquet, with nothing about any one person.

docs/new-people.md describes the format. Every later release must read every earlier version.
"""

import json
import os
from dataclasses import asdict, dataclass, is_dataclass
from pathlib import Path
from typing import Any, Self, get_args, get_type_hints

import numpy as np
import pandas as pd
import pyarrow as pa

from crosspgs.errors import InputError
from crosspgs.model.ancestry import Ancestry
from crosspgs.model.mixture import Mixture
from crosspgs.model.percentiles import Percentiles
from crosspgs.model.prediction import Prediction
from crosspgs.model.spread import Spread

VERSION, VERSION_KEY = 1, "crosspgs_model_version"
DESCRIPTION = "model.json"


@dataclass(frozen=True)
class Norms:
    """How one score is distributed in strangers."""

    name: str
    trained: bool  # in the model's cohort, whose own people it overfits
    call_rate: float  # in the reference, weighted by the terms' variances
    slopes: np.ndarray  # of its mean on the PCs
    spread: Spread
    percentiles: Percentiles
    prediction: Prediction | None
    mixture: Mixture | None = None  # then its own terms are only its first part


@dataclass(frozen=True)
class Description:
    people: int  # in the cohort, whose means the variants have
    reference: int  # the sample of them that all else comes from
    ancestry: Ancestry | None  # None if there were too few variants for PCs
    scores: list[Norms]

    @property
    def whole_scores(self) -> list[Norms]:
        """Without those that are only a part of another."""
        parts = {name for own in self.scores if own.mixture for name in own.mixture.parts[1:]}
        return [own for own in self.scores if own.name not in parts]


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    folder: Path
    description: Description
    variants: (
        pd.DataFrame
    )  # chrom pos id a1 a2 mean heterozygosity, and the mean's slope on each PC
    panel: pd.DataFrame  # `variant` (a row of `variants`), `sd`, and a loading on each PC
    terms: list[pd.DataFrame]  # of each score: variant weight dominance variance covariance

    def __fspath__(self) -> str:
        return os.fspath(self.folder)

    def __repr__(self) -> str:
        return f"Model({', '.join(own.name for own in self.description.whole_scores)})"

    @property
    def adjusting(self) -> int:
        return self.description.ancestry.adjusting if self.description.ancestry else 0

    def save(self) -> None:
        self.folder.mkdir()
        tables = [self.variants, self.panel, *self.terms]
        for name, table in zip(_table_names(len(self.terms)), tables, strict=True):
            table.to_parquet(self.folder / name, index=False, write_page_checksum=True)
        saved = {VERSION_KEY: VERSION, "rows": list(map(len, tables))} | asdict(self.description)
        text = json.dumps(saved, default=lambda value: value.tolist(), allow_nan=False)
        (self.folder / DESCRIPTION).write_text(text + "\n")

    @classmethod
    def load(cls, folder: Path) -> Self:
        if not (folder / DESCRIPTION).is_file():
            raise InputError(
                f"--model: {folder.name} holds no {DESCRIPTION}. Name the folder model/ among the "
                "results of a run with --pheno, or with --weights and --save_model."
            )
        name = DESCRIPTION
        try:
            saved = json.loads((folder / name).read_bytes())
            if saved[VERSION_KEY] > VERSION:
                raise InputError(
                    f"--model: its format is version {saved[VERSION_KEY]}, and this release reads "
                    f"up to {VERSION}. Update crosspgs."
                )
            description, tables = _restored(Description, saved), []
            names = _table_names(len(description.scores))
            for name, rows in zip(names, saved["rows"], strict=True):
                tables.append(pd.read_parquet(folder / name, page_checksum_verification=True))
                if len(tables[-1]) != rows:
                    raise ValueError(name)
        except InputError:
            raise
        except (OSError, KeyError, TypeError, ValueError, pa.ArrowException):
            raise InputError(
                f"--model: {name} is missing, damaged or from another model. Copy the whole "
                "folder again."
            ) from None
        return cls(folder, description, tables[0], tables[1], tables[2:])


def load_model(folder: str | os.PathLike[str]) -> Model:
    """Read the model/ of an earlier run once, to give it to `score` many times."""
    return Model.load(Path(folder).expanduser().absolute())


def _table_names(scores: int) -> list[str]:
    return ["variants.parquet", "pcs.parquet", *(f"score{k + 1}.parquet" for k in range(scores))]


def _restored(kind: Any, value: Any) -> Any:
    """A value of JSON as its annotation has it."""
    if kind is np.ndarray:
        return np.array(value, float)
    if isinstance(kind, type) and is_dataclass(kind):
        hints = get_type_hints(kind)
        return kind(**{k: _restored(own, value[k]) for k, own in hints.items() if k in value})
    if not (inner := get_args(kind)):
        return kind(value)
    if type(None) in inner:
        return None if value is None else _restored(inner[0], value)
    return [_restored(inner[0], item) for item in value]
