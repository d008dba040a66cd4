"""Runs the steps in one process, as main.nf and workflows/ run them as tasks."""

import json
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from threadpoolctl import threadpool_limits

from crosspgs.api.inputs import find_files, sidecars
from crosspgs.api.parameters import names_files, rules, trains_onset
from crosspgs.errors import InputError
from crosspgs.genotypes.formats import DECODED
from crosspgs.model.saved import Model
from crosspgs.progress import log
from crosspgs.settings import call_step, split_list
from crosspgs.steps import find_step
from crosspgs.tables.names import score_name


class Run:
    """`parameters` are all of them, checked. `folder` gets both results and work files."""

    def __init__(self, parameters: Mapping[str, Any], folder: Path, threads: int = 1) -> None:
        values, self.folder, self.threads = dict(parameters), folder, threads
        self.loaded = values["model"] if isinstance(values["model"], Model) else None
        self.files: dict[str, list[Path]] = {}
        for name in filter(names_files, values):
            is_word = isinstance(values[name], str) and values[name] in rules()[name].get(
                "words", []
            )
            if values[name] is None or is_word:
                self.files[name] = []
            else:
                self.files[name] = find_files(name, values[name], self.within("inputs"))
                values[name] = ", ".join(path.name for path in self.files[name])
                if len(self.files[name]) > 1 and rules()[name]["format"] == "file-path":
                    raise InputError(f"{name} takes one table, but was given {values[name]}.")
        self.genotypes = list(self.files["genotypes"])  # each VCF gives way to its .pgen
        onset = trains_onset(values)
        self.traits_step = "prepare_onset" if onset else "prepare_traits"
        self.borrows = split_list(values["borrow"])
        self.values = values | {
            "trains": onset or bool(self.files["pheno"]),
            "risk_score": values["risk_score"] or ("onset" if onset else None),
            "has_followup": bool(self.files["followup"]),
            "kinship": "table" if self.files["relatives"] else values["relatives"],
            "weights_names": list(map(score_name, self.files["weights"])),
            "versions": {"crosspgs": version("crosspgs")},
        }

    def everything(self) -> None:
        with threadpool_limits(1):  # a threaded BLAS rounds otherwise
            if self.genotypes:
                self.prepare()
            if self.files["weights"]:
                self.apply_weights()
            if self.values["trains"]:
                if self.values["risk_score"]:
                    self.call_risk("check_risk", cohort=self.folder / "cohort")
                self.survey()
                self.cross_predict()
            if self.files["model"]:
                self.apply_model()
            wanted = self.values["save_model"]
            if (self.values["trains"] if wanted is None else wanted) and self.values[
                "validation"
            ] != "stack":
                self.save_model()
            if self.files["followup"] or self.files["people"]:
                self.call_risk("validate_risk", out=self.folder)

    def call_risk(self, name: str, **arguments: Any) -> None:
        from crosspgs.api.risk import find_saved  # like any step, only when it runs

        saved = find_saved(self.files["risk_models"])
        made = {"scores": "scores.tsv", "summary": "sums.json", "trained": "final_cohort"}
        made["roster"] = "roster"
        files = self.files | {role: self.found(own) for role, own in made.items()}
        named = {"saved": list(saved.values()), "saved_models": list(saved)}
        log.info(name.replace("_", " ").capitalize())
        call_step(find_step(name), self.values | files | named, **arguments)

    def call(self, name: str, into: str = "", /, **arguments: Any) -> None:
        step = find_step(name)
        log.info(name.replace("_", " ").capitalize())
        if "threads" in step.__annotations__:
            arguments["threads"] = self.threads
        call_step(step, self.values | self.files, out=self.within(into), **arguments)

    def within(self, name: str) -> Path:
        (self.folder / name).mkdir(exist_ok=True)
        return self.folder / name

    def found(self, pattern: str) -> list[Path]:
        return sorted(self.folder.glob(pattern))

    def plan(self, folder: str) -> dict[str, Any]:
        return json.loads((self.folder / folder / "plan.json").read_text())

    def prepare(self) -> None:
        lists = [self._lists(number, path) for number, path in enumerate(self.genotypes)]
        self.files["variant_lists"], self.files["people_lists"] = map(
            list, zip(*lists, strict=True)
        )
        self.values["genotype_files"] = [
            {"name": own.name, "bytes": own.stat().st_size} for own in self.files["genotypes"]
        ]
        files = self.files
        if files["model"]:  # new people's covariates are judged by the model, not by each other's
            self.files = files | {"covar": []}
        self.call("prepare")
        self.files = files
        del self.values["genotype_files"]
        if self.values["trains"]:
            self.roster, self.survey_plan = self.folder / "roster", self.plan("")
            if self.survey_plan["thin"]:
                self._thin()
            self.call(self.traits_step, roster=self.roster)

    def _thin(self) -> None:
        with TemporaryDirectory() as scratch:  # a faulty table should not wait for the pass
            call_step(
                find_step(self.traits_step),
                self.values | self.files,
                roster=self.roster,
                out=Path(scratch),
            )
        for file in self.survey_plan["files"]:
            self.call(
                "rate_variants",
                "rated",
                roster=self.roster,
                genotypes=self.genotypes[file],
                file=file,
            )
        if self.files["weights"]:
            self.call("match_weights", roster=self.roster)
        given = {"plan": self.folder / "plan.json", "rated": self.found("rated/*")}
        terms = self.found("terms/*") if "weights" in self.borrows else []
        self.call("thin", roster=self.roster, terms=terms, **given)
        self.roster = self.folder / "thinned"
        self.survey_plan = json.loads((self.folder / "thinned.json").read_text())

    def _lists(self, number: int, path: Path) -> list[Path]:
        if path.name.endswith(DECODED):
            self.call("decode_vcf", f"lists{number}", vcf=path)
            (self.genotypes[number],) = self.found(f"lists{number}/*.pgen")
        elif path.suffix == ".bgen":
            own = path.with_suffix(".sample")
            sample = [own] if own.exists() else self.files["sample"]
            self.call("index_bgen", f"lists{number}", bgen=path, sample=sample)
        else:
            return sidecars(path)
        return self.found(f"lists{number}/*.variants.parquet") + self.found(
            f"lists{number}/*.people.parquet"
        )

    def apply_weights(self) -> None:
        roster = self.folder / "roster"
        if not self.found("summary.json"):  # thinning needs it earlier
            self.call("match_weights", roster=roster)
        for terms in self.found("terms/*"):
            file = int(terms.name)
            self.call(
                "score_weights",
                "sums",
                roster=roster,
                genotypes=self.genotypes[file],
                file=file,
                terms=terms,
            )
        self.call(
            "sum_weights",
            roster=roster,
            summary=self.folder / "summary.json",
            parts=self.within("sums"),
        )

    def apply_model(self) -> None:
        from crosspgs.model.steps.apply import apply_loaded  # like any step, only when it runs

        model = self.loaded or Model.load(self.files["model"][0])
        given = {"roster": self.folder / "roster", "genotypes": self.genotypes, "out": self.folder}
        call_step(
            apply_loaded, self.values | self.files, model=model, threads=self.threads, **given
        )

    def save_model(self) -> None:
        trains, trained = self.values["trains"], ("cohort", "averaged")
        self.call(
            "save_model",
            cohort=self.folder / ("final_cohort" if trains else "roster"),
            trained=[self.folder / name for name in trained if trains],
            samples=self.found("survey/*.sample"),
            published=self.found("weights_scores.parquet"),
            terms=self.found("terms/*"),
            genotypes=[] if trains else self.genotypes,
        )

    def survey(self) -> None:
        """As far as the folds, after all that the input files alone can show."""
        roster, cohort, plan = self.roster, self.folder / "cohort", self.survey_plan
        self.call("plan_run", "planned", cohort=cohort)
        if self.files["annotations"]:
            self.call("annotate", roster=roster)
        for study in self.plan("planned")["studies"]:
            parts = find_files("sumstats", self._beside_sheet(study["file"]), self.folder)
            self.call("match_sumstats", "external", study=study, cohort=cohort, files=parts)

        for file in plan["files"]:
            self.call("survey", "survey", roster=roster, genotypes=self.genotypes[file], file=file)
        self.call("quality_control", parts=self.within("survey"))
        counted = {name: self.folder / f"{name}.parquet" for name in ("statistics", "call_rates")}
        panel = {"panel": self.within("survey"), "roster": roster, **counted}
        for blocks in plan["searches"]:
            self.call("find_relatives", "found", blocks=blocks, **panel)
        if plan["compute_pcs"]:
            self.call("compute_pcs", "found", **panel)
        self.call("split", cohort=cohort, found=self.within("found"), **counted)

    def _beside_sheet(self, name: str) -> Path:
        """A sheet that was a DataFrame names its files from the working folder."""
        sheet = self.files["sumstats"][0]
        return (Path() if sheet.is_relative_to(self.folder) else sheet.parent) / Path(
            name
        ).expanduser()

    def cross_predict(self) -> None:
        cohort, plan = self.folder / "final_cohort", self.plan("planned")
        gwas, external = self.within("training"), self.within("external")
        self.call(
            "ld",
            wanted=plan["ld"],
            roster=self.roster,
            statistics=self.folder / "statistics.parquet",
            pcs=self.found("found/pcs.parquet"),
            samples=self.found("survey/*.sample"),
        )
        if (mixed := bool(self.found("mixed"))) or plan["labelled"]:
            self.call(
                "ancestries",
                wanted=plan["ancestry_ld"],
                mixed=mixed,
                cohort=cohort,
                samples=self.found("survey/*.sample"),
                genotypes=self.genotypes,
            )
        ancestries = self.found("*.ancestry")
        for batch in plan["batches"]:
            self._gwas("training", batch, by_half=False)
            self.call("describe_gwas", cohort=cohort, gwas=gwas, traits=batch)
        if plan["studies"]:
            given: dict[str, Any] = {
                "cohort": cohort,
                "ancestries": ancestries,
                "genotypes": self.genotypes,
            }
            matched = self.found("external/matched_*")
            self.call("align_sumstats", "external", matched=matched, **given)
            given |= {"external": external, "gwas": gwas}
            self.call("check_sumstats", no_overlap=plan["no_overlap"], **given)

        for batch in plan["batches"]:
            fitted, scored = f"fitted{batch[0]}", f"scored{batch[0]}"
            for needs in ("graph", "band", "genotypes"):
                for folds in plan["folds"][needs]:
                    self._fit(needs, fitted, batch, folds, gwas=gwas, external=external)
            for group in plan["groups"]:
                own = [self.genotypes[file] for file in group]
                self.call(
                    "score",
                    scored,
                    cohort=cohort,
                    fitted=self.within(fitted),
                    genotypes=own,
                    files=group,
                )
            for folds in plan["folds"]["validation"]:
                given = {"fitted": self.within(fitted), "scored": self.within(scored)}
                given["ancestries"] = ancestries
                self.call(
                    "validate", "validated", cohort=cohort, folds=folds, batch=batch[0], **given
                )
        validated = self._borrow() if self.borrows else self.within("validated")
        for batch in plan["batches"] if self.values["loco"] else []:
            given = {"validated": validated, "genotypes": self.genotypes}
            self.call("loco", cohort=cohort, batch=batch[0], **given)
        self.call(
            "stack",
            cohort=cohort,
            few_calls=self.folder / "few_calls.npy",
            samples=self.found("survey/*.sample"),
            validated=validated,
        )
        self.call(
            "evaluate",
            cohort=cohort,
            untransformed=self.folder / "cohort",
            scores=self.folder / "cross_predicted.parquet",
            candidates=self.folder / "candidates.parquet",
            published=self.found("weights_scores.parquet"),
            gwas=self.found("*.summary"),
        )
        if self.values["correlate"]:
            for batch in plan["batches"]:
                self._gwas("halves", batch, by_half=True)
                given = {"gwas": self.within("halves"), "external": self.within("halves")}
                self._fit("correlate", "fitted_halves", batch, [1, 2], by_half=True, **given)
            self.call(
                "correlate",
                cohort=cohort,
                ld=self.folder / "band.ld",
                fitted=self.within("fitted_halves"),
            )

    def _borrow(self) -> Path:
        cohort = self.folder / "final_cohort"
        if "weights" in self.borrows:
            files = {"terms": self.found("terms/*"), "genotypes": self.genotypes}
            sums = self.folder / "weights_scores.parquet"
            self.call("offer_weights", cohort=cohort, published=sums, **files)
        given = {"validated": self.within("validated"), "supplied": self.found("*.supplied")}
        for folds in self.plan("planned")["folds"]["validation"]:
            self.call("borrow", "borrowed", cohort=cohort, folds=folds, **given)
        return self.within("borrowed")

    def _gwas(self, into: str, batch: list[int], by_half: bool) -> None:
        for file in self.survey_plan["files"]:
            given = {"genotypes": self.genotypes[file], "file": file, "traits": batch}
            self.call("gwas", into, cohort=self.folder / "final_cohort", by_half=by_half, **given)

    def _fit(self, needs: str, into: str, batch: list[int], folds: list[int], **given: Any) -> None:
        methods = ",".join(self.plan("planned")["methods"][needs])
        given |= {
            "methods": methods,
            "ancestries": [] if needs == "correlate" else self.found("*.ancestry"),
            "traits": batch,
            "folds": folds,
            "cohort": self.folder / "final_cohort",
        }
        if needs == "graph":
            self.call("clump", into, ld=self.folder / "graph.ld", **given)
        else:
            given["genotypes"] = self.genotypes if needs == "genotypes" else []
            given["annotations"] = self.found("variants.annotations")
            self.call("fit", into, ld=self.folder / "band.ld", **given)
