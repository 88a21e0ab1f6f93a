"""From a submitted spec to a plan that a worker can run, or a refusal that says why not."""

from functools import cache, partial

from taskloom.core.planning import resolve
from taskloom.service import readings
from taskloom.spec.base import overlay
from taskloom.spec.data import Source
from taskloom.spec.errors import InputError, roles_needed
from taskloom.spec.experiment import Experiment
from taskloom.store import datasets
from taskloom.store.datasets import StoredReading
from taskloom.store.jobs import Plan
from taskloom.store.store import Store


class Planner:
    """Serves one request, and fetches each data set once however many jobs that makes."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._load = cache(partial(readings.load, store))

    def plan(self, spec: Experiment) -> Plan:
        self._check_backbone(spec)
        data = self._reading(spec, spec.data, "data")
        if data:
            # The job's spec records the roles given at upload too.
            roles = data.reading.roles.model_dump(exclude_defaults=True)
            spec = Experiment.parse(overlay(spec.given(), {"data": roles}))
        test = self._reading(spec, spec.evaluate.data, "evaluate.data")
        data_file, test_file = (stored.file if stored else None for stored in (data, test))
        warnings = [text for stored in (data, test) if stored for text in stored.reading.warnings]
        resolved = resolve(spec, self._load(data_file), self._load(test_file))
        return Plan(resolved, data_file, test_file, warnings)

    def _check_backbone(self, spec: Experiment) -> None:
        allowed = self._store.settings.pretrained_models
        if any(name not in allowed for name in spec.backbone.downloads()):
            remedy = "ask the operator to add it to TASKLOOM_PRETRAINED_MODELS"
            raise InputError(f"is not one of {allowed}; {remedy}", "backbone.model")

    def _reading(self, spec: Experiment, source: Source | None, field: str) -> StoredReading | None:
        if source and source.path is not None:
            remedy = "upload the file to POST /datasets and give its id as `dataset`"
            raise InputError(f"the server opens no paths; {remedy}", f"{field}.path")
        if source is None or source.dataset is None:
            return None
        upload = datasets.get(self._store, source.dataset, f"{field}.dataset")
        try:
            stored = readings.find_or_read(self._store, upload.id, spec.roles(source, upload.roles))
        except InputError as error:
            role = "dataset" if error.field in (None, "file") else error.field
            error.field = f"{field}.{role}"
            raise
        if stored.file is None:
            raise roles_needed(field, stored.reading.summary.header)
        return stored
