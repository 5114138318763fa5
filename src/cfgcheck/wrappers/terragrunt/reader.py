"""Terragrunt's entry point: from a unit's file to the machines and firewall rules of its module."""

from __future__ import annotations

import re
from functools import partial
from pathlib import Path

from cfgcheck.core.files import Unreadable
from cfgcheck.core.reading import Reading
from cfgcheck.text.mapped import LimitExceeded, Text
from cfgcheck.wrappers.hcl.evaluation import evaluating
from cfgcheck.wrappers.model import Deployment
from cfgcheck.wrappers.terraform import module as terraform
from cfgcheck.wrappers.terraform.callers import UNIT_FILE
from cfgcheck.wrappers.terraform.module import MODULE_SUFFIXES, ModuleConfig
from cfgcheck.wrappers.terraform.project import Launch, Project
from cfgcheck.wrappers.terraform.reader import read_project
from cfgcheck.wrappers.terraform.remote.outlines import outline_of
from cfgcheck.wrappers.terragrunt import TOOL
from cfgcheck.wrappers.terragrunt.config import Config, Configs
from cfgcheck.wrappers.terragrunt.files import AddedFiles
from cfgcheck.wrappers.terragrunt.inputs import check_undeclared_inputs, for_terraform, loose_values
from cfgcheck.wrappers.terragrunt.paths import Place

_REMOTE = r"\w+::|\w+://|[\w.-]+@|(?:github\.com|gitlab\.com|bitbucket\.org)/"
_NAMES_A_UNIT_FILE = (
    r'path *+= *+(?:find_in_parent_folders\( *+(?:\)|"terragrunt\.hcl")|"[^"\n]{0,200}terragrunt\.hcl")'
)
_MOST_PATHS = 1000


def read_unit(path: Path, reading: Reading) -> Deployment:
    deployment, folder = Deployment(), path.parent
    with evaluating(reading, folder, TOOL) as evaluation:
        unit = Configs(evaluation).config(path, Place(folder, folder))
        if unit and not _is_only_included(unit):
            deployment = _launched(unit)
    return deployment


def _is_only_included(unit: Config) -> bool:
    """The root of an older layout has a unit's name, and is evaluated in the place of each unit below it."""
    reading = unit.evaluation.reading
    if unit.blocks("include"):
        return False
    paths = list(reading.listing(unit.path.parent))
    for path in paths:  # it grows, nearest first
        if path.name == UNIT_FILE and path != unit.path and _includes_a_unit_file(path, reading):
            return True
        if len(paths) < _MOST_PATHS and "." not in path.name:
            paths += reading.listing(path)
    return False


def _includes_a_unit_file(path: Path, reading: Reading) -> bool:
    try:
        return re.search(_NAMES_A_UNIT_FILE, reading.read(path).raw) is not None
    except (Unreadable, LimitExceeded):
        return False


def _launched(unit: Config) -> Deployment:
    evaluation, folder = unit.evaluation, unit.path.parent
    reading, written = evaluation.reading, unit.source()
    source = written().text if written else None
    module = folder if source is None else _local_module(source, folder, reading)
    stand_in = None
    if source is not None and module is None:
        stand_in = outline_of(source, "", folder, reading) or ModuleConfig(folder)
    files = AddedFiles(unit, module)
    launch = Launch(partial(for_terraform, unit), files.module_files(), files.value_files(), stand_in)
    project = Project(module or folder, reading, launch)
    project.root.complete &= files.complete
    with evaluation.switched_to(terraform.TOOL, project.directory, overlay=folder):
        deployment = read_project(project, evaluation, loose_values(unit, project.root))
    check_undeclared_inputs(unit, project.root)
    for include in unit.includes.values():
        if include.config is None and deployment != Deployment():
            reading.unchecked(include.at, "the file that this includes could not be read, so its inputs are not known")
    return deployment


def _local_module(source: Text, folder: Path, reading: Reading) -> Path | None:
    if source.known is None or re.match(_REMOTE, source.raw):
        return None
    module = reading.files.absolute(folder / source.raw.partition("?")[0])
    if any(path.name.endswith(MODULE_SUFFIXES) for path in reading.listing(module)):
        return module
    if reading.allows(module):  # it may be in a git submodule that is not checked out
        reading.unchecked(source, "there is no module in this folder")
    return None
