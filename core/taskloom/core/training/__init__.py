"""From the known tasks to a model. Nothing here can reach a test task."""
