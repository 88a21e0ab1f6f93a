import numpy as np
import pytest
import torch
from rdkit import Chem, DataStructs
from rdkit.Chem import rdFingerprintGenerator
from scipy.stats import spearmanr
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern

from taskloom.core.data import read_dataset
from taskloom.core.data.cells import encode_inputs
from taskloom.core.episodes.real_tasks import sample_tasks
from taskloom.core.features import featuriser_for, molecules
from taskloom.core.methods import kernel_head
from taskloom.core.model import Model
from taskloom.core.planning import resolve
from taskloom.core.plots.catalogue import Subject, available, draw
from taskloom.core.problems import PROBLEMS
from taskloom.core.tensors.counts import SLOTS, tanimoto, unpacked
from taskloom.core.upsampler import Upsampler
from taskloom.spec.data import Roles
from taskloom.spec.errors import InputError
from taskloom.spec.methods import Mlp
from tests.assays import LEFT, OUTCOME, POTENCY, SMILES, potency, write_molecules, write_table
from tests.core.samples import default_run, spec_for

pytestmark = pytest.mark.usefixtures("one_core")
BRIEF = {"train": {"steps": 4, "validate_every": 2}, "evaluate": {"episodes": 10}}


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return write_molecules(tmp_path_factory.mktemp("molecules") / "assays.csv")


@pytest.fixture(scope="module")
def dataset(table):
    return read_dataset(table, Roles(**POTENCY)).dataset


@pytest.fixture(scope="module")
def run(dataset, table, one_core):
    settings = {
        "train": {"steps": 30, "lr": 3e-3, "average": 0.5, "validate_every": 15, "folds": 2},
        "augment": {"kind": "tu"},
    }
    return default_run(
        dataset, cache=table.parent, evaluate={"episodes": 12, "queries": 30}, **settings
    )


@pytest.fixture
def featuriser(dataset):
    return featuriser_for(dataset.schema, Mlp(kind="mlp"))


def features(featuriser, smiles):
    return featuriser(encode_inputs(smiles, featuriser.schema))


def finished(work):
    try:
        while True:
            next(work)
    except StopIteration as end:
        return end.value


@pytest.mark.parametrize(
    "spellings",
    [
        ["CC(=O)Oc1ccccc1C(=O)O", "OC(=O)C1=CC=CC=C1OC(C)=O", "[Na+].CC(=O)Oc1ccccc1C([O-])=O"],
        [
            "CN(C)CCc1ccccc1",
            "Cl.CN(C)CCc1ccccc1",
            "[Cl-].C[NH+](C)CCc1ccccc1",
            "[H]C([H])(N(C)C)Cc1ccccc1",
        ],
        ["O=[N+]([O-])c1ccccc1", "O=N(=O)c1ccccc1", " c1ccccc1[N+](=O)[O-].O "],
    ],
)
def test_salts_and_spellings_of_one_molecule_have_the_same_features(featuriser, spellings):
    first, *others, stranger = features(featuriser, [*spellings, "C1CCCCC1"])
    assert all(np.array_equal(first, other) for other in others)
    assert not np.array_equal(first, stranger)


def test_packed_counts_are_rdkits_fingerprint(featuriser):
    smiles = [*SMILES[::9], "C" * 40]
    counts = unpacked(torch.tensor(features(featuriser, smiles)[:, -SLOTS:]))
    morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
    parsed = [Chem.MolFromSmiles(each) for each in smiles]
    assert np.allclose(counts.square(), [morgan.GetCountFingerprintAsNumPy(m) for m in parsed])
    bits, flags = [morgan.GetFingerprint(m) for m in parsed], counts[None].sign()
    expected = [DataStructs.BulkTanimotoSimilarity(each, bits) for each in bits]
    assert np.allclose(tanimoto(flags, flags)[0], expected, atol=1e-6)


def test_the_kernel_head_is_scikit_learns_process():
    rng = np.random.default_rng(0)
    x, y = torch.tensor(rng.normal(size=(1, 20, 4))), torch.tensor(rng.normal(size=(1, 12, 1)))
    support, query = (kernel_head.Inputs.of(each, 0) for each in x.split([12, 8], 1))
    gram, cross = (kernel_head.usual_kernel(support, each) for each in (support, query))
    fitted = kernel_head.conditioned(PROBLEMS["regression"], gram, 0.2, 0 * y, y)
    mean, variance = kernel_head.posterior(PROBLEMS["regression"], fitted, cross, 0 * y[:, :8], 1.5)
    kernel = ConstantKernel(0.5) + 0.25 * Matern(2) + 0.5 * Matern(4) + 0.25 * Matern(1)
    oracle = GaussianProcessRegressor(kernel, alpha=0.2001, optimizer=None)
    expected, std = oracle.fit(x[0, :12], y[0, :, 0]).predict(x[0, 12:], return_std=True)
    scale = (4 + y.numpy().ravel() @ oracle.alpha_) / (4 + 12)
    assert np.allclose(mean.ravel(), expected) and np.allclose(variance.ravel(), scale * std**2)


def test_features_are_cached_in_little_room(featuriser, dataset, tmp_path):
    first = finished(featuriser.dataset(dataset, tmp_path, "cpu"))
    assert np.array_equal(
        first.x, features(featuriser, [dataset.strings[int(at)] for at in dataset.x[:, 0]])
    )
    [file] = (tmp_path / "features").iterdir()
    assert file.stat().st_size < 200 * len(dataset.strings)
    work = featuriser.dataset(dataset, tmp_path, "cpu")
    with pytest.raises(StopIteration) as end:  # With nothing to work on, it reports no progress.
        next(work)
    assert np.array_equal(end.value.value.x, first.x)


