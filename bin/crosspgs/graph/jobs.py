"""Runs jobs: gives each its files, calls its step, and lists what it made."""

import inspect
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from crosspgs.cells import exactly, with_min_cell
from crosspgs.errors import InputError
from crosspgs.graph.declaration import Step
from crosspgs.graph.declared import STEPS
from crosspgs.graph.plan import Json, Plan
from crosspgs.settings import FROM_PARAMETERS, typed

KEY_IN_GLOB = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class File:
    """A file or a folder that a step has made, or that the user has given."""

    kind: str
    keys: dict[str, list[int]]
    path: Path
    name: str | None = None  # of a user's file, as it was written

    def agrees_with(self, keys: Mapping[str, list[int]]) -> bool:
        """Whether it has a number in common with `keys`, for each key that both have."""
        return all(set(self.keys[key]) & set(keys[key]) for key in self.keys if key in keys)


def select(
    files: Sequence[File], keys: Mapping[str, list[int]], kinds: list[str], only_first: bool = False
) -> list[File]:
    """The files of these `kinds` for a job with these `keys`, in an order that no runner changes.

    functions/tasks.nf chooses the files to stage by the same rule.
    """
    chosen: list[File] = []
    for kind in kinds:
        of_kind = [file for file in files if file.kind == kind and file.agrees_with(keys)]
        chosen += sorted(of_kind, key=lambda file: (sorted(file.keys.items()), file.path.name))
        if chosen and only_first:
            break
    return chosen


def function_of(step: str) -> Callable[..., Plan | None]:
    """Import the function of the step with this name."""
    return resolve_name(STEPS[step].function)


@dataclass
class Workspace:
    """The files of one Nextflow task, or of a whole run in Python."""

    folder: Path  # each job writes into a folder of its own within it
    scratch: Path  # for the folders of links that `folder_of` asks for
    offered: dict[str, Any]  # arguments for any step that has them, such as `threads`
    files: list[File] = field(default_factory=list)
    jobs_done: int = 0

    def is_ready(self, job: Json) -> bool:
        """Whether there is a file of the kind that the job `needs`, if it needs one."""
        return not job["needs"] or bool(select(self.files, job["keys"], [job["needs"]]))

    def run(self, job: Json) -> Plan:
        """Run a job, add what it makes to `files`, and return whatever it plans."""
        step, function = STEPS[job["step"]], function_of(job["step"])
        self.jobs_done += 1
        out = self.folder / f"{self.jobs_done:05}.{step.name.lower()}"
        out.mkdir(parents=True)
        try:
            with with_min_cell(job.get("settings", {}).get("min_cell")):
                plan = function(**self._arguments(job, function, out))
        except InputError as error:
            error.args = (exactly(str(error)),)
            raise
        if step.publishes:
            _list_results(step, out)
        for kind, glob in step.outputs:
            for path, keys in _written(out, glob):
                self.files.append(File(kind, job["keys"] | keys, path))
        return plan or Plan()

    def _arguments(self, job: Json, function: Callable[..., Any], out: Path) -> dict[str, Any]:
        inputs = STEPS[job["step"]].inputs

        def taken(name: str, annotation: Any) -> Any:
            files = select(self.files, job["keys"], **job["takes"][name])
            if inputs[name].as_folder:
                return _linked(files, self.scratch / out.name / name)
            return _as_annotated(files, annotation, f"{name} of {job['step']}")

        values = self.offered | job["values"] | {"out": out}
        arguments = {}
        for name, argument in inspect.signature(function).parameters.items():
            annotation = argument.annotation
            if (
                name in FROM_PARAMETERS
                and isinstance(annotation, type)
                and is_dataclass(annotation)
            ):
                file_fields = [entry for entry in fields(annotation) if entry.name in inputs]
                files = {entry.name: taken(entry.name, entry.type) for entry in file_fields}
                arguments[name] = typed(annotation, job["settings"] | files)
            elif name in FROM_PARAMETERS:
                arguments[name] = job["settings"]
            elif name in inputs:
                arguments[name] = taken(name, annotation)
            elif name in values:
                arguments[name] = values[name]
        return arguments


def _as_annotated(files: list[File], annotation: Any, place: str) -> Any:
    paths = [file.path for file in files]
    if annotation is bool:
        return bool(files)
    if annotation == list[str]:
        return [file.name for file in files]
    if annotation == list[Path]:
        return paths
    if len(paths) > 1 or (annotation is Path and not paths):
        raise ValueError(f"{place} takes one file, and the graph gives it {len(paths)}")
    return paths[0] if paths else None


def _linked(files: list[File], folder: Path) -> Path:
    folder.mkdir(parents=True)
    for file in files:
        (folder / file.path.name).symlink_to(file.path.absolute())
    return folder


def _list_results(step: Step, out: Path) -> None:
    """Write the name of each file that a job publishes, and whether it holds individuals' data."""
    results = [result for glob in step.publishes for result in out.glob(glob)]
    is_personal = {}
    for result in results:
        for path in filter(Path.is_file, [result, *result.rglob("*")]):
            name = path.relative_to(result.parent).as_posix()
            is_personal[name] = any(fnmatchcase(name, glob) for glob in step.personal)
    (out / f"{out.name}.results.json").write_text(json.dumps(is_personal, sort_keys=True))


def _written(out: Path, glob: str) -> Iterator[tuple[Path, dict[str, list[int]]]]:
    """The paths that match a glob of `Step.makes`, each with the keys that its name holds."""
    pattern = KEY_IN_GLOB.sub(r"(?P<\1>[0-9]+)", glob.replace(".", r"\.").replace("*", ".*"))
    for path in sorted(out.glob(KEY_IN_GLOB.sub("[0-9]*", glob))):
        match = re.fullmatch(pattern, path.relative_to(out).as_posix())
        assert match, f"{path.name} has no number where {glob} has a key"
        yield path, {key: [int(number)] for key, number in match.groupdict().items()}
