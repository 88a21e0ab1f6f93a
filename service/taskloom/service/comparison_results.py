"""A comparison's result follows from those of its jobs. Reading one never writes."""

from taskloom.spec.resources import ComparisonResource
from taskloom.store import comparisons
from taskloom.store.store import Store
lazy from taskloom.core.scoring.comparison import compare


def with_result(store: Store, comparison: ComparisonResource) -> ComparisonResource:
    """Works it out, if every job is done and the sweeper has not stored it yet."""
    if comparison.state == "succeeded" and comparison.result is None:
        results = comparisons.job_results(store, comparison)
        comparison.result = compare(results, comparison.spec.reference_name)
    return comparison


def store_results(store: Store) -> None:
    for id in comparisons.awaiting_result(store):
        if result := with_result(store, comparisons.get(store, id)).result:
            comparisons.save_result(store, id, result)
