"""The worker that `taskloom serve` starts beside its gateway."""

import os
import sys

lazy import structlog

from taskloom.worker import work
lazy from taskloom.store.errors import SetupError

if __name__ == "__main__":
    try:
        work(supervised=True)
    except SetupError as error:
        structlog.get_logger().error("the worker cannot start", cause=str(error))
        sys.exit(os.EX_CONFIG)
