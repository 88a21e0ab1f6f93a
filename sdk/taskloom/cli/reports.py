"""Results and resources, written out for people or as JSON."""

from pydantic import BaseModel

from taskloom.cli.progress import progress_bar
from taskloom.cli.terminal import note, say, table
from taskloom.sdk import Comparison, Dataset, Job, Model, Upsampler, Worker
from taskloom.spec.comparisons import ComparisonResult
from taskloom.spec.results import Metric, Result, Score


def show(item: BaseModel | None, as_json: bool = False) -> None:
    match item:
        case BaseModel() if as_json:
            print(item.model_dump_json(indent=2))
        case Result():
            _result(item)
        case ComparisonResult():
            _comparison(item)
        case BaseModel():
            table(["", ""], ((k, v) for k, v in details(item).items() if v is not None))
            for warning in getattr(item, "warnings", ()):
                say(f"warning: {warning}", "yellow")
            show(getattr(item, "result", None))


def follow(work: Job | Comparison, timeout: float | None = None) -> None:
    """Wait under a progress bar. Ctrl-C stops the waiting and not the work."""
    try:
        with progress_bar() as bar:
            if isinstance(work, Job):
                work.wait(timeout, bar.job)
            else:
                work.wait(timeout, bar.comparison)
    except KeyboardInterrupt:
        note(f"It is still running. To stop it: taskloom {work.route[1:]} cancel {work.id}")
        raise


def overview(item: BaseModel) -> dict[str, object]:
    """A resource as a line of a list."""
    line: dict[str, object] = {}
    match item:
        case Dataset(summary=summary):
            line = {"name": item.name, "rows": summary.rows}
            line |= {"tasks": summary.tasks, "classes": summary.classes}
        case Job(spec=spec, result=result):
            learner = spec.learner.kind if spec.learner else None
            line = {"name": spec.name, "state": item.state}
            line |= {"learner": learner, "augment": spec.augment.kind}
            line["score"] = _own_score(result) if result else None
        case Comparison():
            line = {"name": item.spec.base.get("name"), "state": item.state}
            line["variants"] = ", ".join(item.jobs)
        case Model(info=info):
            line = {
                "name": info.name,
                "learner": info.learner,
                "problem": info.example.problem,
                "job": item.job,
            }
        case Upsampler(info=info):
            line = {
                "name": info.name,
                "kind": info.kind,
                "problem": info.example.problem,
                "job": item.job,
            }
        case Worker():
            line = {"host": item.host, "device": item.device, "alive": item.alive, "job": item.job}
    fields = dict(item)
    return {"id": fields["id"], **line, "created": f"{fields['created_at'].astimezone():%F %R}"}


def details(item: BaseModel) -> dict[str, object]:
    more: dict[str, object] = {}
    match item:
        case Dataset(summary=summary):
            more = {"columns": ", ".join(summary.header) or None, "groups": summary.groups}
            more |= {"smallest": summary.smallest, "largest": summary.largest}
            more |= {f"left out: {reason}": rows for reason, rows in summary.dropped.items()}
        case Job():
            more = {"waiting": item.waiting, "model": item.model, "upsampler": item.upsampler}
        case Comparison():
            more = {f"jobs: {name}": ", ".join(ids) for name, ids in item.jobs.items()}
        case Model(info=info) | Upsampler(info=info):
            more = {"inputs": ", ".join(c.name for c in info.example.columns) or info.example.shape}
            more |= info.model_dump(exclude={"example", "quality"})
            more |= {name: f"{value:.2f}" for name, value in getattr(info, "quality", None) or ()}
    error = getattr(item, "error", None)
    return overview(item) | more | {"error": error and error.message}


def _result(result: Result) -> None:
    if result.metric and result.mean is not None:
        baselines = [
            (name.replace("_", " "), _score(s, result.metric))
            for name, s in result.baselines.items()
        ]
        by_shots = [
            (f"learner, {shots} shots", _score(score, result.metric))
            for shots, score in result.by_shots.items()
        ]
        header = ["", f"{result.metric} on held-out tasks (95% interval)"]
        table(header, [("learner", _own_score(result)), *baselines, *by_shots])
    if result.metric and result.members:
        members = [
            (name, _score(member, result.metric), f"{member.weight:.0%}")
            for name, member in result.members.items()
        ]
        table(["member", "across folds", "weight"], members)
    if result.metrics:
        say(", ".join(f"{name} {value:.3g}" for name, value in result.metrics.items()))
    say(result.verdict, "bold")
    if result.quality:
        say("Generated tasks: " + ", ".join(f"{k} {v:.2f}" for k, v in result.quality))
    for line in result.notes:
        say(f"note: {line}")


def _comparison(result: ComparisonResult) -> None:
    def difference(name: str) -> str | None:
        found = result.differences.get(name)
        return _score(found, result.metric, "+") if found else None

    def validation(name: str) -> str | None:
        found = result.validation.get(name)
        return None if found is None else _number(found, result.metric)

    rows = [
        (name, validation(name), _score(score, result.metric), difference(name))
        for name, score in result.variants.items()
    ]
    test = f"test {result.metric} (95% interval)"
    table(["variant", "validation", test, f"difference from {result.reference}"], rows)
    say(result.verdict, "bold")


def _own_score(result: Result) -> str | None:
    if result.metric is None or result.mean is None:
        return None
    return _score(Score.model_validate(result, from_attributes=True), result.metric)


def _score(score: Score, metric: Metric, sign: str = "") -> str:
    mean = _number(score.mean, metric, sign)
    if score.interval:
        return f"{mean} ({' to '.join(_number(end, metric, sign) for end in score.interval)})"
    return mean if score.ci95 is None else f"{mean} ± {_number(score.ci95, metric)}"


def _number(value: float, metric: Metric, sign: str = "") -> str:
    return f"{value:{sign}.1%}" if metric == "accuracy" else f"{float(f'{value:.3g}'):{sign}g}"