def test_the_default_keeps_an_untrained_member_and_beats_what_sees_one_assay(run):
    result = run.outcome().result
    assert result.members["fixed_kernel"].weight > 0 and "pooled_forest" in result.baselines
    for name in ("random_forest", "tanimoto_neighbours"):
        assert result.mean < result.baselines[name].mean < result.baselines["support_mean"].mean


def test_a_stored_model_takes_smiles(run):
    model, truth = Model.load(run.outcome().model.to_bytes()), potency(99)
    assert "Morgan" in model.info.featuriser and model.info.example.columns[0].kind == "molecule"
    answer = model.predict(SMILES[::11], truth[::11], [{"SMILES": each} for each in SMILES])
    assert spearmanr(answer.y, truth).statistic > 0.7
    assert np.array_equal(
        answer.y, run.outcome().model.predict(SMILES[::11], truth[::11], SMILES).y
    )


@pytest.mark.parametrize(
    ("cell", "reason"),
    [
        ("c1ccccc", "does not parse"),
        ("CC O", "does not parse"),
        ("CCé", "does not parse"),
        ("C(C)(C)(C)(C)C", "valence"),
        ("C" * 2001, "limit of 2,000"),
        (None, "blank"),
        (7, "one string, not int"),
    ],
    ids=lambda each: str(each)[:20],
)
def test_a_bad_molecule_is_named_by_its_row(run, cell, reason):
    with pytest.raises(InputError, match=f"x: row 2, column 'smiles': .*{reason}"):
        run.outcome().model.predict(SMILES[:2], [6, 7], [["CCO"], [cell]])


def test_generated_tasks_have_real_molecules_and_new_targets(run, dataset):
    upsampler = Upsampler.load(run.outcome().upsampler.to_bytes())
    patch = sample_tasks(run.spec, dataset, "train", 1, seed=0)
    real = dict(zip(patch.support_x.ravel(), patch.support_y.ravel(), strict=True))
    real |= dict(zip(patch.query_x.ravel(), patch.query_y.ravel(), strict=True))

    def agreement(stray):
        tasks = upsampler.upsample(patch, 30, seed=0, stray=stray)
        before = [real[smiles] for smiles in tasks.query_x.ravel()]
        return np.corrcoef(before, tasks.query_y.ravel())[0, 1]

    assert set(real) < set(SMILES) and upsampler.info.photos is None
    assert agreement(0) == pytest.approx(1) and 0.95 > agreement(1) > agreement(2) > 0
    subject = Subject(run.spec, dataset, **vars(run.outcome()))
    assert available(subject) == ["learning", "fit"] and len(draw("fit", subject)) > 1000


@pytest.mark.parametrize("learner", ["maml", "r2d2"])
def test_cm_and_atu_train_on_active_and_inactive(table, learner):
    dataset = read_dataset(table, Roles(**OUTCOME)).dataset
    methods = {"learner": {"kind": learner}, "regularizers": [{"kind": "cm"}]}
    outcome = default_run(dataset, cache=table.parent, **methods, **BRIEF).outcome()
    answer = outcome.model.predict(SMILES[:2], ["active", "inactive"], SMILES[2:5])
    assert answer.classes.tolist() == ["inactive", "active"] and outcome.result.steps == 4


def test_molecules_may_stand_beside_other_columns_or_be_classes(tmp_path):
    rows = [
        [LEFT[at // 10], smiles, "ab"[at % 2], at % 7, SMILES[at * 7 % 120] if at % 3 else ""]
        for at, smiles in enumerate(SMILES)
    ]
    path = write_table(tmp_path / "t.csv", ["series", "smiles", "plate", "dose", "partner"], rows)
    dataset = read_dataset(path, Roles(label="series")).dataset
    settings = {"learner": {"kind": "deep_kernel"}, "episode": {"ways": 2}} | BRIEF
    run = default_run(dataset, cache=tmp_path, **settings)
    assert run.outcome().result.mean > 0.6
    tasks = run.outcome().upsampler.upsample(sample_tasks(run.spec, dataset, "train", 2, 0), 3)
    given = {(*row[1:4], row[4] or None) for row in rows}
    assert {tuple(row) for row in tasks.query_x.reshape(-1, 4)} < given


@pytest.mark.parametrize(
    ("section", "reason"),
    [
        ({"learner": {"kind": "gp"}}, "takes no molecules"),
        ({"augment": {"kind": "atu", "upsampler": "process"}}, "cannot be made up, use relabel"),
        ({"augment": {"kind": "mlti"}}, "changes inputs"),
        ({"episode": {"order": "smiles"}}, "not an input of numbers"),
    ],
)
def test_what_cannot_work_on_molecules_is_refused(dataset, section, reason):
    with pytest.raises(InputError, match=reason):
        resolve(spec_for(dataset, **section), dataset)


def test_test_data_that_repeats_training_assays_is_refused(dataset, tmp_path):
    """The two files number their molecules differently."""
    copy = read_dataset(write_molecules(tmp_path / "two.csv", assays=2), Roles(**POTENCY)).dataset
    with pytest.raises(InputError, match="has the same rows as"):
        resolve(spec_for(dataset, evaluate={"data": {"path": "two"}}), dataset, copy)


def test_without_rdkit_the_extra_is_named(table, monkeypatch):
    monkeypatch.setattr(molecules, "find_spec", lambda name: None)
    molecules._require_rdkit.cache_clear()
    with pytest.raises(InputError, match="molecules extra"):
        read_dataset(table, Roles(**POTENCY))
