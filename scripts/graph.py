"""Writes all that follows from the steps' declarations. With --check, it lists what is outdated.

That is bin/crosspgs/graph/declared.py, modules/, workflows/ and the flow in docs/architecture.md.
"""

import ast
import inspect
import re
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, fields, is_dataclass, replace
from importlib import import_module
from pathlib import Path

ROOT = Path(__file__).parents[1]
LIBRARY = ROOT / "bin/crosspgs"
sys.path.insert(0, str(LIBRARY.parent))  # this checkout's, whichever one is installed

from crosspgs.configuration.parameters import names_files, read_rules  # noqa: E402
from crosspgs.configuration.steps import Inputs, all_settings  # noqa: E402
from crosspgs.graph.declaration import WORKFLOWS, Step  # noqa: E402
from crosspgs.settings import FROM_PARAMETERS  # noqa: E402

FILE_TYPES = (Path, Path | None, list[Path])
WIDTH = 120  # of a line of Nextflow
NOTICE = "Made by `make graph` from the @Step declarations in bin/crosspgs. Do not edit."
UNITS = {
    "file": "genotype file",
    "files": "group of genotype files",
    "folds": "fold",
    "traits": "batch of traits",
    "blocks": "pair of blocks of people",
}


@dataclass(frozen=True)
class Declared:
    """A step, with what its function's signature adds."""

    step: Step
    path: Path
    source: str  # of the call `Step(...)`
    named_after_kind: list[str]  # the arguments that `takes` need not list

    @property
    def takes(self) -> list[str]:
        """The kinds of file that it takes."""
        listed = [kind for wanted in self.step.inputs.values() for kind in wanted.kinds]
        return list(dict.fromkeys([*self.named_after_kind, *listed]))

    @property
    def needs(self) -> list[str]:
        """The kinds that its `needs` may name."""
        constants = [node.value for node in self.nodes("needs") if isinstance(node, ast.Constant)]
        return [value for value in constants if isinstance(value, str)]

    @property
    def units(self) -> list[str]:
        """What it has a job for each of, in words."""
        names = [node.arg for node in self.nodes("jobs") if isinstance(node, ast.keyword)]
        return [UNITS[name] for name in names if name in UNITS]

    def nodes(self, keyword: str) -> list[ast.AST]:
        """The syntax of one of the declaration's lambdas, which cannot be called without a plan."""
        keywords = ast.parse(self.source, mode="eval").body.keywords
        return [node for word in keywords if word.arg == keyword for node in ast.walk(word.value)]

    @property
    def makes(self) -> list[str]:
        return [*(kind for kind, _ in self.step.outputs), *self.step.names]


def find_steps() -> Iterator[Declared]:
    for path in sorted(LIBRARY.rglob("*.py")):
        text = path.read_text(encoding="utf-8")
        if "\n@Step(" not in text:
            continue
        name = ".".join(path.relative_to(LIBRARY.parent).with_suffix("").parts)
        if "steps" not in name.split("."):
            sys.exit(f"{path} declares a step. Move that to its package's steps.py or steps/.")
        module = import_module(name)
        for node in ast.parse(text).body:
            for decorator in getattr(node, "decorator_list", []):
                source = ast.get_source_segment(text, decorator) or ""
                if source.startswith("Step("):
                    step = replace(eval(source, vars(module)), function=f"{name}:{node.name}")
                    yield with_signature(step, getattr(module, node.name), path, source)


def with_signature(step: Step, function: object, path: Path, source: str) -> Declared:
    files, parameters, takes_all = [], [], False
    for name, argument in inspect.signature(function).parameters.items():
        if name in FROM_PARAMETERS and is_dataclass(argument.annotation):
            for entry in fields(argument.annotation):
                is_file = entry.type in FILE_TYPES or entry.name in step.takes
                (files if is_file else parameters).append(entry.name)
        elif name in FROM_PARAMETERS:
            takes_all = True
        elif name in step.takes or (argument.annotation in FILE_TYPES and name != "out"):
            files.append(name)
    if unknown := set(step.takes) - set(files):
        sys.exit(f"{step.name}: `takes` has {min(unknown)}, which its function does not take.")
    step = replace(step, parameters=None if takes_all else parameters)
    return Declared(step, path, source, [name for name in files if name not in step.takes])


