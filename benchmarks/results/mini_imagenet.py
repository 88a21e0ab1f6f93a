"""The ATU paper's headline setting: miniImageNet at 84 px, from 12 training classes."""

from benchmarks.results.few_tasks import RIVALS
from benchmarks.results.study import Study, Table, shown, shown_gain

DATA = {"path": "mini_imagenet_s", "image_size": 84}
NAMES = {"none": "No augmentation", "atu": "Default (ATU)", "mlti": "MLTI"}
DEFAULTS = {"data": DATA, "evaluate": {"episodes": 1000, "shots": 1, "more_shots": [5]}}


def rows(study):
    compared = study.compared()
    for variant, results in study.results().items():
        at_five = sum(each.by_shots[5].mean for each in results) / len(results)
        yield {
            "Training": study.title,
            "Method": NAMES[variant],
            "1 shot": shown("accuracy", compared.variants[variant].mean),
            "5 shots": shown("accuracy", at_five),
            "Change at 1 shot": shown_gain(compared, variant) if variant != "none" else "",
        }


PAPER = {
    "preset": "mini_imagenet_s",
    "data": DATA,
    "train": {"steps": 1000, "validate_every": 1000},
    "evaluate": {"episodes": 200, "more_shots": [5]},
}
RESIDUAL = {"none": {}, "atu": {"augment": {"kind": "atu"}}}
TABLES = {
    "mini_imagenet_s": Table([Study("The defaults", DEFAULTS, RIVALS)], rows),
    "mini_imagenet_maml": Table([Study("MAML", PAPER, RESIDUAL, seeds=(0,))], rows),
}
