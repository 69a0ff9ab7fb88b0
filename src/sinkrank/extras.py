"""Optional dependencies, imported when first needed."""

import importlib
import importlib.util
import sys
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
            f"{purpose} needs {package}, from sinkrank's extra [{extra}]; install it with `{install_command(package)}`"
        ) from error


def install_command(package: str) -> str:
    """A command that installs ``package`` for the running Python, from any folder and whatever is on the PATH."""
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    if importlib.util.find_spec("pip"):
        return f"{python} -m pip install {package}"
    return f"uv pip install --python {python} {package}"  # uv's environments are the usual ones without pip
