"""Python packages on an issue with no project, as an analyst needs them."""

import os
import sys
from pathlib import Path

from agents.workspace.toolchains import toolchains


def variables_for(home: Path) -> dict[str, str]:
    """With these a plain `pip install` goes into this home folder, and `python3` finds it there."""
    bins = toolchains().env["PATH"].split(os.pathsep)
    # Pulseboard's own virtual environment may have no pip, and ignores the packages in a home folder.
    bins.sort(key=lambda each: sys.prefix != sys.base_prefix and Path(each) == Path(sys.prefix, "bin"))
    # Debian's pip refuses without this. The sandbox keeps the system's packages read-only anyway.
    return {"PATH": os.pathsep.join([*bins, str(home / ".local/bin")]), "PIP_BREAK_SYSTEM_PACKAGES": "1"}
