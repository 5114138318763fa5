"""Reading the files that steer a run, and writing the ones that it changes."""

from __future__ import annotations

import os
import stat
from contextlib import suppress
from pathlib import Path

from cfgcheck.engine.settings import UsageError
from cfgcheck.text.reading import display_path
from cfgcheck.text.source import BOM, Source


def reason(error: OSError) -> str:
    return (error.strerror or "cannot be read").lower()


def read_bytes(path: Path) -> bytes:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise UsageError(f"{display_path(path)}: not a regular file")
        return path.read_bytes()
    except OSError as error:
        raise UsageError(f"{display_path(path)}: {reason(error)}") from None


def read_text(path: Path) -> str:
    return Source.decode("", read_bytes(path)).text.removeprefix(BOM)


def write_bytes(path: Path, data: bytes) -> None:
    """All or nothing, through any symbolic link, keeping the mode and the owner."""
    real = Path(os.path.realpath(path))
    try:
        real.parent.mkdir(parents=True, exist_ok=True)
        old = real.stat() if real.exists() else None
        if old and stat.S_ISREG(old.st_mode) and old.st_nlink == 1 and os.access(real, os.W_OK):
            _replace(real, data, old)
        else:  # a rename would part it from its other names, or get round its being read-only
            path.write_bytes(data)
    except OSError as error:
        raise UsageError(f"cannot write {display_path(path)}: {reason(error)}") from None


def _replace(path: Path, data: bytes, old: os.stat_result) -> None:
    from tempfile import mkstemp

    descriptor, name = mkstemp(prefix=".cfgcheck-", dir=path.parent)
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        with suppress(PermissionError, AttributeError):  # only root gives files away, and Windows has no chown
            os.chown(draft, old.st_uid, old.st_gid)
        draft.chmod(stat.S_IMODE(old.st_mode))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
