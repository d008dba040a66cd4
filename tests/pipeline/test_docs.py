"""The guide's commands run and give the output that it quotes, and the manual's links hold.

A page of the guide is read by these rules:

- A block of `sh` is run. If it ends in `# stops`, its last command must fail.
- A block of `bash` is for users' own files or machines, so only its parameters' names are checked.
- A block of `text` quotes what the last block of `sh` printed.
- A table after a line "From `FILE`:" quotes some rows and columns of that file.
"""

import json
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest
import yaml
from markdown import markdown

from running import ROOT, TIMEOUT

BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
QUOTED_TABLE = re.compile(r"^From `(\S+)`:\n\n((?:\|.*\n)+)", re.MULTILINE)
NUMBER = r"(?<![\w.])-?\d+(?:\.\d+)?(?!\w)"


def guide_pages():
    """The guide's pages in the order of the site's menu, since later ones use earlier results."""
    menu = yaml.safe_load((ROOT / "mkdocs.yml").read_text())["nav"]
    (names,) = [entry["Guide"] for entry in menu if "Guide" in entry]
    return [ROOT / "docs" / name for name in names]


def blocks(page, language):
    return [text for kind, text in BLOCK.findall(page.read_text()) if kind == language]


def run_commands(pages, folder, logs):
    """Run the pages' commands in one shell, with a file in `logs` for what each block prints."""
    script = []
    for page in pages:
        for number, commands in enumerate(blocks(page, "sh")):
            commands = commands.replace("# stops", "&& exit 1")
            log = logs / f"{page.stem}.{number}.log"
            script.append(f"{{\n{commands}:\n}} > '{log}' 2>&1")
    shell = ["bash", "-ec", "\n".join(script)]
    done = subprocess.run(shell, cwd=folder, stdin=subprocess.DEVNULL, timeout=TIMEOUT)
    last_log = max(logs.glob("*.log"), key=lambda log: log.stat().st_mtime_ns)
    assert done.returncode == 0, f"{last_log.name}:\n{last_log.read_text()}"


def agrees(quoted, actual):
    """Whether a quoted cell or number is still right.

    Another kind of CPU gives slightly different results. So a whole number may be off by 1%, and
    any other number by 5% or by 2 in its last quoted digit.
    """
    if quoted == actual:
        return True
    if quoted.isdigit() and actual.isdigit():
        return int(actual) == pytest.approx(int(quoted), rel=0.01)
    if not (re.fullmatch(NUMBER, quoted) and re.fullmatch(NUMBER, actual)):
        return False
    last_digit = 10 ** -len(quoted.partition(".")[2])
    return float(actual) == pytest.approx(float(quoted), rel=0.05, abs=2 * last_digit)


def was_printed(quote, log):
    """Whether the log has the quoted words, however they are spaced, and numbers that agree."""
    words_between_numbers = re.split(NUMBER, " ".join(quote.split()))
    pattern = f"({NUMBER})".join(map(re.escape, words_between_numbers))
    return any(
        all(map(agrees, re.findall(NUMBER, quote), match.groups()))
        for match in re.finditer(pattern, " ".join(log.split()))
    )


def outdated_messages(page, logs):
    number = -1
    for language, text in BLOCK.findall(page.read_text()):
        if language == "sh":
            number += 1
        elif language == "text":
            log = (logs / f"{page.stem}.{number}.log").read_text()
            if not was_printed(text, log):
                yield f"{page.name} quotes\n{text}but the commands printed\n{log}"


def cells(line):
    return [cell.strip() for cell in line.strip("|").split("|")]


def outdated_rows(page, folder):
    for name, table in QUOTED_TABLE.findall(page.read_text()):
        header, _, *quoted_rows = map(cells, table.splitlines())
        rows = pd.read_csv(folder / name, sep="\t", dtype=str, keep_default_na=False)[header]
        for quoted in quoted_rows:
            if not any(all(map(agrees, quoted, row)) for row in rows.to_numpy()):
                alike = rows[rows[header[0]] == quoted[0]]
                yield f"{page.name} quotes {quoted}, but {name} has\n{alike}"


def test_the_guide_quotes_what_its_commands_give(toy_run, oracle, tmp_path):
    oracle("Rscript")
    shutil.copytree(toy_run.results, tmp_path / "results/demo")  # what `make demo` leaves
    (tmp_path / ".venv").symlink_to(sys.prefix)
    run_commands(guide_pages(), tmp_path, logs=tmp_path)

    outdated = []
    for page in guide_pages():
        outdated += outdated_messages(page, logs=tmp_path)
        outdated += outdated_rows(page, tmp_path / "results/guide")
    assert not outdated, "\n\n".join(outdated)


def test_a_changed_result_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "```sh\nrun\n```\n\n```text\nE/O is 0.68 in 12 people\n```\n\n"
        "From `metrics.tsv`:\n\n| score | n | r |\n|---|---|---|\n| Q1 | 100 | 0.63 |\n"
    )

    def count_outdated(log="WARN: E/O is 0.69 in\n12 people.", row="Q1\t100\t0.6412"):
        (tmp_path / "page.0.log").write_text(log)
        (tmp_path / "metrics.tsv").write_text(f"score\tn\tr\n{row}\n")
        return len([*outdated_messages(page, tmp_path), *outdated_rows(page, tmp_path)])

    assert count_outdated() == 0
    for log in ("E/O is 0.78 in 12 people", "E/O is 0.68 in 13 people", "O/E is 0.68 in 12 people"):
        assert count_outdated(log=log) == 1
    for row in ("Q1\t100\t0.55", "Q1\t105\t0.63", "Q2\t100\t0.63", "Q1\t100\tNA"):
        assert count_outdated(row=row) == 1


def test_the_guide_runs_the_commands_of_the_readme():
    def commands(page):
        text = "".join(blocks(page, "sh")).replace("\\\n", " ")
        lines = [" ".join(line.split("  #")[0].split()) for line in text.splitlines()]
        return {line for line in lines if line.startswith("crosspgs ")}

    in_readme = commands(ROOT / "README.md")
    assert in_readme
    assert in_readme <= set().union(*map(commands, guide_pages()))


def test_the_guide_names_only_parameters_that_exist():
    schema = json.loads((ROOT / "nextflow_schema.json").read_text())
    parameters = {name for group in schema["$defs"].values() for name in group["properties"]}
    for page in [*guide_pages(), ROOT / "docs/glossary.md"]:
        prose = BLOCK.sub("", page.read_text())
        options = re.findall(r"`(--[^`]*)`", prose)
        templates = "".join(blocks(page, "bash")).replace("\\\n", " ")
        options += re.findall(r"crosspgs run (.*)", templates)
        named = set(re.findall(r"(?<!\S)--(\w+)", " ".join(options)))
        assert named <= parameters, page.name


@pytest.mark.parametrize("name", ["README.md", "CHANGELOG.md"])
def test_links_from_outside_the_site(name):
    """`make docs` checks the links and anchors of the site's own pages."""

    def html(page):
        return markdown(page.read_text(), extensions=["toc", "tables", "fenced_code"])

    links = re.findall(r'(?:href|src)="(?!https?:)([^"#]*)#?([^"]*)"', html(ROOT / name))
    assert links
    for target, anchor in links:
        path = ROOT / (target or name)
        assert path.exists(), target
        assert not anchor or f'id="{anchor}"' in html(path), f"{target}#{anchor}"
