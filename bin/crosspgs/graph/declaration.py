"""How a step is declared."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, TypeVar

Function = TypeVar("Function")

# They run in this order, as main.nf calls them, and each waits for the one before.
WORKFLOWS = {
    "PREPARE_INPUTS": "Reads and checks every input, so that a bad one ends the run early.",
    "APPLY_WEIGHTS": "Scores the cohort with published weights or a saved model.",
    "SURVEY_COHORT": "Quality control, relatives and PCs, from one pass that sees no phenotype.",
    "CROSS_PREDICT": "Gives everybody a score that their own phenotype has not touched.",
    "USE_SCORES": "Tests the scores, saves the model, gives absolute risks and writes the report.",
}


@dataclass(frozen=True)
class Input:
    """The kinds of file that one argument of a step gets."""

    kinds: tuple[str, ...]
    only_first: bool = False
    as_folder: bool = False
    when: Callable[[Any], Any] = lambda run: True


def first_of(*kinds: str, as_folder: bool = False) -> Input:
    """The files of the first of these kinds that the run has made."""
    return Input(kinds, only_first=True, as_folder=as_folder)


def only_if(when: Callable[[Any], Any], *kinds: str) -> Input:
    """The files of these kinds if the run's settings meet a condition, and otherwise none."""
    return Input(kinds, when=when)


def folder_of(*kinds: str) -> Input:
    """One folder that holds the files of these kinds."""
    return Input(kinds, as_folder=True)


def each(**choices: Iterable[Any]) -> list[dict[str, Any]]:
    """The arguments of a job for every combination of the choices."""
    return [dict(zip(choices, chosen, strict=True)) for chosen in product(*choices.values())]


@dataclass(frozen=True)
class Size:
    """What a job needs. conf/resources.config turns it into a request."""

    gigabytes: float  # peak memory, besides that of Python and its libraries
    genotypes: float = 0  # its work, as the number of genotypes that take as long to read
    thread_gigabytes: float = 0  # more memory for each thread


@dataclass(frozen=True)
class Step:
    """A decorator that makes a function a step of the pipeline. Run `make graph` after a change.

    The function's arguments are filled by name:

    - `settings` (and `staged`) is a dataclass whose fields are parameters or derived values.
    - `out` is an empty folder to write into, and `threads` is how many it may start.
    - Those that `jobs` lists get the job's values.
    - Any other `Path` or `list[Path]`, as an argument or a field, gets the files of the kind that
      has its name. Each parameter that names files is a kind too.

    Whole numbers among a job's values, or lists of them, are its keys. Of each kind, a job gets the
    files whose keys agree with its own: so a job for fold 2 gets the GWAS of fold 2 from every
    genotype file. What it makes inherits its keys.

    `make graph` copies the declaration to graph/declared.py, so that a run can be planned without
    importing every step. Its lambdas can therefore use no name from the step's module.
    """

    # The name of its Nextflow process, and a sentence that says what it does.
    name: str
    about: str
    # One of WORKFLOWS. The two steps that run before any is planned have none.
    workflow: str | None
    # Whether it runs, given the parameters and derived values as attributes.
    when: Callable[[Any], Any] = lambda run: True
    # The step that lists its jobs. The next three get that step's `plan`: for PLAN_RUN, it is the
    # `Dimensions` of planning/tasks.py.
    planned_by: str = "CONFIGURE"
    jobs: Callable[[Any], list[dict[str, Any]]] = lambda plan: [{}]
    size: Callable[[Any], Size] | None = None
    # A kind of file without which a job is left out, where only an earlier step can tell.
    needs: Callable[[Any], str | None] = lambda plan: None
    # The kinds of an argument that is not named after its own. An argument of type `bool` learns
    # whether there is such a file, and one of type `list[str]` the names that the user wrote.
    takes: Mapping[str, str | tuple[str, ...] | Input] = field(default_factory=dict)
    # Checks that it waits for, though it takes nothing from them.
    after: Sequence[str] = ()
    # A glob within `out` for each kind. In "fold{fold}.gwas", the number is the file's key `fold`.
    makes: Mapping[str, str] = field(default_factory=dict)
    # Kinds of the user's files that it does not write but names, in the `Plan` that it returns.
    names: Sequence[str] = ()
    # Globs of the files and folders that go to --outdir, under their own names.
    publishes: Sequence[str] = ()
    # Globs, within --outdir, of the published files that hold individuals' data.
    personal: Sequence[str] = ()
    # Whether its *.notes.json and *.section files, and the names of its results, go to the report.
    reports: bool = True
    # Steps with the same word here share one task if the plan lists that word as `small`.
    shares: str | None = None
    # Its labels in conf/, which size it by its input files.
    labels: Sequence[str] = ()
    # The method's six steps have a number, and a script of their own in bin/.
    number: int | None = None
    script: str | None = None

    # `make graph` reads these two from the function.
    function: str = ""
    parameters: Sequence[str] | None = None  # None for all of them

    def __call__(self, function: Function) -> Function:
        return function

    def runs(self, run: Any) -> bool:
        """Whether the parameters and derived values call for it, and for its workflow."""
        return bool((run.trains or self.workflow != "CROSS_PREDICT") and self.when(run))

    @property
    def inputs(self) -> dict[str, Input]:
        """`takes`, with each entry in its full form."""
        inputs = {}
        for argument, kinds in self.takes.items():
            if isinstance(kinds, str):
                kinds = (kinds,)
            inputs[argument] = kinds if isinstance(kinds, Input) else Input(kinds)
        return inputs

    @property
    def outputs(self) -> list[tuple[str, str]]:
        """The kind and glob of all that it may write."""
        outputs = [*self.makes.items(), *(("result", glob) for glob in self.publishes)]
        if self.reports:
            outputs += [("notes", "*.notes.json"), ("sections", "*.section")]
        if self.reports and self.publishes:
            outputs.append(("result_lists", "*.results.json"))
        return outputs


def keys_of(values: Mapping[str, Any]) -> dict[str, list[int]]:
    """The keys among a job's values, by their singular names: `folds=[1, 2]` is the key `fold`."""
    keys = {}
    for name, value in values.items():
        numbers = value if isinstance(value, list) else [value]
        if numbers and all(type(number) is int for number in numbers):
            keys[name.removesuffix("s")] = numbers
    return keys
