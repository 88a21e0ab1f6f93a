"""From a submitted spec to a plan that a worker can run, or a refusal that says why not."""

from functools import cache, partial

from taskloom.core.features import featuriser_for
from taskloom.core.planning import resolve
from taskloom.service import readings
from taskloom.spec.base import overlay
from taskloom.spec.data import SINE, Source
from taskloom.spec.errors import InputError, roles_needed
from taskloom.spec.experiment import Experiment
from taskloom.store import datasets
from taskloom.store.artifacts import initial_file
from taskloom.store.datasets import StoredReading
from taskloom.store.jobs import Plan
from taskloom.store.store import Store
lazy from taskloom.core.model import Model
lazy from taskloom.core.training.start import starting_from


class Planner:
    """Serves one request, and fetches each data set once however many jobs that makes."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._load = cache(partial(readings.load, store))

    def plan(self, spec: Experiment) -> Plan:
        self._check_downloads(spec.backbone.downloads(), "backbone.model")
        data = self._reading(spec, spec.data, "data")
        if data:
            # The job's spec records the roles given at upload too.
            roles = data.reading.roles.model_dump(exclude_defaults=True)
            spec = Experiment.parse(overlay(spec.given(), {"data": roles}))
        test = self._reading(spec, spec.evaluate.data, "evaluate.data")
        data_file, test_file = (stored.file if stored else None for stored in (data, test))
        warnings = [text for stored in (data, test) if stored for text in stored.reading.warnings]
        dataset = self._load(data_file)
        schema = dataset.schema if dataset else SINE
        if spec.train.init:
            spec = starting_from(
                Model.load(initial_file(self._store, spec.train.init)), spec, schema
            )
            self._check_downloads(spec.backbone.downloads(), "backbone.model")
        if encoder := featuriser_for(schema, spec.backbone, spec.data.encoder).text_encoder:
            self._check_downloads([encoder], "data.encoder")
        resolved = resolve(spec, dataset, self._load(test_file))
        return Plan(resolved, data_file, test_file, warnings)

    def _check_downloads(self, names: list[str], field: str) -> None:
        allowed = self._store.settings.pretrained_models
        if any(name not in allowed for name in names):
            remedy = "ask the operator to add it to TASKLOOM_PRETRAINED_MODELS"
            raise InputError(f"is not one of {allowed}; {remedy}", field)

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
