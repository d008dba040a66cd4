"""Runs steps outside Nextflow, through the checks that users meet, and writes inputs for them."""

import os
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.api.run import Run
from crosspgs.cells import exactly
from crosspgs.cohort.cohort import Cohort
from crosspgs.graph.declared import STEPS
from crosspgs.notes import Notes
from packing import MAGIC, pack

FOR_THE_USER = ("result", "notes", "sections")


def steps_until(last):
    return list(STEPS)[: list(STEPS).index(last) + 1]


class OpenRun(Run):
    """The API's run, with all that its steps have made in one `folder` to look at.

    A file that has keys, such as a fold's, is in a folder named after its kind.
    """

    def __init__(self, keywords, parent, threads):
        self.folder = Path(tempfile.mkdtemp(dir=parent))
        super().__init__(keywords, Path(tempfile.mkdtemp(dir=parent)), threads=threads)

    @property
    def genotypes(self):
        """As steps read them: a VCF has become a .pgen."""
        return self.paths("genotypes")

    def only(self, *steps):
        before = len(self.workspace.files)
        self.proceed(without=set(STEPS) - set(steps))
        for file in self.workspace.files[before:]:
            if file.name is None:  # else it is one of the user's
                self._show(file)
        return self

    def prepare(self):
        """As far as the cohort with its phenotypes, or the roster of a run that has none."""
        lists = steps_until("PREPARE")
        thinning = ["CHECK_TRAITS", "CHECK_ONSET", "PLAN_THINNING", "RATE_VARIANTS", "THIN"]
        return self.only(*lists, *thinning, "PREPARE_TRAITS", "PREPARE_ONSET")

    def survey(self):
        """As far as the folds."""
        return self.only(*steps_until("SPLIT_FOLDS"))

    def everything(self, without=()):
        """All but the report. Without `evaluate`, no step tests the scores."""
        left_out = {"REPORT", *(step.upper() for step in without)}
        if "EVALUATE" in left_out:
            left_out |= {"GATHER_SCORES", *(name for name in STEPS if _takes_tested(name))}
        return self.only(*set(STEPS) - left_out)

    def again(self, earlier, *steps):
        """Run only these steps, on what an `earlier` run has made with the others."""
        remade = {kind for step in ("CONFIGURE", *steps) for kind in STEPS[step].makes}
        self.workspace.files += [
            file
            for file in earlier.workspace.files
            if file.name is None and file.kind not in {*remade, *FOR_THE_USER, "schema"}
        ]
        return self.only(*steps)

    def _show(self, file):
        by_kind = file.keys and file.kind not in FOR_THE_USER
        target = self.folder / (file.kind if by_kind else "") / file.path.name
        target.parent.mkdir(exist_ok=True)
        if file.path.is_dir():
            shutil.copytree(file.path, target, copy_function=_link, dirs_exist_ok=True)
        else:
            _link(file.path, target)


def _takes_tested(step):
    return any("tested" in taken.kinds for taken in STEPS[step].inputs.values())


def _link(source, target):
    Path(target).unlink(missing_ok=True)
    os.link(source, target)


def new_run(parent, beds, threads=1, **options):
    """`options` are the pipeline's, files and settings alike. They are only checked."""
    if not any(options.get(name) is not None for name in ("pheno", "weights", "model", "followup")):
        options["weights"] = pd.DataFrame({"rsID": []})  # for a test that stops at the roster
    return OpenRun({"save_gwas": False, "genotypes": list(beds)} | options, parent, threads)


def notes_of(run):
    notes = Notes.load(run.paths("notes"))
    return replace(
        notes, warnings=list(map(exactly, notes.warnings)), first=list(map(exactly, notes.first))
    )


def run_prepare(parent, beds, **options):
    """Return the cohort and its notes."""
    run = new_run(parent, beds, **options).prepare()
    return Cohort(run.folder / ("cohort" if options.get("pheno") else "roster")), notes_of(run)


def counts(notes, scope="cohort", unit=None):
    return {c.what: c.count for c in notes.counts if c.scope == scope and unit in (None, c.unit)}


def write_genotypes(bed, people, variants=("1 rs1 100 A G",), dosages=None):
    """Write a set from "FID IID [sex]" and "chrom id pos a1 a2"; `dosages` is variants x people."""
    fam = [(*person.split(), "0")[:3] for person in people]
    bed.with_suffix(".fam").write_text("".join(f"{f} {i} 0 0 {sex} -9\n" for f, i, sex in fam))
    bim = ["{}\t{}\t0\t{}\t{}\t{}\n".format(*variant.split()) for variant in variants]
    bed.with_suffix(".bim").write_text("".join(bim))
    if dosages is None:
        dosages = np.zeros((len(variants), len(people)))
    bed.write_bytes(MAGIC + pack(np.asarray(dosages, np.int8)).tobytes())
    return bed


def write_table(path, **columns):
    pd.DataFrame(columns).to_csv(path, sep="\t", index=False, na_rep="NA")
    return path
