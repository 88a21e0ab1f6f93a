"""The kinds of problem. Planning reads them too, so their imports of torch are lazy."""

from taskloom.core.problems.new_classes import NewClasses
from taskloom.core.problems.problem import Problem
from taskloom.core.problems.regression import Regression
from taskloom.core.problems.shared_labels import SharedLabels
from taskloom.spec.data import Schema

__all__ = ["PROBLEMS", "Problem", "problem_of"]

PROBLEMS: dict[str, Problem] = {
    problem.name: problem for problem in (Regression(), NewClasses(), SharedLabels())
}


def problem_of(schema: Schema) -> Problem:
    """The problem that data of this form poses, with its targets not yet scaled."""
    return PROBLEMS[schema.problem].of(schema)
