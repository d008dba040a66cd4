"""Compares the tables that a run published with what docs/reference/outputs*.md say of them."""

import gzip
import re

from running import ROOT

# What each placeholder of the page may stand for, in the tests' runs.
PLACEHOLDERS = {
    "trait": r"(Q\d|B\d|onset)",
    "score": "(published|own)",
    "source": r"(cohort|external|meta)(_group\d)?",
    "method": "[a-z_]+",
    "ancestry": r"group\d",
    "k": r"\d+",
    "h": "[12]",
}


def quoted_names(text):
    """A regular expression that matches any of the names that `text` has in backticks."""
    names = map(re.escape, re.findall(r"`([^`]+)`", text))
    return re.sub(r"<(\w+)>", lambda match: PLACEHOLDERS.get(match[1], match[0]), "|".join(names))


def description(file):
    """The text of the sections whose heading names `file`."""
    page = "\n".join(path.read_text() for path in ROOT.glob("docs/reference/outputs*.md"))
    sections = re.findall(r"(?ms)^### ([^\n]*)(.*?)(?=^#|\Z)", page)
    file = re.sub(r"by_ancestry/[^/]+/", "", file)  # each ancestry has the same files
    return "".join(text for heading, text in sections if re.fullmatch(quoted_names(heading), file))


def columns_of(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as lines:
        return next(line for line in lines if "\t" in line).rstrip("\n").split("\t")


def omissions(results):
    """Say what the page leaves out about each table in the folder `results`."""
    missing = []
    for path in sorted(results.rglob("*")):
        is_table = {".tsv", ".glm", ".gz"} & set(path.suffixes)
        is_table = is_table and path.suffix not in (".tbi", ".yaml")  # which stand beside a table
        if not is_table or path.name.startswith("trace."):  # the trace is Nextflow's own
            continue
        file = path.relative_to(results).as_posix()
        text = description(file)
        columns = columns_of(path)
        described = quoted_names(text)
        missing += [f"{file}: {name}" for name in columns if not re.fullmatch(described, name)]
        if {"IID", "IID1"} & set(columns) and "holds individuals' data" not in text:
            missing.append(f"{file}: that it holds individuals' data")
    return missing
