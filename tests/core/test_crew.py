"""Helper processes: real ones, which are killed, abandoned and given fits that fail."""

import signal
import sys

import pytest

from api_tests.processes import Process, wait_for, wait_until_gone
from taskloom.core.episodes.splits import Splits
from taskloom.core.training.crew import Crew
from taskloom.spec.errors import DivergedError
from tests.core.samples import helpers, lines, quick_run

pytestmark = pytest.mark.usefixtures("one_core")


def known(**sections):
    dataset = lines([14] * 8)
    return Splits(quick_run(dataset, augment={"kind": "none"}, **sections).spec, dataset).known


def weights(crew):
    for _ in crew.finish():
        pass
    return {name: value.tolist() for name, value in crew.members["fit"].weights.items()}


def test_the_fit_of_a_killed_helper_is_done_by_the_process_that_ordered_it(tmp_path):
    tasks, turns = known(train={"steps": 300, "patience": None}), []

    def order():
        turns.append(helpers())
        return tasks

    with Crew(1, tmp_path) as alone:
        alone.order({"fit": order})
        expected = weights(alone)
    with Crew(2, tmp_path) as crew:
        crew.order({"fit": order})
        crew._reports.get(timeout=180)  # The helper's first sign of life from within the fit.
        [victim] = helpers()
        victim.kill()
        assert weights(crew) == expected
    assert turns[:2] == [[], [victim]] and len(turns) == 3
    assert not helpers()


def test_a_helper_s_error_keeps_its_kind_and_words_and_ends_all_helpers(tmp_path):
    with pytest.raises(DivergedError, match=r"lower train\.lr"), Crew(2, tmp_path) as crew:
        crew.order({"fit": lambda: known(learner={"kind": "maml"}, train={"lr": 1e6})})
        wait_for(crew.collect, "the helper's error")
    assert not helpers()


def test_helpers_are_few_however_many_cores_there_are_and_end_unused(tmp_path):
    with Crew(64, tmp_path):
        assert 1 < len(helpers()) < 4
    assert not helpers()


SCRIPT = """
import time
from pathlib import Path
from taskloom.core.training.crew import Crew
from tests.core.test_crew import known

endless = known(train=dict(steps=10**7, patience=None, compile="never"))
with Crew(2, Path("{cache}")) as crew:
    crew.order(dict(fit=lambda: endless))
    crew._reports.get()
    print("under way", flush=True)
    time.sleep(600)
"""


def test_a_busy_helper_ends_when_the_process_that_started_it_is_killed(tmp_path, pytestconfig):
    command = [sys.executable, "-c", SCRIPT.format(cache=tmp_path)]
    owner = Process(command, tmp_path / "log", cwd=pytestconfig.rootpath)
    try:
        owner.wait_until(lambda: "under way" in owner.log.read_text(), "the fit")
        [orphan] = owner.descendants()
    finally:
        owner.stop(signal.SIGKILL)
    try:
        wait_until_gone([orphan])
    except TimeoutError:
        orphan.kill()
        raise
    assert "Traceback" not in owner.log.read_text()
