"""Turns what the user typed into the run's settings, its input files and its first tasks."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from crosspgs.configuration.inputs import Fileset, Search, Seen, files_of, filesets_of, indexes_of
from crosspgs.configuration.parameters import derive, names_files, read_parameters, read_rules
from crosspgs.graph import Step
from crosspgs.graph.plan import Named, Plan, pack_files, plan_tasks
from crosspgs.tables.names import short_score_name

BYTES_A_TASK = 20e6  # of input files; even as a compressed VCF, they take seconds to read

# The kinds under which each format's files reach the steps. A VCF first becomes a .pgen.
FILESET_KINDS = {
    ".bed": {"genotypes": ["genotypes"], "variants": ["variant_lists"], "people": ["people_lists"]},
    ".bgen": {"genotypes": ["genotypes", "bgen"], "people": ["bgen_sample"]},
    ".vcf": {"genotypes": ["vcf"], "index": ["vcf_index"]},
}
FILESET_KINDS[".pgen"] = FILESET_KINDS[".bed"]
# A parameter's files are the kind of its name, unless a step makes a kind of that name.
OTHER_KINDS = {"scores": "given_scores"}


@dataclass(frozen=True)
class Inputs:
    """All that is known before any file is read: the `plan` of the steps that CONFIGURE plans."""

    filesets: list[Fileset]
    tables: dict[str, list[Seen]]  # the files of the other parameters
    test_filesets: list[Fileset] = field(default_factory=list)  # those of --test_genotypes

    @property
    def tested(self) -> "Inputs":
        """The files of --test_genotypes, as if they were those of --genotypes."""
        return Inputs(self.test_filesets, {"sample": self.tables.get("sample", [])})

    @property
    def files(self) -> list[int]:
        """The numbers of the genotype files."""
        return list(range(len(self.filesets)))

    def files_of_kind(self, kind: str) -> list[int]:
        """The numbers of the genotype files that are of the kind `bgen` or `vcf`."""
        return [file for file in self.files if kind in _kinds(self.filesets[file])["genotypes"]]

    def folder_of(self, parameter: str) -> str | None:
        """The folder from which the names within this parameter's file start."""
        return next((file.parent for file in self.tables[parameter]), None)

    @property
    def file_groups(self) -> list[list[int]]:
        return pack_files([fileset.genotypes.bytes for fileset in self.filesets], BYTES_A_TASK)

    @property
    def small(self) -> set[str]:
        files = [fileset.genotypes for fileset in self.filesets]
        files += [file for tables in self.tables.values() for file in tables]
        is_small = sum(file.bytes for file in files) <= BYTES_A_TASK
        return {"weights", "ending"} if is_small else set()


@Step(
    "CONFIGURE",
    "Checks the parameters, chooses the input files, and decides which steps will run.",
    workflow=None,
    makes={"configuration": "configuration.json"},
    names=[
        *("variant_lists", "people_lists", "bgen", "bgen_sample", "vcf", "vcf_index", "fai"),
        *("test_variant_lists", "test_people_lists", "test_bgen", "test_bgen_sample", "test_vcf"),
        *("given_scores", "earlier_pcs", "earlier_cohort_pcs", "earlier_relatives"),
        "earlier_sex_check",
    ],
)
def configure(
    schema: Path,
    typed: dict[str, str],
    searches: dict[str, list[dict[str, Any]]],
    versions: dict[str, str],
    code: str,
    out: Path,
) -> Plan:
    """Write configuration.json, with the checked `parameters` and all `settings`.

    `typed` has the text of each parameter that was given, and `searches` a `Search` for each name
    of a file among them. `code` is a digest of the library.
    """
    rules = read_rules(schema)
    parameters = read_parameters(typed, rules)

    def searches_of(name: str) -> list[Search]:
        is_word = parameters[name] in rules[name].get("words", [])
        return [] if is_word or not parameters[name] else list(map(Search.of, searches[name]))

    filesets = filesets_of(rules["genotypes"], searches_of("genotypes"))
    tables = {
        name: files_of(name, rule, searches_of(name))
        for name, rule in rules.items()
        if names_files(rule) and name not in ("genotypes", "test_genotypes")
    }
    tables["fai"] = indexes_of(searches_of("reference"))
    tested = filesets_of(rules["test_genotypes"], searches_of("test_genotypes"), "test_genotypes")
    inputs = Inputs(filesets, tables, tested)
    settings = all_settings(parameters, inputs) | {"versions": versions, "code": code}
    configuration = {"parameters": parameters, "settings": settings}
    (out / "configuration.json").write_text(json.dumps(configuration))
    return Plan(plan_tasks("CONFIGURE", settings, inputs), _named(inputs) + _named_tested(inputs))


def read_settings(configuration: Path) -> dict[str, Any]:
    """All parameters and derived values, for a later step that plans."""
    return json.loads(configuration.read_text())["settings"]


def all_settings(parameters: dict[str, Any], inputs: Inputs) -> dict[str, Any]:
    """All that a step's settings may name: the parameters, and what is derived from them."""
    genotypes = [fileset.genotypes for fileset in inputs.filesets]
    weights = inputs.tables.get("weights", [])
    about_files = {
        "genotype_files": [
            {"name": Path(file.path).name, "bytes": file.bytes} for file in genotypes
        ],
        "test_files": [
            {"name": Path(fileset.genotypes.path).name, "bytes": fileset.genotypes.bytes}
            for fileset in inputs.test_filesets
        ],
        # Only a run that knows its variants beforehand can read people's own files.
        "reads_genomes": inputs.files_of_kind("vcf") == inputs.files
        and bool(parameters["model"] or parameters["weights"])
        and not derive(parameters)["surveys"],
        "weights_names": [short_score_name(Path(file.name)) for file in weights],
    }
    return parameters | derive(parameters) | about_files | {"parameters": list(parameters)}


def _kinds(fileset: Fileset) -> Mapping[str, list[str]]:
    return FILESET_KINDS.get(fileset.suffix, FILESET_KINDS[".vcf"])


def _named(inputs: Inputs) -> list[Named]:
    named = [
        Named(OTHER_KINDS.get(name, name), {"place": [place]}, file.path)
        for name, files in inputs.tables.items()
        for place, file in enumerate(files)
    ]
    for scores in inputs.tables.get("scores", []):
        if scores.name == "scores.tsv":  # an earlier run's, so its survey may stand beside it
            for table in ("pcs", "cohort_pcs", "relatives", "sex_check"):
                named.append(Named(f"earlier_{table}", {}, f"{table}.tsv", scores.parent))
    for number, fileset in enumerate(inputs.filesets):
        files = {"genotypes": fileset.genotypes} | fileset.lists
        if fileset.suffix == ".bgen" and inputs.tables["sample"]:
            files.setdefault("people", inputs.tables["sample"][0])
        for content, file in files.items():
            named += [
                Named(kind, {"file": [number]}, file.path) for kind in _kinds(fileset)[content]
            ]
    return named


def _named_tested(inputs: Inputs) -> list[Named]:
    """The files of --test_genotypes have the same kinds and key as the others, after `test_`."""
    return [
        replace(file, kind=f"test_{file.kind}", keys={"test_file": file.keys["file"]})
        for file in _named(inputs.tested)
        if "file" in file.keys
    ]
