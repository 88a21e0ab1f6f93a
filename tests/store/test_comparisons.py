from taskloom.service.comparison_results import store_results
from taskloom.service.routes.comparisons import get
from taskloom.spec.comparisons import ComparisonSpec
from taskloom.store import comparisons, jobs, leases
from taskloom.store.settings import Settings
from taskloom.store.store import Store
from tests.core.test_intervals import result


def test_reading_a_comparison_writes_nothing_and_the_sweeper_stores_its_result(tmp_path):
    store = Store.open(Settings(home=tmp_path))
    given = {"base": {"data": {"builtin": "sine"}}, "variants": {"a": {}, "b": {}}, "seeds": [0]}
    spec = ComparisonSpec.parse(given)
    plans = {name: [jobs.Plan(run, None, None, [])] for name, [run] in spec.experiments().items()}
    id = comparisons.submit(store, plans, jobs.Submission(None, given))
    for scores in ([1, 2, 3], [2, 3, 5]):
        store_results(store)
        leases.claim(store, "worker", ["auto"]).succeed(result(scores), [])

    read = get(store, id).result
    assert read.variants.keys() == {"a", "b"}
    assert comparisons.get(store, id).result is None
    store_results(store)
    assert comparisons.get(store, id).result == read
