"""ANIL (Raghu et al. 2020): MAML whose inner loop moves the head alone."""

from taskloom.core.methods.learners.maml import Maml


class Anil(Maml):
    adapts_backbone = False
