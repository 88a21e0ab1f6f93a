import numpy as np
import pytest

from taskloom.core.data import load_dataset, read_rows, save_dataset
from taskloom.spec.errors import InputError
from tests.assays import SMILES


def table(**columns):
    count = len(next(iter(columns.values())))
    columns = {"task": [row % 3 for row in range(count)], "y": np.arange(count) % 7} | columns
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    return "\n".join(",".join(map(str, row)) for row in rows)


def kinds(upload):
    return {column.name: column.kind for column in upload.dataset.schema.columns}


def test_smiles_are_recognised_and_what_names_them_is_left_out(read, tmp_path):
    names, numbers = [f"cpd-{at}" for at in range(24)], np.arange(24) * 7919 % 997 + 400_000
    upload = read(table(structure=SMILES[:24] * 2, name=names * 2, regno=[*numbers] * 2))
    assert kinds(upload) == {"structure": "molecule"}
    assert sum("names the molecules" in warning for warning in upload.warnings) == 2
    save_dataset(upload.dataset, tmp_path / "stored")
    stored = load_dataset(tmp_path / "stored")
    assert [stored.strings[int(at)] for at in stored.x[:, 0]] == SMILES[:24] * 2


def test_wells_and_a_few_solvents_stay_categories_unless_stated(read):
    wells, solvents = [f"B{at}" for at in range(12)], ["c1ccccc1", "C1CCCCC1", "CCO", "O"]
    content = table(well=wells * 4, smiles=solvents * 12)
    assert kinds(read(content)) == {"well": "category", "smiles": "category"}
    assert kinds(read(content, types={"smiles": "molecule"}))["smiles"] == "molecule"
    with pytest.raises(InputError, match="row 2, column 'well': 'B0' does not parse"):
        read(content, types={"well": "molecule"})


def test_a_string_that_does_not_parse_is_left_out_by_its_row(read, tmp_path):
    upload = read(table(smiles=[*SMILES[:20], "c1cccc", *SMILES[20:23], "n/a"]))
    assert "Left out 1 row (smiles does not parse): row 22." in upload.warnings
    rows = read_rows(tmp_path / "table.csv", upload.dataset.schema, labelled=True)
    assert upload.summary.rows == 23 and "22" not in rows.names


def test_data_sets_that_differ_in_a_molecule_differ_in_their_digest(read):
    first, second = (read(table(smiles=[*SMILES[:20], last])).dataset for last in ("S", "SC"))
    assert np.array_equal(first.x, second.x) and first.digest() != second.digest()


@pytest.mark.parametrize(
    ("cells", "roles", "labels"),
    [
        (["1.0", "0", "1"], {}, ["0", "1"]),
        (["Active", "inactive", "active"], {}, ["inactive", "Active"]),
        (["toxic", "non-toxic", "toxic"], {}, ["non-toxic", "toxic"]),
        (["mine", "rock", "rock"], {}, ["rock", "mine"]),
        (["mine", "rock", "rock"], {"positive": "Rock"}, ["mine", "rock"]),
        (["0", "1", "NA"], {"positive": 0}, ["1", "0"]),
    ],
)
def test_the_positive_label_comes_last(read, cells, roles, labels):
    content = table(hit=np.repeat(cells, 6), x=np.arange(18) % 5)
    upload = read(content, task="task", label="hit", **roles)
    assert upload.dataset.schema.target_column.categories == labels
    assert upload.summary.tasks == 3 and upload.summary.example.problem == "shared_labels"
    assert upload.dataset.y[0] == (0 if roles.get("positive") == "Rock" else 1)


@pytest.mark.parametrize(
    ("cells", "roles", "reason"),
    [
        (["a"] * 120, {}, "from 2 to 100 labels"),
        (np.arange(120) / 7, {}, "give it as target"),
        (["a", "b"] * 60, {"positive": "c"}, "neither of"),
        (["a", "b", "c"] * 40, {"positive": "c"}, "is for two labels"),
    ],
)
def test_labels_that_cannot_be_shared_are_refused(read, cells, roles, reason):
    with pytest.raises(InputError, match=reason):
        read(table(hit=cells), task="task", label="hit", **roles)


def test_a_wide_table_of_outcomes_has_a_task_for_each_assay(read):
    lines = [f"{smiles},{at % 2},{['', 0, 1][at % 3]}" for at, smiles in enumerate(SMILES[:30])]
    upload = read("\n".join(["smiles,AhR,p53", *lines]), wide=True, features=["smiles"], label="on")
    assert upload.summary.sizes == {"AhR": 30, "p53": 20} and upload.dataset.y.sum() == 25


def test_the_potency_behind_a_label_is_pointed_out(read):
    noise, task = np.random.default_rng(0).normal(size=60).round(3), np.arange(60) % 3
    upload = read(table(potency=noise + task, hit=noise > 0), task="task", label="hit")
    assert ["'potency'" in each for each in upload.warnings if "parts the labels" in each] == [True]
