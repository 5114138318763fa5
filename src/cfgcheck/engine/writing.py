"""Writing the files that a run changes, so that a failure loses nothing."""

from __future__ import annotations

import os
import stat
from contextlib import suppress
from pathlib import Path
from tempfile import mkstemp

from cfgcheck.core.files import reason_for
from cfgcheck.engine.usage import UsageError


def write_bytes(path: Path, data: bytes, name: str) -> None:
    """All or nothing, through any symbolic link, keeping the mode and the owner. An error calls the file `name`."""
    real = Path(os.path.realpath(path))
    try:
        real.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            _create(real, data)
        elif not path.is_file():  # such as /dev/stdout
            path.write_bytes(data)
        elif real.stat().st_nlink == 1 and os.access(real, os.W_OK):
            _replace(real, data)
        else:  # a rename would part it from its other names, or get round its being read-only
            _overwrite(real, data)
    except OSError as error:
        raise UsageError(f"cannot write {name}: {reason_for(error)}") from None


def _create(path: Path, data: bytes) -> None:
    path.touch(exist_ok=False)
    try:
        _write_over(path, data)
    except OSError:
        path.unlink()
        raise


def _replace(path: Path, data: bytes) -> None:
    old = path.stat()
    draft = _beside(path, data)
    try:
        with suppress(PermissionError, AttributeError):  # only root gives files away, and Windows has no chown
            os.chown(draft, old.st_uid, old.st_gid)
        draft.chmod(stat.S_IMODE(old.st_mode))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _overwrite(path: Path, data: bytes) -> None:
    """A copy is kept until the end, as a file system that copies on write may lack room to put the old content back."""
    old = path.read_bytes()
    copy = _beside(path, old)
    try:
        _write_over(path, data)
    except OSError as error:
        with suppress(OSError):
            _write_over(path, old)
        if path.read_bytes() != old:
            raise OSError(error.errno, f"{reason_for(error)}; its content is in {copy.name} beside it") from None
        copy.unlink()
        raise
    copy.unlink()


def _beside(path: Path, data: bytes) -> Path:
    """A new file in the same directory."""
    descriptor, name = mkstemp(prefix=".cfgcheck-", dir=path.parent)
    os.close(descriptor)
    try:
        _write_over(Path(name), data)
    except OSError:
        Path(name).unlink()
        raise
    return Path(name)


def _write_over(path: Path, data: bytes) -> None:
    """The file is cut only at the end, so it keeps its room on the disk."""
    with path.open("r+b") as file:
        file.write(data)
        file.truncate()
        file.flush()
        os.fsync(file.fileno())
