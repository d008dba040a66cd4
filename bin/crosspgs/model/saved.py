"""The folder model/: JSON and Parquet, with nothing about any one person.

docs/reference/outputs.md describes the format. Every later release must read every earlier one.
"""

import json
import os
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Self

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa

from crosspgs.errors import InputError
from crosspgs.model.ancestry import ReferenceAncestry, pc_columns
from crosspgs.model.covariates import PLINK_SEXES, Covariate
from crosspgs.model.mixture import Mixture
from crosspgs.model.percentiles import Percentiles
from crosspgs.model.prediction import Prediction
from crosspgs.model.spread import Spread
from crosspgs.tables.header import column_key

MODEL_VERSION = 2
MODEL_VERSION_KEY = "crosspgs_model_version"
VERSION_1_REACH = 8  # SDs from a covariate's mean, within which version 1 took its values
DESCRIPTION = "model.json"


@dataclass(frozen=True)
class Norms:
    """How one score is distributed in new people."""

    name: str
    trained: bool  # in the model's cohort, whose own people it overfits
    call_rate: float  # in the reference, weighted by the terms' variances
    slopes: np.ndarray  # of its mean on the PCs
    spread: Spread  # its variance, given the PCs
    percentiles: Percentiles
    prediction: Prediction | None
    mixture: Mixture | None = None  # if it has one, its terms are only those of its first part


@dataclass(frozen=True)
class Description:
    """What model.json holds."""

    people: int  # in the cohort, whose means the variants have
    reference: int  # the sample of them that all else comes from
    ancestry: ReferenceAncestry | None  # None if there were too few variants for PCs
    scores: list[Norms]
    covariates: list[Covariate] = field(default_factory=list)  # of the predictions, in their order

    @property
    def whole_scores(self) -> list[Norms]:
        """The scores that people get, without those that are only a part of another."""
        mixtures = [norms.mixture for norms in self.scores if norms.mixture]
        parts = {name for mixture in mixtures for name in mixture.parts[1:]}
        return [norms for norms in self.scores if norms.name not in parts]


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """A model/ folder in memory. It can stand wherever the folder's path can."""

    folder: Path
    description: Description
    variants: pd.DataFrame  # chrom pos id a1 a2 mean heterozygosity, and a slope on each PC
    panel: pd.DataFrame  # `variant` (a row of `variants`), `sd`, and a loading on each PC
    terms: list[pd.DataFrame]  # of each score: variant weight dominance variance covariance

    def term_slopes(self, terms: pd.DataFrame) -> np.ndarray:
        """Return terms x PCs: how what each term adds on average changes with each PC."""
        variants = self.variants.iloc[terms["variant"]]
        additive = terms["weight"] + terms["dominance"] * (1 - variants["mean"].to_numpy())
        return additive.to_numpy()[:, None] * pc_columns(variants)

    def __fspath__(self) -> str:
        return os.fspath(self.folder)

    def __repr__(self) -> str:
        return f"Model({', '.join(norms.name for norms in self.description.whole_scores)})"

    @property
    def adjusting(self) -> int:
        """How many PCs the scores are adjusted for."""
        return self.description.ancestry.adjusting if self.description.ancestry else 0

    def save(self) -> None:
        """Write the model to its `folder`, which must not exist yet."""
        self.folder.mkdir()
        tables = [self.variants, self.panel, *self.terms]
        for name, table in zip(_table_names(len(self.terms)), tables, strict=True):
            table.to_parquet(self.folder / name, index=False, write_page_checksum=True)
        saved = {MODEL_VERSION_KEY: MODEL_VERSION, "rows": list(map(len, tables))}
        saved |= asdict(self.description)
        text = json.dumps(saved, default=lambda value: value.tolist(), allow_nan=False)
        (self.folder / DESCRIPTION).write_text(text + "\n")

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read a model of any version so far, or say which file is damaged."""
        if not (folder / DESCRIPTION).is_file():
            raise InputError(
                f"--model: {folder.name} holds no {DESCRIPTION}. Name the folder model/ among the "
                "results of a run with --pheno, or with --weights and --save_model."
            )
        name = DESCRIPTION  # the file that is being read, for the message
        try:
            saved = json.loads((folder / name).read_bytes())
            version = saved[MODEL_VERSION_KEY]
            if version > MODEL_VERSION:
                raise InputError(
                    f"--model: its format is version {version}, and this release reads "
                    f"up to {MODEL_VERSION}. Update crosspgs."
                )
            description = msgspec.convert(saved, Description, dec_hook=_as_array)
            if version == 1:
                description = replace(description, covariates=_version_1_covariates(description))
            tables = []
            names = _table_names(len(description.scores))
            for name, rows in zip(names, saved["rows"], strict=True):
                tables.append(pd.read_parquet(folder / name, page_checksum_verification=True))
                if len(tables[-1]) != rows:
                    raise ValueError(name)
        except InputError:
            raise
        except (OSError, KeyError, TypeError, ValueError, msgspec.MsgspecError, pa.ArrowException):
            raise InputError(
                f"--model: {name} is missing, damaged or from another model. Copy the whole "
                "folder again."
            ) from None
        variants, panel, *terms = tables
        return cls(folder, description, variants, panel, terms)


def load_model(folder: str | os.PathLike[str]) -> Model:
    """Read the model/ of an earlier run once, to give it to `score` many times."""
    return Model.load(Path(folder).expanduser().absolute())


def _table_names(scores: int) -> list[str]:
    return ["variants.parquet", "pcs.parquet", *(f"score{k + 1}.parquet" for k in range(scores))]


def _as_array(kind: type, value: object) -> np.ndarray:
    """Arrays are the only type here that msgspec does not know."""
    return np.array(value, float)


def _version_1_covariates(description: Description) -> list[Covariate]:
    """Version 1 has no ranges, so they follow from the means and SDs of its predictions."""
    prediction = next((norms.prediction for norms in description.scores if norms.prediction), None)
    if prediction is None:
        return []
    covariates = []
    first = len(prediction.mean) - 1 - len(prediction.covariates)  # only the trait follows them
    for place, name in enumerate(prediction.covariates, first):
        mean = prediction.mean[place]
        # A covariate's limits are three times as far apart as the ends of its range.
        reach = VERSION_1_REACH / 3 * np.sqrt(prediction.covariance[place, place])
        lowest = mean - reach
        highest = mean + reach
        if 0 < mean < 1:  # it may be 0 or 1, of which a rare one lies many SDs out
            lowest = min(lowest, 0)
            highest = max(highest, 1)
        codes = PLINK_SEXES if column_key(name) == "sex" else {}
        covariates.append(Covariate(name, lowest, highest, codes))
    return covariates
