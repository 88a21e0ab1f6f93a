"""New classes of one picture each: its examples are views of it, in very different colours.

With few classes a learner keeps only what tells those apart. Telling any picture from any other
takes more. The idea is that of ProtoTransfer (Medina et al. 2020).
"""

from taskloom.core.methods.generators import views, warps
from taskloom.core.tensors.batch import TaskBatch
from taskloom.core.tensors.randomness import Random

MOST_WAYS = 64
LEAST_SIDE = 0.7
# With weaker changes, a picture's colours alone would give it away.
RELIGHTING, GREY = 0.6, 0.3


def single_picture_tasks(batch: TaskBatch, random: Random) -> TaskBatch:
    """Half the batch's pictures, each seen twice, in as few tasks as may be: so with many ways."""
    pictures = batch.pooled().x.flatten(0, 1)
    tasks = -(-(len(pictures) // 2) // MOST_WAYS)
    ways = len(pictures) // 2 // tasks
    twice = pictures[random.permutations(len(pictures))[: tasks * ways].repeat_interleave(2)]
    cropped = warps.warped(twice, views.crop_knots(len(twice), LEAST_SIDE, 1.0, random))
    seen = views.relit(cropped, RELIGHTING, random, GREY)
    return TaskBatch.of_classes(seen.unflatten(0, (tasks, ways, 2)), shots=1)
