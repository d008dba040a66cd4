"""Every annotation that is given is used, or its neglect is reported."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crosspgs import store
from crosspgs.errors import InputError
from crosspgs.ld.annotations import Annotations
from crosspgs.ld.steps.annotate import AnnotateSettings, annotate
from crosspgs.notes import Notes
from preparing import run_prepare, write_genotypes, write_table

CHROMOSOME = np.repeat([1, 2], 3)
POSITION = np.tile([10, 20, 30], 2)
IDS = np.array([f"rs{number}" for number in range(6)])


@pytest.fixture(scope="module")
def roster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("roster")
    sites = ["{} {} {} A G".format(*site) for site in zip(CHROMOSOME, IDS, POSITION, strict=True)]
    return run_prepare(folder, [write_genotypes(folder / "g.bed", ["a a", "b b"], sites)])[0].folder


def write_set(folder, name, layout, columns):
    """Write `columns` of 0 and 1 in one of the ways that programs do, and return the paths."""
    if layout == "SBayesRC":
        return [write_table(folder / f"{name}.txt", SNP=IDS, Intercept=1, **columns)]
    table = {"CHR": CHROMOSOME, "BP": POSITION, "SNP": IDS} | columns
    if layout == "whole":
        return [write_table(folder / f"{name}.annot", **table)]
    return [
        write_table(
            folder / f"{name}{layout.format(number)}.annot",
            **{title: np.array(cells)[number == CHROMOSOME] for title, cells in table.items()},
        )
        for number in (1, 2)
    ]


def read(roster, folder, paths):
    annotate(AnnotateSettings(paths), roster, folder)
    annotations = store.load(folder / "variants.annotations", Annotations)
    values = dict(zip(annotations.names, (annotations.levels // 255).tolist(), strict=True))
    return values, Notes.load([folder / "annotate.notes.json"])


COLUMNS = st.dictionaries(
    st.sampled_from(["ANNOT", "coding"]),
    st.lists(st.integers(0, 1), min_size=6, max_size=6),
    min_size=1,
)
LAYOUTS = st.sampled_from(["SBayesRC", "whole", ".{}", "_chr{}"])


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.dictionaries(st.sampled_from(["brain", "liver", "skin"]), st.tuples(LAYOUTS, COLUMNS)))
def test_each_column_of_each_set_is_used_or_named(roster, tmp_path_factory, sets):
    folder = tmp_path_factory.mktemp("sets")
    sets = sets | {"gut": (".{}", {"ANNOT": [1, 0, 0, 0, 0, 1]})}
    paths = [path for name, spec in sets.items() for path in write_set(folder, name, *spec)]
    used, notes = read(roster, folder, paths)

    titles = [title for _, columns in sets.values() for title in columns]
    left_out = "".join(notes.warnings).rpartition(": ")[2].rstrip(".").split(", ")
    for name, (_, columns) in sets.items():
        for title, values in columns.items():
            label = f"{name}.{title}" if titles.count(title) > 1 else title
            assert used.pop(label) == values if len(set(values)) > 1 else label in left_out
    assert not used


def test_sets_that_differ_by_a_number_are_not_chromosomes(roster, tmp_path):
    columns = {"cell1": [1, 0, 0, 0, 0, 0], "cell2": [0, 1, 1, 0, 0, 1]}
    paths = [write_set(tmp_path, name, "whole", {"A": columns[name]})[0] for name in columns]
    assert read(roster, tmp_path, paths)[0] == {f"{name}.A": columns[name] for name in columns}


def test_sets_with_the_same_file_names_are_refused(roster, tmp_path):
    paths = []
    for tissue in ("brain", "liver"):
        (tmp_path / tissue).mkdir()
        paths += write_set(tmp_path / tissue, "a", ".{}", {"A": [1, 0, 0, 0, 0, 0]})
    with pytest.raises(InputError, match="a name of its own"):
        read(roster, tmp_path, paths)
