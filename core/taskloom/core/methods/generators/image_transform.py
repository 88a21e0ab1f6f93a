"""New classes of images: an old class under one transformation that all its examples share."""

from collections.abc import Iterator

import torch
from torch import Tensor

from taskloom.core.episodes.source import Episodes
from taskloom.core.methods.generators import warps
from taskloom.core.methods.generators.steered import Steer, Steered, parents
from taskloom.core.methods.generators.symmetries import drawn_symmetry, symmetries
from taskloom.core.tensors.batch import TaskBatch
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.size import Size

THUMBNAIL = 4
CODE = (4, 2 * warps.KNOTS**2, 12)
"""Parameters of a class's linear map, smooth warp and colour map."""
# Standard deviations, where an image and its values both span -1 to 1.
CLASS_LINEAR, CLASS_WARP, CLASS_COLOUR = 0.15, 0.12, 0.15
OWN_LINEAR, OWN_WARP, OWN_SHIFT, OWN_LIGHT = 0.08, 0.03, 0.08, 0.1


class ImageTransform(Steered):
    description = (
        "Turns, warps and recolours each class of the patch into a new class, and varies each "
        "example a little. It holds no real example."
    )
    proposals = 1

    @property
    def steering_widths(self) -> tuple[int, int]:
        return sum(CODE), THUMBNAIL**2 * self.shape.inputs[2]

    def fit(self, train: Episodes, validation: Episodes, random: Random) -> Iterator[int]:
        self.fitted = {"symmetries": symmetries(train, random)}
        yield 0

    def decode(
        self,
        steer: Steer,
        patch: TaskBatch | None,
        count: int,
        size: Size,
        stray: float,
        random: Random,
    ) -> TaskBatch:
        assert patch is not None
        x = patch.by_class()[parents(patch, count, random)].flatten(0, 1)
        classes, each = x.shape[:2]
        looks = warps.thumbnails(x.mean(1), THUMBNAIL).flatten(1)
        linear, warp, colour = (stray * steer(random.normal(classes, sum(CODE)), looks)).split(
            CODE, 1
        )
        images = warps.warped(x.flatten(0, 1), self._knots(linear, warp, each, stray, random))
        if x.shape[-1] == 3:
            images = warps.recoloured(images, *_colour_map(colour, each, stray, random))
        return TaskBatch.of_classes(images.unflatten(0, (count, size.ways, each)), size.shots)

    def _knots(
        self, linear: Tensor, warp: Tensor, each: int, stray: float, random: Random
    ) -> Tensor:
        """`[classes * each, KNOTS**2, 2]`"""
        classes = len(linear)

        def own(*shape: int) -> Tensor:
            return stray * random.normal(classes, each, *shape)

        def symmetry(examples: int, chances: Tensor | float) -> Tensor:
            return drawn_symmetry(stray * chances, random, classes, examples)

        knots = warps.resting_knots(random.device) + CLASS_WARP * warp.view(classes, 1, -1, 2)
        knots = (knots + OWN_WARP * own(warps.KNOTS**2, 2)) @ symmetry(1, 1.0)
        knots = knots + knots @ (CLASS_LINEAR * linear.view(-1, 1, 2, 2) + OWN_LINEAR * own(2, 2))
        knots = knots @ symmetry(each, self.fitted["symmetries"]) + OWN_SHIFT * own(1, 2)
        return knots.flatten(0, 1)


def _colour_map(code: Tensor, each: int, stray: float, random: Random) -> tuple[Tensor, Tensor]:
    """For each example: its class's hue and colour balance, under a light of its own."""
    classes = len(code)
    matrix, shift = (CLASS_COLOUR * code).view(classes, 1, 3, 4).split([3, 1], -1)
    hue = warps.hue_rotation(stray * random.uniform(classes, 1, low=-torch.pi, high=torch.pi))
    contrast, brightness = stray * OWN_LIGHT * random.normal(2, classes, each, 1, 1)
    return ((hue + matrix) * (1 + contrast)).flatten(0, 1), (shift + brightness).flatten(0, 1)
