"""The files in examples/, and the Python and YAML blocks of the README and the docs."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from api_tests.processes import PATIENCE_SECONDS
from taskloom.core.episodes.splits import Splits
from taskloom.core.run import Run
from taskloom.spec.base import overlay
from taskloom.spec.comparisons import ComparisonSpec
from taskloom.spec.experiment import Experiment
from taskloom.spec.text import parse_text

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.fixture
def scratch(server, monkeypatch, tmp_path):
    monkeypatch.setenv("TASKLOOM_URL", server.url)
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")


def as_script(path, *arguments):
    """In a process of its own, as users run it: loader workers import the script again."""
    command = [
        sys.executable,
        "-W",
        "error::DeprecationWarning:__main__",
        path,
        *map(str, arguments),
    ]
    done = subprocess.run(command, capture_output=True, text=True, timeout=3 * PATIENCE_SECONDS)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def example(scratch):
    return lambda name, *arguments: as_script(f"examples/{name}", *arguments)


def numbers_after(word, text):
    return [float(number) for number in re.findall(rf"{word} +(-?[\d.]+)", text)]


def test_an_assay_is_forecast_with_its_band(example):
    printed = example("assays.py", "--steps", 100)
    assert "1000 rows in 40 assays" in printed
    pairs = list(
        zip(numbers_after("forecast", printed), numbers_after("measured", printed), strict=True)
    )
    assert len(pairs) > 3
    assert sum(abs(predicted - measured) for predicted, measured in pairs) / len(pairs) < 25
    assert len(re.findall(r"\[-*o-*\]", printed)) > len(pairs) / 2, "most fall in the band"


def test_a_photo_of_a_new_class_is_named(example):
    assert "unknown.jpg is: magenta square" in example("photos.py", "--steps", 10)


def test_an_outside_loop_trains_on_the_stream(example):
    printed = example("own_loop.py", "--steps", 100)
    alone, mixed = numbers_after("held-out error", printed)
    assert alone != mixed
    assert max(alone, mixed) < 3, "predicting zero scores about 4"
    assert "the same tasks: True" in printed


def test_an_outside_learner_trains_against_the_adversary(example):
    before, after = numbers_after("held-out error", example("own_learner.py", "--steps", 100))
    assert after < before / 2


@pytest.mark.parametrize(
    "page", [p for p in PAGES if any(blocks(p, "python"))], ids=lambda p: p.name
)
def test_the_python_on_a_page_runs(page, scratch):
    Path("page.py").write_text("".join(blocks(page, "python")))
    as_script("page.py")


def test_no_page_or_example_gives_a_few_sine_tasks_endless_ones_to_validate_on():
    files = [*PAGES, *ROOT.glob("examples/*.*"), ROOT / "openapi/openapi.json"]
    pool_alone = re.compile(r"""sine"?,\s+"?tasks"?: \d+\s*}""")
    assert pool_alone.search('{"builtin": "sine", "tasks": 12}')
    assert [file.name for file in files if pool_alone.search(file.read_text())] == []


@pytest.mark.parametrize("file", sorted(ROOT.glob("examples/*.yaml")), ids=lambda file: file.name)
def test_a_sine_example_runs_on_twelve_curves_in_all(file):
    given = parse_text(file.read_bytes())
    specs = [given]
    if "variants" in given:
        specs = [overlay(given["base"], each) for each in given["variants"].values()]
    for spec in specs:
        brief = {"train": {"steps": 10, "folds": 2}, "evaluate": {"episodes": 10, "queries": 10}}
        if spec["augment"]["kind"] != "none":
            brief["augment"] = {"warmup": 10}
        run = Run(Experiment.parse(overlay(spec, brief)))
        known = Splits(run.spec, None).known
        assert len(known.train.clusters) + len(known.validation.clusters) == 12
        assert 0 < run.outcome().result.mean < 10


def test_every_spec_that_is_shown_is_valid():
    texts = [block.encode() for page in PAGES for block in blocks(page, "ya?ml")]
    specs = [
        parse_text(text) for text in texts + [f.read_bytes() for f in ROOT.glob("examples/*.yaml")]
    ]
    assert specs
    for spec in specs:
        if "variants" in spec:
            ComparisonSpec.parse(spec).experiments()
        elif spec.keys() & Experiment.model_fields.keys():
            # A block may show just the sections that it is about.
            Experiment.parse({"data": {"builtin": "sine"}} | spec)
