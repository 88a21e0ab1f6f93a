"""The `taskloom` command. Its imports are lazy, so that help is instant."""

from taskloom.cli.app import main

__all__ = ["main"]
