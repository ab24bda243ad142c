"""Hides a repository's plugins from a program that cannot be told to ignore them."""

import os
import re
from dataclasses import replace
from pathlib import Path

from agents.adapters.presets import Launch, Preset
from agents.workspace import sandbox
from agents.workspace.sandbox import Sandbox, bubblewrap
from company.core.errors import AgainstRule

_LONGEST_SETTINGS = 2**20


def without_plugins(box: Sandbox, preset: Preset, launch: Launch) -> Sandbox:
    """They look empty in this sandbox alone, so a commit keeps them as they are."""
    folder, blanks = box.folder.resolve(), {}
    for name in preset.plugin_paths if not sandbox.fault() else ():
        path = Path(os.path.realpath(folder / name))
        if not path.is_relative_to(folder):
            raise AgainstRule(
                f"{preset.title} would run plugins from {name}, which links out of the workspace."
            )
        if path.is_dir():
            (blank := launch.folder.with_name("empty")).mkdir(exist_ok=True)
        elif path.is_file() and _may_name_plugins(path):
            (blank := launch.folder.with_name("empty.json")).write_text("{}\n")
        else:
            continue
        if sandbox.isolation().launcher is not bubblewrap.run:
            raise AgainstRule(
                f"{preset.title} would run the plugins of {name}, and only bubblewrap can hide them."
            )
        blanks[path] = blank
    return replace(box, readable_at={**box.readable_at, **blanks})


def _may_name_plugins(file: Path) -> bool:
    # JSON can spell a name with escapes.
    return file.stat().st_size > _LONGEST_SETTINGS or bool(re.search(rb'"plugins?"|\\u', file.read_bytes()))
