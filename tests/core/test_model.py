import numpy as np
import pytest

from taskloom.core.model import Model
from taskloom.core.upsampler import Upsampler
from taskloom.spec.errors import InputError
from tests.core.samples import blobs, lines, pictures, quick_run

NO_AUGMENT = {"kind": "none"}


@pytest.fixture(scope="module")
def regression():
    train = {"steps": 200, "validate_every": 50}
    return quick_run(lines([40] * 100, noise=10), augment=NO_AUGMENT, train=train).outcome().model


@pytest.mark.parametrize("shots", [1, 4, 10, 200])
def test_intervals_cover_new_tasks_for_any_number_of_rows(regression, shots):
    new, inside = lines([shots + 10] * 150, noise=10, seed=1), []
    for x, y in zip(new.x.reshape(150, -1, 2), new.y.reshape(150, -1), strict=True):
        predicted = regression.predict(x[:shots], y[:shots], x[shots:])
        inside.append((predicted.lower <= y[shots:]) & (y[shots:] <= predicted.upper))
    assert 0.85 <= np.mean(inside) <= 0.95


def test_a_loaded_model_predicts_the_same_by_name_or_position(regression):
    x, y = lines().x[:8], lines().y[:5]
    named = [{"x1": second, "x0": first} for first, second in x]
    loaded = Model.load(regression.to_bytes())
    expected = vars(regression.predict(x[:5], y, x[5:]))
    np.testing.assert_equal(vars(loaded.predict(named[:5], y, named[5:])), expected)


def test_with_no_labelled_row_it_gives_the_typical_task(regression):
    prediction = regression.predict([], [], [[500, -3]])
    assert prediction.y == pytest.approx([1000], abs=60)
    assert prediction.lower is None


@pytest.mark.parametrize("learner", ["protonet", "r2d2", "svm", "maml", "meta_sgd", "anil"])
@pytest.mark.parametrize("classes", [2, 9])
def test_any_number_of_classes_and_the_same_answer_alone(learner, classes):
    run = quick_run(blobs(), learner={"kind": learner}, augment=NO_AUGMENT, train={"steps": 3})
    model, new = run.outcome().model, blobs([6] * classes, seed=1)
    labels = np.array(new.unit_names)[new.unit]
    together = model.predict(new.x[::2], labels[::2], new.x[1::2])
    assert together.classes.tolist() == new.unit_names
    assert np.mean(together.y == labels[1::2]) > 1 / classes + 0.4
    alone = model.predict(new.x[::2], labels[::2], new.x[1:2])
    np.testing.assert_allclose(alone.probabilities, together.probabilities[:1], atol=1e-4)


def test_a_photo_is_classified_the_same_alone_as_in_a_batch():
    dataset = pictures()
    model = quick_run(dataset, augment=NO_AUGMENT, train={"steps": 5}).outcome().model
    support = dataset.x[::12], dataset.unit_names
    together, alone = (model.predict(*support, x) for x in (dataset.x[1::12], dataset.x[1:2]))
    assert together.y.tolist() == dataset.unit_names
    np.testing.assert_allclose(alone.probabilities, together.probabilities[:1], atol=1e-4)


@pytest.mark.parametrize(
    ("support_x", "support_y", "x", "field"),
    [
        ([[1, 2]], [1, 2], [[1, 2]], "support.y"),
        ([[1, 2]], ["high"], [[1, 2]], "support.y"),
        ([[1, 2]], [float("nan")], [[1, 2]], "support.y"),
        ([[1]], [1], [[1, 2]], "support.x"),
        ([[1, 2]], [1], [[1, float("inf")]], "x"),
        ([[1, 2]], [1e300], [[1, 2]], "support"),
    ],
)
def test_bad_rows_name_their_field(regression, support_x, support_y, x, field):
    with pytest.raises(InputError) as refused:
        regression.predict(support_x, support_y, x)
    assert refused.value.field == field


def test_other_files_are_refused(regression):
    stored = regression.to_bytes()
    with pytest.raises(InputError, match="holds a Taskloom model"):
        Upsampler.load(stored)
    with pytest.raises(InputError, match="not a whole"):
        Model.load(stored[:-9])
    with pytest.raises(InputError, match="newer"):
        Model.load(stored.replace(b'version\\": 2', b'version\\": 9'))
