import sys
from pathlib import Path

# `python -m` searches the working directory first, where a linted repository could offer code to be imported.
if not sys.flags.safe_path and Path(sys.path[0]) == Path.cwd():
    del sys.path[0]

from cfgcheck.cli import run

run()
