"""Azure Resource Manager templates."""

from __future__ import annotations

import re
from pathlib import Path

from cfgcheck.core.reading import Reading
from cfgcheck.wrappers.format import Candidate, Format
from cfgcheck.wrappers.model import Deployment

_OF_CONCERN = r'(?i)"(?:(?:custom|user)Data"\s*:|osProfile"|securityRules"|CustomScript")|/securityRules"|/runCommands"'


def _recognises(file: Candidate) -> bool:
    if file.suffix != "json" or "deploymenttemplate.json" not in file.text[:1000].lower():
        return False
    may_be_cut_off = file.text.count("{") > file.text.count("}")
    return may_be_cut_off or re.search(_OF_CONCERN, file.text) is not None


def _read(path: Path, reading: Reading) -> Deployment:
    from cfgcheck.wrappers.arm import read_arm_template

    return read_arm_template(reading.files.read(path), reading)


FORMAT = Format(name="arm", read=_read, recognises=_recognises, signs=(b"omData", b"eploymentTemplate"))
