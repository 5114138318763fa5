"""`lint --hook`: pre-commit names no deleted file, so for a commit that only deletes it names none at all."""

from __future__ import annotations

from pathlib import Path

from cfgcheck.core.files import Files, Unreadable, repository_of
from cfgcheck.engine.config.settings import Settings
from cfgcheck.engine.git import deleted_files
from cfgcheck.syntax.nodes import items_of, text_of
from cfgcheck.syntax.yaml import parse_yaml
from cfgcheck.text.mapped import ParseError


def for_hook(settings: Settings, named: list[str]) -> Settings:
    """Raises UsageError."""
    repository = repository_of(settings.directory) or settings.directory
    paths = settings.paths if named or _passes_no_names(repository) else ()
    given = settings.given._replace(deleted=frozenset(deleted_files(repository)))
    return settings._replace(paths=paths, given=given)


def _passes_no_names(repository: Path) -> bool:
    """With `pass_filenames: false`, the user asks for the whole repository on every commit."""
    try:
        roots = parse_yaml(Files(repository).read(".pre-commit-config.yaml"))
    except (Unreadable, ParseError):
        return False
    hooks = [hook for root in roots for source in items_of(root, "repos") for hook in items_of(source, "hooks")]
    ours = [hook for hook in hooks if str(text_of(hook, "id")).startswith("cfgcheck")]
    return any(str(text_of(hook, "pass_filenames")).lower() in ("false", "no") for hook in ours)
