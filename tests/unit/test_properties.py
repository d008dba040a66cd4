"""What must hold of any table, any join and any deal of folds."""

import csv
import datetime
import io
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crosspgs.errors import InputError
from crosspgs.population.folds import deal_halves
from crosspgs.tables import text
from crosspgs.tables.ids import Ids, rows_of
from crosspgs.tables.table import read_table
from crosspgs.tables.write import write_tsv

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40)
CELLS = st.text("ab1é \t\n,;|\"'=+-@#", max_size=5).map(str.strip)
ROWS = st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=8)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("properties") / "table.txt"


def column(path, cells):
    path.write_text("IID\tx\n" + "".join(f"a\t{cell}\n" for cell in cells))
    return read_table(path)


@seeded
@given(
    rows=ROWS,
    separator=st.sampled_from("\t,;|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ending=st.sampled_from(["\n", "\r\n", "\n\n"]),
    title=st.sampled_from(["", "Heights\n", "# made today\n\n"]),
    block=st.sampled_from([1, 9, 1000]),
)
def test_any_saved_table_gives_its_cells_and_lines(
    path, rows, separator, quoting, ending, title, block
):
    rows = [(f"p{n}", *(cell.lstrip("' \t\n") for cell in row)) for n, row in enumerate(rows)]
    saved, lines = io.StringIO(), []
    saved.write(title)
    writer = csv.writer(saved, delimiter=separator, quoting=quoting, lineterminator=ending)
    for row in [("IID", "x", "y"), *rows]:
        lines.append(saved.getvalue().count("\n") + 1)
        writer.writerow(row)
    path.write_text(saved.getvalue())
    with patch.object(text, "BLOCK_CHARACTERS", block):
        table = read_table(path)
    assert list(zip(*map(table.raw, ["IID", "x", "y"]), strict=True)) == rows
    assert table.lines.tolist() == lines[1:]


@seeded
@given(rows=ROWS)
def test_any_written_text_is_no_formula_and_reads_back(path, rows):
    table = pd.DataFrame(rows, columns=["x", "y"]).rename_axis("IID").reset_index()
    write_tsv(table, path)
    with path.open(newline="") as written:
        for cell in (cell for row in csv.reader(written, delimiter="\t") for cell in row):
            assert len(cell) < 2 or cell[0] not in "=+-@\t" or cell[1:].isdigit()
    read = read_table(path)
    assert list(zip(read.raw("x"), read.raw("y"), strict=True)) == rows


@seeded
@given(
    cents=st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=4),
    form=st.sampled_from([".2f", ",.2f"]),
    marks=st.sampled_from([",.", ".,", " ,", "'."]),
)
def test_numbers_of_any_locale(path, cents, form, marks):
    values = [cent / 100 for cent in cents]
    cells = [format(value, form).translate(str.maketrans(",.", marks)) for value in values]
    assert column(path, cells).numbers("x").tolist() == values


@seeded
@given(
    days=st.lists(st.dates(datetime.date(1900, 1, 1), datetime.date(2099, 1, 1)), min_size=1),
    form=st.sampled_from(["%Y-%m-%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d%b%Y", "%B %d, %Y"]),
)
def test_dates_are_right_or_truly_ambiguous(path, days, form):
    table = column(path, [day.strftime(form) for day in days])
    if "/" in form and all(d.day <= 12 for d in days) and any(d.day != d.month for d in days):
        with pytest.raises(InputError, match="ambiguous"):
            table.dates("x")
    else:
        assert table.dates("x").tolist() == days


@seeded
@given(data=st.data(), families=st.sampled_from(["0", "own", "shared"]), both=st.booleans())
def test_a_join_finds_each_persons_row_among_others_in_any_order(data, families, both):
    """With `shared` family IDs, IIDs repeat between families, and both columns are needed."""
    pair = st.tuples(st.sampled_from("fgh"), st.sampled_from(["1", "2", "3", "NA", "-4", "a b"]))
    everyone = data.draw(st.lists(pair, min_size=2, unique=True))
    if families != "shared":
        everyone = [(f + i if families == "own" else "0", f + i) for f, i in everyone]
    some = st.lists(st.sampled_from(everyone[1:]), unique=True)
    people, rows = (data.draw(st.permutations([everyone[0], *data.draw(some)])) for _ in "ab")
    ours, theirs = (Ids("x", *map(pd.Series, zip(*ids, strict=True))) for ids in (people, rows))
    if not both and families != "shared":
        theirs = Ids("x", None, theirs.iid)
    assert rows_of(ours, theirs).tolist() == [rows.index(p) if p in rows else -1 for p in people]


@seeded
@given(
    sizes=st.lists(st.sampled_from([1, 1, 1, 2, 3, 7]), min_size=1, max_size=60),
    halves=st.sampled_from([4, 6, 10]),
    rates=st.lists(st.floats(0, 1), max_size=3),
    seed=st.integers(0, 99),
)
def test_a_deal_keeps_families_whole_and_ignores_the_order(sizes, halves, rates, seed):
    rng = np.random.default_rng(seed)
    family = np.repeat(np.arange(len(sizes)), sizes)
    lot, order = rng.permutation(len(family)), rng.permutation(len(family))
    kinds = rng.random((len(family), len(rates))) < rates
    dealt = deal_halves(lot, family, kinds, halves)
    assert set(dealt) <= set(range(halves))
    assert len(set(zip(family, dealt, strict=True))) == len(sizes)
    assert (deal_halves(lot[order], family[order], kinds[order], halves) == dealt[order]).all()
    if not rates:
        assert np.ptp(np.bincount(dealt, minlength=halves)) <= max(sizes)


@seeded
@given(cases=st.lists(st.booleans(), min_size=1, max_size=200), halves=st.sampled_from([4, 10]))
def test_a_deal_of_unrelated_people_evens_out_cases_and_sizes(cases, halves):
    people, cases = np.arange(len(cases)), np.array(cases)
    dealt = deal_halves(people, people, cases[:, None], halves)
    for group in (dealt[cases], dealt[~cases], dealt):
        assert np.ptp(np.bincount(group, minlength=halves)) <= 1
