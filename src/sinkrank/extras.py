"""Optional dependencies, imported when first needed."""

import importlib
from typing import Any

from sinkrank.errors import SinkrankError


class MissingExtraError(SinkrankError, ImportError):
    """An optional package is not installed. The message has the command that installs it."""


def require(module: str, extra: str, purpose: str) -> Any:
    """Import ``module``, or say that ``purpose`` needs it and that ``extra`` provides it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        package = module.partition(".")[0].replace("_", "-")
        raise MissingExtraError(
            f'{purpose} needs {package}: run `pip install ".[{extra}]"` in your clone of sinkrank, '
            f"or `pip install {package}`"
        ) from error
