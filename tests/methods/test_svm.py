import numpy as np
import pytest
import torch
from scipy.optimize import Bounds, LinearConstraint, minimize

from taskloom.core.methods.learners import crammer_singer, svm_kernel
from taskloom.core.methods.learners.crammer_singer import dual_variables
from taskloom.core.tensors.randomness import Random

WAYS = 3


def problem(name):
    random = Random(0)
    x = random.normal(2, 9, 12 if name == "wide" else 4).double()
    y = torch.eye(WAYS).double().repeat(2, 3, 1)
    match name:
        case "duplicates":
            x[:, 3:6] = x[:, :3]
        case "one example in two classes":
            x[:, 1] = x[:, 0]
        case "all the same":
            x = torch.ones_like(x)
        case "zeros":
            x = torch.zeros_like(x)
        case "soft labels":
            y = y.lerp(y.roll(1, 1), random.uniform(2, 9, 1).double())
        case "an empty class":
            y = torch.eye(WAYS).double()[[0, 1] * 4 + [0]].expand(2, -1, -1)
        case "large":
            x = 10 * x[..., :2]
    return x, y


PROBLEMS = [
    "tall",
    "wide",
    "duplicates",
    "one example in two classes",
    "all the same",
    "zeros",
    "soft labels",
    "an empty class",
    "large",
]


def by_scipy(x, y, cost):
    """The quadratic programme as MetaOptNet writes it."""
    examples, linear = len(x), y.numpy().ravel()
    quadratic = np.kron((x @ x.T).numpy(), np.eye(WAYS)) + np.eye(examples * WAYS)
    solved = minimize(
        lambda a: (a @ quadratic @ a / 2 - linear @ a, quadratic @ a - linear),
        np.zeros_like(linear),
        jac=True,
        method="SLSQP",
        bounds=Bounds(ub=cost * linear),
        constraints=LinearConstraint(np.kron(np.eye(examples), np.ones(WAYS)), 0, 0),
        options={"ftol": 1e-16, "maxiter": 1000},
    )
    return torch.from_numpy(solved.x).view(examples, WAYS)


@pytest.fixture(params=["factored", "iterative", "newton"])
def route(request, monkeypatch):
    """Send small problems down the routes that large ones and hard ones take."""
    if request.param == "iterative":
        monkeypatch.setattr(svm_kernel, "FACTORED_EXAMPLES", 0)
    if request.param == "newton":
        monkeypatch.setattr(crammer_singer, "GUESSES", 1)
        monkeypatch.setattr(crammer_singer, "FIRST_GUESS_STEPS", 1)


@pytest.mark.parametrize("cost", [0.1, 10.0])
@pytest.mark.parametrize("name", PROBLEMS)
def test_the_solution_agrees_with_scipy(name, cost, route):
    x, y = problem(name)
    x.requires_grad_()
    found = dual_variables(x, y, cost)
    expected = torch.stack([by_scipy(*task, cost) for task in zip(x.detach(), y, strict=True)])
    torch.testing.assert_close(found, expected, atol=1e-6, rtol=0)
    assert torch.autograd.grad(found.square().sum(), x)[0].isfinite().all()


@pytest.mark.parametrize("name", ["tall", "wide", "soft labels", "duplicates"])
def test_the_gradient_agrees_with_differences_of_scipys_solutions(name, route):
    x, y = (each[:1] for each in problem(name))
    random, nudge = Random(1), 1e-4
    direction, pull = random.normal(*x.shape).double(), random.normal(*y.shape).double()
    up, down = (by_scipy((x + step * direction)[0], y[0], 0.1) for step in (nudge, -nudge))
    (gradient,) = torch.autograd.grad(dual_variables(x.requires_grad_(), y, 0.1), x, pull)
    expected = ((up - down) * pull).sum().item() / (2 * nudge)
    assert (gradient * direction).sum().item() == pytest.approx(expected, rel=1e-3)


def test_many_rows_need_no_square_matrix_and_reach_the_optimum():
    random, labels = Random(0), torch.arange(2000) % 4
    x = (random.normal(2000, 6) + random.normal(4, 6)[labels]).double()[None]
    y = torch.eye(4).double()[labels][None]
    assert svm_kernel.Kernel(x, 4).gram is None
    a = dual_variables(x, y, 0.1)
    assert (a <= 0.1 * y + 1e-8).all() and a.sum(-1).abs().max() < 1e-8
    # Optimal: in each row, whatever could still grow has the lowest pull.
    pull = y - a - x @ (x.mT @ a)
    assert (pull - pull.amin(-1, keepdim=True))[a < 0.1 * y - 1e-7].max() < 1e-6


@pytest.mark.parametrize("scale", [1e-6, 1e4, 1e7])
@pytest.mark.parametrize("cost", [1e-9, 1e6])
def test_extreme_scales_give_finite_answers(scale, cost):
    x, y = (each.float() for each in problem("one example in two classes"))
    x = (scale * x).requires_grad_()
    head = x.mT @ dual_variables(x, y, cost)
    assert head.isfinite().all() and torch.autograd.grad(head.sum(), x)[0].isfinite().all()


def test_a_diverged_task_gives_nan_and_spoils_no_other(route):
    x, y = problem("tall")
    expected = dual_variables(x, y, 0.1)[1]
    x[0, 0, 0] = torch.nan
    found = dual_variables(x, y, 0.1)
    assert found[0].isnan().any()
    torch.testing.assert_close(found[1], expected)
