"""Decides which files the parameters mean, from what the runner has seen of the user's disk.

A task sees only the files that it is given. So `lookFor` in functions/inputs.nf, or `look_for` in
api/inputs.py, lists what each name could mean, and all that follows from that is decided here.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from crosspgs.configuration.parameters import Rule
from crosspgs.errors import InputError


@dataclass(frozen=True)
class Seen:
    """A file or folder that exists."""

    path: str  # absolute, or a URI
    name: str  # as a task will see it
    bytes: int
    is_folder: bool
    parent: str  # the folder from which the names within the file start


@dataclass(frozen=True)
class Search:
    """What one name or glob could mean."""

    place: str  # the name in full, for messages
    matches: dict[str, list[Seen]]  # by the suffix that was added to the name, which may be ""
    beside: list[Seen]  # the files that differ from a match only in a suffix of the rule's

    @classmethod
    def of(cls, listed: Mapping[str, Any]) -> Self:
        """From the JSON that the runner writes."""
        matches = {
            suffix: [Seen(**entry) for entry in entries]
            for suffix, entries in listed["matches"].items()
        }
        return cls(listed["place"], matches, [Seen(**entry) for entry in listed["beside"]])


@dataclass(frozen=True)
class Fileset:
    """A genotype file, and the files that list its variants and people if it has any."""

    genotypes: Seen
    suffix: str
    lists: dict[str, Seen]  # "variants" and "people", or a VCF's "index"


def files_of(parameter: str, rule: Rule, searches: Sequence[Search]) -> list[Seen]:
    """The files of a parameter other than --genotypes. Only the API can give it several names."""
    files = []
    for search in searches:
        matches, noun = search.matches[""], "folder" if rule.get("folder") else "file"
        if not matches and rule["format"] == "file-path-pattern":
            raise InputError(f"--{parameter}: no file matches {search.place}")
        if not matches:
            raise InputError(f"--{parameter}: there is no {noun} {search.place}")
        if matches[0].is_folder != (noun == "folder"):
            other = "a folder. Name the file" if noun == "file" else "a file. Name its folder"
            raise InputError(f"--{parameter}: {search.place} is {other}.")
        files += matches
    if len(files) > 1 and rule["format"] == "file-path":
        names = ", ".join(file.name for file in files)
        raise InputError(f"--{parameter} takes one table, but was given {names}.")
    return files


def indexes_of(searches: Sequence[Search]) -> list[Seen]:
    """The .fai beside the FASTA file that was searched for, if there is one."""
    return [
        file for search in searches for file in search.beside if file.path == f"{search.place}.fai"
    ]


def filesets_of(
    rule: Rule, searches: Sequence[Search], parameter: str = "genotypes"
) -> list[Fileset]:
    """The filesets of a `parameter`, whose `rule` has the suffixes of each format's files."""
    filesets = []
    for search in searches:
        # As in PLINK, a fileset may go by its prefix.
        added = [""] if search.place.endswith(tuple(rule["formats"])) else [*rule["formats"], ""]
        spellings = [[file for file in search.matches[end] if not file.is_folder] for end in added]
        if not any(spellings):
            raise InputError(f"--{parameter}: no file matches {search.place}")
        beside = {file.path: file for file in search.beside}
        files = (
            _holding_genotypes(parameter, file, rule, beside)
            for file in next(filter(None, spellings))
        )
        filesets += [_fileset(parameter, file, rule, beside) for file in dict.fromkeys(files)]
    return filesets


def _holding_genotypes(parameter: str, file: Seen, rule: Rule, beside: Mapping[str, Seen]) -> Seen:
    """The file itself or, for a list such as a .bim, the genotypes that go with it."""
    if file.path.endswith(tuple(rule["formats"])):
        return file
    for suffix, lists in rule["formats"].items():
        for ending in (ending for endings in lists.values() for ending in endings):
            genotypes = file.path.removesuffix(ending) + suffix
            if file.path.endswith(ending) and genotypes in beside:
                return beside[genotypes]
    raise InputError(
        f"--{parameter}: {file.name} is none of {', '.join(rule['formats'])}, and lists the people "
        "or variants of no such file. Convert it with plink2 --make-pgen."
    )


def _fileset(parameter: str, genotypes: Seen, rule: Rule, beside: Mapping[str, Seen]) -> Fileset:
    suffix = next(suffix for suffix in rule["formats"] if genotypes.path.endswith(suffix))
    stem, lists = genotypes.path.removesuffix(suffix), {}
    for content, endings in rule["formats"][suffix].items():
        present = [beside[stem + ending] for ending in endings if stem + ending in beside]
        if present:
            lists[content] = present[0]
        # A .bgen may hold its people's IDs, or have --sample.
        elif suffix != ".bgen" and content != "index":
            raise InputError(
                f"--{parameter} needs a {endings[0]} beside {genotypes.name}: there is no file "
                f"{stem}{endings[0]}"
            )
    return Fileset(genotypes, suffix, lists)
