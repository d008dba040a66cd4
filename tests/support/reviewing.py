"""Reads what a run offers for sharing as All of Us's reviewers do, who allow no count of 1 to 20.

A count that is exact is a finding too, however large: two of them may differ by a small one.
"""

import re
from html import unescape

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.text import Text

MIN_CELL = 21
STEP = 25
PEOPLE = r"(people|cases?|controls|pairs|families|siblings|events|deaths|men|women)\b"
BARE_NUMBER = r"(?<![\w.,<≈-])[1-9][\d,]*(?![\w%-]|[.,]\d)"
ROUNDED = r"≈(\d[\d,]*)"
LEAST_TELLING = 200  # a smaller number may be on the page for many reasons
# Sections that repeat the user's own parameters, or cite papers.
SKIPPED = r'(?s)<details class="section" id="settings".*|<(style|script|ol)\b.*?</\1>|src="[^"]*"'


def record_figure_texts(monkeypatch):
    """Return a list that gets the titles, labels and notes of each figure that is saved."""
    texts = []
    save = Figure.savefig

    def recording(figure, *arguments, **options):
        texts.extend(text.get_text() for text in figure.findobj(Text))
        save(figure, *arguments, **options)

    monkeypatch.setattr(Figure, "savefig", recording)
    return texts


def exact_counts(folder):
    """Every count of people in the run's own tables, which hide nothing."""
    counts = pd.read_csv(folder / "counts.tsv", sep="\t")
    found = set(counts.loc[counts["unit"].isin(["people", "pairs", "values"]), "count"])
    for path in folder.rglob("*.tsv"):
        table = pd.read_csv(path, sep="\t", usecols=lambda name: name in ("n", "cases", "people"))
        found |= set(table.select_dtypes("number").stack().dropna().round().astype(int))
    others = counts.loc[counts["unit"].isin(["variants", "external GWAS rows"]), "count"]
    return found - set(others)


def findings(folder, figure_texts):
    """The passages of the report and the plots that a reviewer would not let out."""
    html = re.sub(SKIPPED, "", (folder / "report.html").read_text(encoding="utf-8"))
    text = " | ".join([_text_of(html), *dict.fromkeys(figure_texts)])
    telling = {n for n in exact_counts(folder) if n >= LEAST_TELLING and n % STEP}

    def is_exact(match):
        number = int(match[0].replace(",", ""))
        is_counted = re.match(rf" (\w+ )?{PEOPLE}", text[match.end() :][:40])
        is_limit = number == MIN_CELL or number % STEP == 0
        is_limit |= text[: match.start()].endswith("at least ")
        return number in telling or (is_counted and not is_limit)

    matches = list(filter(is_exact, re.finditer(BARE_NUMBER, text)))
    matches += [m for m in re.finditer(ROUNDED, text) if int(m[1].replace(",", "")) % STEP]
    matches += re.finditer("\N{INVISIBLE SEPARATOR}", text)
    found = [text[max(0, match.start() - 60) : match.end() + 40] for match in matches]
    return found + list(_bare_cells(html))


def _text_of(html):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", html)).split())


def _bare_cells(html):
    for table in re.findall(r"(?s)<table>.*?</table>", html):
        headings, *rows = (
            [
                unescape(re.sub("<[^>]*>", "", cell))
                for cell in re.findall(r"<t[hd]>(.*?)</t[hd]>", row)
            ]
            for row in table.split("<tr>")[1:]
        )
        for row in rows:
            for heading, cell in zip(headings, row, strict=False):
                counts_people = bool(re.search(PEOPLE, heading.lower())) or heading == "n"
                counts_people |= heading == "count" and row[2] in ("people", "pairs", "values")
                if counts_people and re.match(r"[1-9][\d,]*($|,? (?!\(\S+ to))", cell):
                    yield f"{heading}: {' | '.join(row)}"
