"""Networks that generate tasks from a patch of real ones."""

from taskloom.core.episodes.known import TaskShape
from taskloom.core.methods.generators.function import FunctionGenerator
from taskloom.core.methods.generators.generator import TaskGenerator
from taskloom.core.methods.generators.image_transform import ImageTransform
from taskloom.core.methods.generators.pointset import PointSet
from taskloom.core.methods.generators.process import ProcessGenerator
from taskloom.core.methods.generators.relabel import Relabel
from taskloom.core.methods.generators.residual import Residual
from taskloom.core.methods.generators.table_transform import TableTransform
from taskloom.spec.methods import Upsampling


def build_generator(spec: Upsampling, shape: TaskShape) -> TaskGenerator:
    generators: dict[str, type[TaskGenerator]] = {
        "pointset": PointSet,
        "relabel": Relabel,
        "residual": Residual,
        "process": ProcessGenerator,
        "function": FunctionGenerator,
        "transform": ImageTransform if shape.is_image else TableTransform,
    }
    return generators[spec.upsampler](spec, shape)
