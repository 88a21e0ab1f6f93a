"""Learners, backbones, regularizers, augmenters and the generators of tasks."""
