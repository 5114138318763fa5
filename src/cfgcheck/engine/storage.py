"""Reading the files that steer a run, without which it cannot start."""

from __future__ import annotations

from cfgcheck.core.files import AnyPath, Files, reason_for
from cfgcheck.engine.usage import UsageError
from cfgcheck.text.source import BOM, Source


def read_bytes(path: AnyPath, files: Files) -> bytes:
    """Raises UsageError."""
    try:
        return files.content(path)
    except OSError as error:
        raise UsageError(f"{files.name(path)}: {reason_for(error)}") from None


def read_text(path: AnyPath, files: Files) -> str:
    """Raises UsageError."""
    return Source.decode("", read_bytes(path, files)).text.removeprefix(BOM)
