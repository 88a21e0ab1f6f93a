import numpy as np
import pytest
import torch
from sklearn.metrics import average_precision_score, roc_auc_score

from taskloom.core.data import read_dataset
from taskloom.core.episodes.real_tasks import sample_tasks
from taskloom.core.model import Model
from taskloom.core.plots.catalogue import Subject, available, draw
from taskloom.core.problems import problem_of
from taskloom.core.tensors.predictive import Answers, Predictive
from taskloom.core.upsampler import Upsampler
from taskloom.sdk import TaskStream
from taskloom.spec.data import Roles
from taskloom.spec.errors import InputError
from tests.assays import HIT, write_screens
from tests.core.samples import default_run

pytestmark = pytest.mark.usefixtures("one_core")
BRIEF = {"train": {"steps": 4, "validate_every": 2}, "evaluate": {"episodes": 10}}


def screens(folder, **options):
    return read_dataset(write_screens(folder / "screens.csv", **options), Roles(**HIT)).dataset


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return screens(tmp_path_factory.mktemp("screens"), tasks=48, labels=("no", "yes"))


@pytest.fixture(scope="module")
def run(dataset, one_core):
    settings = {
        "train": {"steps": 60, "lr": 0.02, "average": 0.5, "validate_every": 30, "folds": 2}
    }
    return default_run(dataset, evaluate={"episodes": 60, "queries": 40}, **settings)


def test_rankings_are_scored_as_scikit_learn_scores_them(dataset):
    rng, problem = np.random.default_rng(0), problem_of(dataset.schema)
    scores, y = rng.integers(0, 5, (40, 12)).astype(float), rng.random((40, 12)) < 0.2
    counted = np.arange(12) < rng.integers(6, 13, (40, 1))
    answers = Answers(
        Predictive(torch.tensor(np.stack([0 * scores, scores], -1))),
        torch.eye(2)[torch.tensor(y).long()],
        torch.tensor(counted)[:, None],
    )
    episodes = [(own[m], s[m]) for own, s, m in zip(y, scores, counted, strict=True)]
    both = [(own, s) for own, s in episodes if 0 < own.sum() < len(own)]
    areas = [roc_auc_score(*each) for each in both]
    gains = [average_precision_score(own, s) - own.mean() for own, s in both]
    assert len(both) < 40
    assert problem.scores(answers)[problem.scorable(answers), 0].tolist() == pytest.approx(areas)
    expected = {"auroc": np.mean(areas), "delta_auprc": np.mean(gains)}
    assert problem.metrics(answers) == pytest.approx(expected)


def test_the_default_learns_what_tasks_share(run):
    result = run.outcome().result
    assert result.metric == "auroc" and "AUROC" in result.verdict
    assert result.interval[0] < result.mean < result.interval[1] <= 1
    assert (
        result.metrics["auroc"] == pytest.approx(result.mean)
        and result.metrics["delta_auprc"] > 0.3
    )
    assert result.mean > result.baselines["logistic_regression"].mean + 0.03
    assert {"fixed_kernel", "deep_kernel"} < set(result.members)
    assert "pooled_forest" in result.baselines


def test_probabilities_match_how_often_new_tasks_are_positive(run, tmp_path):
    """One support decides all of its task's errors, so this needs many tasks."""
    model, new = run.outcome().model, screens(tmp_path, tasks=200, rows=40, seed=2)
    x, y = new.x.reshape(200, 40, 2), new.y.reshape(200, 40)
    answers = (model.predict(own[:16], hit[:16], own[16:]) for own, hit in zip(x, y, strict=True))
    belief = np.concatenate([answer.probabilities[:, 1] for answer in answers])
    truth, bins = y[:, 16:].ravel(), np.digitize(belief, [0.05, 0.2, 0.5])
    for place, slack in enumerate([0.015, 0.06, 0.13, 0.13]):
        own = bins == place
        assert belief[own].mean() == pytest.approx(truth[own].mean(), abs=slack)