class Graph:
    """The steps by name, each after all that it waits for."""

    def __init__(self, declared: list[Declared]) -> None:
        self.steps = {entry.step.name: entry for entry in declared}
        if len(self.steps) < len(declared):
            sys.exit("Two steps have the same name.")
        self._check()

        # The method's numbered steps come first, with whatever they wait for before them.
        self.order: list[str] = []
        for name in sorted(self.steps, key=lambda name: (self.stage(name), self.number(name))):
            self._place(name, [])
        self.steps = {name: self.steps[name] for name in self.order}

    def stage(self, name: str) -> int:
        return [None, *WORKFLOWS].index(self.steps[name].step.workflow)

    def number(self, name: str) -> float:
        return self.steps[name].step.number or float("inf")

    def sources(self, name: str) -> list[str]:
        """The steps that plan it, check for it, or make what it takes."""
        entry = self.steps[name]
        makers = [
            other
            for kind in entry.needs + entry.takes
            for other in self.steps
            if kind in self.steps[other].makes and other != name
        ]
        planner = [entry.step.planned_by] if entry.step.workflow else []
        return list(dict.fromkeys([*planner, *makers, *entry.step.after]))

    def group(self, name: str) -> list[str]:
        """The steps with which it may share a task, itself among them."""
        shares = self.steps[name].step.shares
        return [other for other in self.steps if shares and self.steps[other].step.shares == shares]

    def channels(self, name: str) -> list[str]:
        """The processes of its workflow whose outputs its own process waits for.

        A shared task goes to the process of its first step. So a process may run the later steps of
        its group too, and a step's files may come from the process of an earlier one.
        """
        group = self.group(name) or [name]
        hosted = group[group.index(name) + 1 :]
        sources = {source for step in hosted for source in self.sources(step)} - set(group)
        sources.update(self.sources(name))
        for source in list(sources):
            hosts = self.group(source)
            sources.update(hosts[: hosts.index(source)] if hosts else [])
        if late := [step for step in sources if self.order.index(step) > self.order.index(name)]:
            sys.exit(f"{name} cannot share a task with a step that waits for {late[0]}.")
        return [
            step for step in self.order if step in sources and self.stage(step) == self.stage(name)
        ]

    def _check(self) -> None:
        rules = read_rules(ROOT / "nextflow_schema.json")
        settings = all_settings(dict.fromkeys(rules), Inputs([], {}))
        kinds = {"schema", *(name for name, rule in rules.items() if names_files(rule))}
        kinds.update(*(entry.makes for entry in self.steps.values()))
        for name, entry in self.steps.items():
            step = entry.step
            for used, known, what in (
                (step.parameters or [], settings, "in nextflow_schema.json, nor derived from it"),
                (entry.takes + entry.needs, kinds, "made by any step, nor named by a parameter"),
                ([step.planned_by, *step.after], self.steps, "a step"),
                ([step.workflow], [None, *WORKFLOWS], "a workflow"),
            ):
                if unknown := set(used) - set(known):
                    sys.exit(f"{name} names `{min(unknown)}`, which is not {what}.")
        for name in self.steps:
            for source in self.sources(name):
                if self.stage(source) > self.stage(name):
                    sys.exit(f"{name} waits for {source}, which is in a later workflow.")

    def _place(self, name: str, waiting: list[str]) -> None:
        if name in waiting:
            sys.exit(f"These steps wait for each other: {', '.join(waiting)}.")
        if name in self.order:
            return
        group = sorted(self.group(name), key=self.number) or [name]
        for source in (source for step in group for source in self.sources(step)):
            if source not in group:
                self._place(source, waiting + group)
        while unplaced := [step for step in group if step not in self.order]:
            ready = [step for step in unplaced if set(self.sources(step)) <= set(self.order)]
            self.order.append(ready[0])


def declared_module(graph: Graph) -> str:
    entries = [
        f"_with_function({entry.source}, function={entry.step.function!r}, "
        f"files={entry.named_after_kind!r}, parameters={entry.step.parameters!r})"
        for entry in graph.steps.values()
    ]
    text = f'''"""Every step, in an order in which they can run.

{NOTICE}
"""

# ruff: noqa: E501
from dataclasses import replace

from crosspgs.graph.declaration import Size, Step, each, first_of, folder_of, only_if


def _with_function(step: Step, function: str, files: list, parameters: list | None) -> Step:
    takes = {{name: name for name in files}} | dict(step.takes)
    return replace(step, function=function, takes=takes, parameters=parameters)


STEPS = {{step.name: step for step in [{", ".join(entries)}]}}
'''
    ruff = [sys.executable, "-m", "ruff", "format", "--stdin-filename", "declared.py"]
    return subprocess.check_output(ruff, input=text, cwd=ROOT, encoding="utf-8")


def comment(text: str, indent: str = "") -> str:
    prefix = f"{indent}// "
    return textwrap.fill(text, WIDTH, initial_indent=prefix, subsequent_indent=prefix)


