import numpy as np
import pytest
from scipy import stats

from taskloom.core.scoring.comparison import compare
from taskloom.core.scoring.intervals import Evidence, by_cluster
from taskloom.core.scoring.verdict import verdict
from taskloom.spec.results import HeldOut, Result, Score
from tests.core.samples import lines, quick_run


def held_out(scores):
    return {f"t{index}": HeldOut(mean=score, weight=1) for index, score in enumerate(scores)}


def result(scores, validation=1.0):
    return Result(
        metric="mse",
        mean=np.mean(scores),
        validation=validation,
        verdict="",
        held_out=held_out(scores),
        baselines={"ridge": Score(mean=100, ci95=1)},
    )


def test_more_episodes_of_the_same_tasks_do_not_narrow_the_interval():
    scores = np.array([1.0, 2.0, 4.0, 8.0, 3.0, 5.0])
    units = np.tile(np.arange(6), 500)
    difference = Evidence("mse", by_cluster(scores[units], units, list("abcdef"))).difference()
    assert difference.interval == pytest.approx(stats.ttest_1samp(scores, 0).confidence_interval())


def test_tasks_of_one_group_count_once():
    assert set(by_cluster(np.ones(4), np.arange(4), ["a", "a", "b", "b"])) == {"a", "b"}


@pytest.mark.parametrize("tasks", [2, 5, 24])
@pytest.mark.parametrize("skew", [0.3, 1.0, 1.5])
def test_the_interval_of_a_squared_error_is_positive_and_holds_the_true_one(tasks, skew):
    """Real tasks' errors are about log-normal, with a spread of 0.3 to 1.5."""
    errors = np.random.default_rng(0).lognormal(-(skew**2) / 2, skew, (400, tasks))
    low, high = np.transpose([Evidence("mse", held_out(each)).score().interval for each in errors])
    assert low.min() > 0
    assert np.mean((low <= 1) & (high >= 1)) >= 0.85
    assert tasks < 24 or np.median(high / low) < 5


def nearest_mean_scores(means, rng, episodes=300, ways=3, queries=5):
    """One shot, by plain numpy: each way's accuracy, and its class."""
    units = np.argsort(rng.random((episodes, len(means))), 1)[:, :ways]
    x = means[units][:, :, None] + rng.normal(size=(episodes, ways, 1 + queries, means.shape[1]))
    distances = np.square(x[:, :, 1:, None] - x[:, None, None, :, 0]).sum(-1)
    return (distances.argmin(-1) == np.arange(ways)[:, None]).mean(-1), units


@pytest.mark.parametrize("classes", [4, 6, 15])
@pytest.mark.parametrize("apart", [1.0, 2.5])
def test_the_interval_of_an_accuracy_holds_over_redrawn_classes(classes, apart):
    rng, intervals = np.random.default_rng(0), []
    truth = nearest_mean_scores(rng.normal(0, apart, (1000, 4)), rng, 5000)[0].mean()
    for _ in range(150):
        scores, units = nearest_mean_scores(rng.normal(0, apart, (classes, 4)), rng)
        own = by_cluster(scores, units, list(map(str, range(classes))))
        intervals.append(Evidence("accuracy", own, units_meet=True).score().interval)
    low, high = np.transpose(intervals)
    assert 0 <= low.min() < high.max() <= 1
    assert np.mean((low <= truth) & (truth <= high)) >= 0.9
    assert classes < 15 or np.median(high - low) < 0.25


def test_one_test_task_has_no_interval_and_the_verdict_says_why():
    result = quick_run(lines(), data={"split": {"test": 1}}).outcome().result
    assert result.mean > 0 and result.ci95 is result.interval is None
    assert "only 1 task" in result.verdict


@pytest.mark.parametrize(("by_task", "by_seed"), [(1, 0.05), (0.05, 1), (1, 0.4)])
def test_paired_intervals_cover_the_true_difference(by_task, by_seed):
    rng, covered = np.random.default_rng(0), []
    for _ in range(100):
        base = rng.normal(50, 10, (3, 8))
        effect = 2 + rng.normal(0, by_task, 8) + rng.normal(0, by_seed, (3, 1))
        runs = {"a": list(map(result, base)), "b": list(map(result, base + effect))}
        difference = compare(runs, "a").differences["b"]
        covered.append(abs(difference.mean - 2) <= difference.ci95)
        assert difference.ci95 < 7
    assert np.mean(covered) >= 0.9


def test_a_comparison_chooses_on_validation_even_where_the_test_disagrees():
    runs = {"a": [result([1, 2, 3], validation=5)], "b": [result([4, 5, 6.1], validation=4)]}
    compared = compare(runs, "a")
    assert compared.chosen == "b"
    assert compared.variants["a"].mean == 2
    assert '"b" (5.033) is behind "a" (2)' in compared.verdict


@pytest.mark.parametrize("metric", ["mse", "accuracy"])
def test_the_verdict_is_one_sentence_that_agrees_with_a_paired_t_test(metric):
    rng, seen = np.random.default_rng(0), set()
    for _ in range(200):
        rival = rng.uniform(0.4, 0.6, 6)
        own = rival + rng.normal(rng.normal(0, 0.03), 0.02, 6)
        words = verdict(
            Evidence(metric, held_out(own)), {"ridge": Evidence(metric, held_out(rival))}
        )
        test = stats.ttest_rel(own, rival)
        is_better = (test.statistic > 0) == (metric == "accuracy")
        lead = "is ahead of the best" if is_better else "A baseline wins"
        expected = lead if test.pvalue < 0.05 else "cannot tell"
        assert expected in words and ". " not in words
        seen.add(expected)
    assert len(seen) == 3