@pytest.mark.parametrize("support_y", [[], ["no"] * 3, ["No ", "no", "NO"], [0, 0, False]])
def test_a_support_with_no_positive_still_gets_a_ranking(run, support_y):
    model = Model.load(run.outcome().model.to_bytes())
    support_x = [[-1, 0], [0, 1], [0.2, -1]][: len(support_y)]
    answer = model.predict(support_x, support_y, [[-2, 0], [2.5, 0]])
    assert answer.classes.tolist() == ["no", "yes"] and answer.y[0] == "no"
    assert answer.probabilities[1, 1] > 2 * answer.probabilities[0, 1]


def test_another_label_is_refused_by_its_row(run):
    with pytest.raises(InputError, match=r"support.y: row 2: 'maybe' is none of .*'no', 'yes'"):
        run.outcome().model.predict([[0, 0], [1, 1]], ["no", "maybe"], [[0, 0]])


def test_generated_tasks_move_labels_between_the_rows_of_the_patch(run, dataset):
    upsampler = Upsampler.load(run.outcome().upsampler.to_bytes())
    patch = sample_tasks(run.spec, dataset, "train", 1, seed=3)
    x = np.concatenate([patch.support_x[0], patch.query_x[0]])
    y = np.concatenate([patch.support_y[0], patch.query_y[0]])

    def changed(stray):
        tasks = upsampler.upsample(patch, 20, seed=0, stray=stray)
        new_x = np.concatenate([tasks.support_x, tasks.query_x], 1)
        new_y = np.concatenate([tasks.support_y, tasks.query_y], 1)
        gaps = np.abs(new_x[:, :, None] - x).sum(-1)
        assert gaps.min(2).max() < 1e-4 and ((new_y == "yes").sum(1) == (y == "yes").sum()).all()
        return (new_y != y[gaps.argmin(2)]).mean()

    assert changed(0) == 0 < changed(1) < changed(2)
    with pytest.raises(InputError, match="each generated row is a real one"):
        upsampler.upsample(patch, 1, shots=40, queries=40)
    batch = TaskStream(upsampler, patch, steps=1)[0]
    assert set(batch.query_y.ravel().tolist()) == {0, 1}


def test_every_picture_is_drawn(run, dataset):
    subject = Subject(run.spec, dataset, **vars(run.outcome()))
    assert len(available(subject)) == 4
    assert all(len(draw(name, subject)) > 1000 for name in available(subject))


def test_three_labels_are_scored_by_accuracy(tmp_path):
    dataset = screens(tmp_path, labels=(5, 10, 20))
    outcome = default_run(
        dataset, learner={"kind": "deep_kernel"}, train={"lr": 0.02, "average": 0.5}
    ).outcome()
    assert outcome.result.metric == "accuracy" and outcome.result.mean > 0.55
    assert outcome.result.metrics["auroc"] > 0.8
    answer = outcome.model.predict([[0.5, 0]], [10.0], [[-2, 0]])
    assert answer.classes.tolist() == [5, 10, 20] and answer.y.tolist() == [5]


@pytest.mark.parametrize(
    ("learner", "augment", "regularizers"),
    [("r2d2", "atu", ["cm"]), ("maml", "mlti", ["cm", "taml"]), ("anil", "meta_mix", [])],
)
def test_the_papers_methods_train_on_shared_labels(dataset, learner, augment, regularizers):
    def model(kinds):
        methods = {"learner": {"kind": learner}, "augment": {"kind": augment}}
        kinds = [{"kind": kind} for kind in kinds]
        return default_run(dataset, regularizers=kinds, **methods, **BRIEF).outcome()

    outcome = model(regularizers)
    assert outcome.result.steps == 4 and 0 < outcome.result.mean <= 1
    if regularizers:
        assert outcome.result.curve[1].loss > model([]).result.curve[1].loss


def test_tasks_that_each_have_one_label_cannot_be_scored(dataset):
    flat = type(dataset)(
        dataset.schema, dataset.x, 1.0 * (dataset.unit % 2), dataset.unit, dataset.unit_names
    )
    with pytest.raises(InputError, match="no held-out task has both labels"):
        default_run(flat, learner={"kind": "fixed_kernel"}, augment={"kind": "none"}).outcome()