def process(entry: Declared) -> str:
    step = entry.step
    lines = [comment(step.about), comment(f"Code: {entry.path.relative_to(ROOT)}")]
    for title, items in (
        ("Takes", entry.takes),
        ("Makes", [*step.makes, *step.names]),
        ("Publishes", step.publishes),
    ):
        lines += [comment(f"{title}: {', '.join(items)}")] if items else []
    labels = "".join(f"    label '{label}'\n" for label in step.labels)
    script = step.script or f"crosspgs_step.py {step.name}"
    return (
        "\n".join(lines)
        + f"""
process {step.name} {{
    tag "${{title}}"
{labels}
    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    \"""
    echo ${{jobs}} | {script} --threads ${{task.cpus}}
    \"""
}}
"""
    )


def call(graph: Graph, name: str) -> str:
    entry = graph.steps[name]
    about = entry.step.about
    if entry.step.number:
        about = f"STEP {entry.step.number}. {about}"
    lines = [comment(about, "    ")]
    if entry.units:
        lines.append(comment(f"A task for each {' and '.join(entry.units)}.", "    "))
    lines.append(
        f"    {name}(tasksOf('{name}', {mixed(graph.channels(name), 2 * len(name) + 19)}))"
    )
    lines.append(f"    {name.lower()} = filesOf({name}.out)\n")
    return "\n".join(lines)


def mixed(steps: list[str], beside: int) -> str:
    """The channel of `earlier` and these steps, on one line if it fits `beside` more characters."""
    channels = ", ".join(step.lower() for step in steps)
    line = f"earlier.mix({channels})" if steps else "earlier"
    if len(line) + beside <= WIDTH:
        return line
    lines = textwrap.fill(channels, WIDTH, initial_indent=" " * 8, subsequent_indent=" " * 8)
    return f"earlier.mix(\n{lines}\n    )"


def workflow(graph: Graph, title: str, names: list[str]) -> str:
    processes = "\n".join(f"    {name}" for name in names)
    calls = "\n".join(call(graph, name) for name in names)
    return f"""// {NOTICE}
include {{ filesOf }} from '../functions/files'
include {{ tasksOf }} from '../functions/tasks'
include {{
{processes}
}} from '../modules/{title.lower()}'

// {WORKFLOWS[title]}
workflow {title} {{
    take:
    earlier // the files and planned tasks of the workflows before this one

    main:
{calls}
    emit:
    {mixed(names, 4)}
}}
"""


def flow(graph: Graph) -> str:
    """A Mermaid chart, without the arrows that longer paths imply."""
    lines = ["```mermaid", "flowchart TB"]
    before: dict[str, set[str]] = {}
    for title in WORKFLOWS:
        lines.append(f"  subgraph {title.lower()} [{title}]")
        for name in (name for name, entry in graph.steps.items() if entry.step.workflow == title):
            sources = [
                step for step in graph.sources(name) if graph.stage(step) == graph.stage(name)
            ]
            implied = set().union(*(before[source] for source in sources))
            before[name] = implied | set(sources)
            number = graph.steps[name].step.number
            node = f'{name}[["{number}: {name}"]]' if number else name
            direct = " & ".join(source for source in sources if source not in implied)
            lines.append(f"    {direct} --> {node}" if direct else f"    {node}")
        lines.append("  end")
    chain = " --> ".join(["CONFIGURE", *(title.lower() for title in WORKFLOWS)])
    return "\n".join([*lines, f"  {chain}", "```"])


def generated() -> dict[Path, str]:
    graph = Graph(list(find_steps()))
    texts = {LIBRARY / "graph/declared.py": declared_module(graph)}
    for title in [None, *WORKFLOWS]:
        names = [name for name, entry in graph.steps.items() if entry.step.workflow == title]
        processes = "\n".join(process(graph.steps[name]) for name in names)
        texts[ROOT / f"modules/{(title or 'start').lower()}.nf"] = f"// {NOTICE}\n\n{processes}"
        if title:
            texts[ROOT / f"workflows/{title.lower()}.nf"] = workflow(graph, title, names)
    page = ROOT / "docs/architecture.md"
    texts[page] = re.sub(r"(?s)```mermaid.*?```", flow(graph), page.read_text(encoding="utf-8"))
    return texts


def main() -> None:
    outdated = {
        path: text
        for path, text in generated().items()
        if not path.exists() or path.read_text(encoding="utf-8") != text
    }
    if outdated and "--check" in sys.argv:
        names = ", ".join(str(path.relative_to(ROOT)) for path in outdated)
        sys.exit(f"Outdated: {names}. Run `make graph`.")
    for path, text in outdated.items():
        path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
