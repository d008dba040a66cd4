"""Lists the jobs of the steps that will run, and packs small ones into shared tasks."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from types import SimpleNamespace
from typing import Any, Protocol

from crosspgs.graph.declaration import Size, Step, keys_of
from crosspgs.graph.declared import STEPS

Json = dict[str, Any]


@dataclass(frozen=True)
class Named:
    """Files of the user's, which the runner finds, since a task sees only what it is given."""

    kind: str
    keys: dict[str, list[int]]
    name: str  # a path or a glob
    folder: str | None = None  # that a relative name starts from


@dataclass(frozen=True)
class Plan:
    """What a step that decides on later work returns."""

    tasks: dict[str, list[Json]] = field(default_factory=dict)  # by process
    named: list[Named] = field(default_factory=list)


class Facts(Protocol):
    """What a planning step knows. The declarations of the steps that it plans use more of it."""

    @property
    def small(self) -> set[str]:
        """The groups of steps, by their word in `Step.shares`, too quick for a task each."""

    @property
    def file_groups(self) -> list[list[int]]:
        """Genotype files that are small enough to share a task."""


def plan_tasks(planner: str, settings: Mapping[str, Any], facts: Facts) -> dict[str, list[Json]]:
    """The tasks of the steps that `planner` plans, by the process that runs them.

    `settings` holds all parameters and derived values. A task is plain JSON: its `title`, its
    `size` and its `jobs`. It holds only its own steps' settings, so that -resume keeps it while the
    others change. A shared task goes to the process of its first step.
    """
    run = SimpleNamespace(**settings)
    packed: dict[str, list[tuple[Step, Json]]] = {}
    for step in STEPS.values():
        if step.workflow and step.planned_by == planner and step.runs(run):
            for number, values in enumerate(step.jobs(facts)):
                place = _shared_place(step, values, facts) if run.share_tasks else None
                packed.setdefault(place or f"{step.name} {number}", []).append((step, values))

    tasks: dict[str, list[Json]] = {}
    for members in packed.values():
        jobs = [_job(step, values, settings, facts) for step, values in members]
        sizes = [step.size(facts) for step, _ in members if step.size]
        task = {"title": _title(jobs), "size": _largest(sizes), "jobs": jobs}
        tasks.setdefault(jobs[0]["step"], []).append(task)
    return tasks


def pack_files(sizes: Sequence[float], most: float) -> list[list[int]]:
    """Groups of successive files, by number, that hold at most `most` unless one file does."""
    groups: list[list[int]] = []
    for file, size in enumerate(sizes):
        if not groups or size + sum(sizes[other] for other in groups[-1]) > most:
            groups.append([])
        groups[-1].append(file)
    return groups


def _shared_place(step: Step, values: Json, facts: Facts) -> str | None:
    """A text that the jobs of one task have in common, or None for a job that runs alone."""
    traits = values.get("traits")  # a batch fills a task's memory, so batches never share one
    if step.shares in facts.small:
        return f"{step.shares}, traits {traits}"
    if "file" in values:
        group = next(group for group in facts.file_groups if values["file"] in group)
        return f"{step.name}, traits {traits}, files {group}"
    return None


def _job(step: Step, values: Json, settings: Mapping[str, Any], facts: Facts) -> Json:
    parameters = list(settings if step.parameters is None else step.parameters)
    if step.workflow == "USE_SCORES":  # see cells.py
        parameters.append("min_cell")
    takes = {
        argument: {
            "kinds": wanted.kinds if wanted.when(SimpleNamespace(**settings)) else [],
            "only_first": wanted.only_first,
        }
        for argument, wanted in step.inputs.items()
    }
    return {
        "step": step.name,
        "values": values,
        "settings": {name: settings[name] for name in parameters},
        "keys": keys_of(values),
        "needs": step.needs(facts),
        "takes": takes,
        "code": settings["code"],  # so that -resume repeats it when the library changes
    }


def _largest(sizes: list[Size]) -> dict[str, float]:
    """Rounded, since -resume repeats a task whose size changes."""
    largest: dict[str, float] = {}
    for size in sizes:
        for name, value in asdict(size).items():
            largest[name] = max(largest.get(name, 0), round(float(value), 2))
    return largest


def _title(jobs: list[Json]) -> str:
    """How Nextflow's log shows a task, as in "fold 1-5, trait 1-3, with FIT"."""
    parts = []
    for key in jobs[0]["keys"]:
        start = 0 if key == "fold" else 1  # folds alone are already counted from 1
        numbers = [start + number for job in jobs for number in job["keys"].get(key, [])]
        first, last = min(numbers), max(numbers)
        parts.append(f"{key} {first}" if first == last else f"{key} {first}-{last}")
    others = list(dict.fromkeys(job["step"] for job in jobs))[1:]
    if others:
        parts.append("with " + ", ".join(others))
    return ", ".join(parts) or "whole run"
