"""The ATU paper's headline setting: miniImageNet at 84 px, from 12 training classes."""

from benchmarks.results.few_tasks import DEFAULT
from benchmarks.results.study import Study, Table, shown, shown_gain

VARIANTS = DEFAULT | {"mlti": {"augment": {"kind": "mlti"}}}
NAMES = {"none": "No augmentation", "atu": "Default (ATU)", "mlti": "MLTI"}
SPEC = {
    "data": {"path": "mini_imagenet_s", "image_size": 84},
    "evaluate": {"episodes": 1000, "shots": 1, "more_shots": [5]},
}


def rows(study):
    compared = study.compared()
    for variant, results in study.results().items():
        at_five = sum(each.by_shots[5].mean for each in results) / len(results)
        yield {
            "Method": NAMES[variant],
            "1 shot": shown("accuracy", compared.variants[variant].mean),
            "5 shots": shown("accuracy", at_five),
            "Change at 1 shot": shown_gain(compared, variant) if variant != "none" else "",
        }


TABLES = {"mini_imagenet_s": Table([Study("mini_imagenet_s", SPEC, VARIANTS, seeds=(0,))], rows)}
