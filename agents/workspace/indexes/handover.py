"""Gives a sandbox the server's indexes and certificates, as variables and as files in its home folder."""

import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

from agents.workspace import sandbox
from agents.workspace.indexes import authority
from agents.workspace.indexes.config import Config
from agents.workspace.sandbox import Sandbox
from agents.workspace.toolchains import is_shareable, toolchains

_FOLDER = "indexes"
#: Each turns off output that means nothing in a sandbox, and that the model would pay to read.
_QUIET = {
    **{"PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_ROOT_USER_ACTION": "ignore", "PIP_PROGRESS_BAR": "off"},
    **{"UV_LINK_MODE": "copy", "npm_config_update_notifier": "false", "npm_config_fund": "false"},
}
#: Where package managers put the programs that they install.
_OWN_PROGRAMS = (".local/bin", ".cargo/bin", "go/bin")


def combined(configs: Iterable[Config], *, is_hosts: bool) -> Config:
    """The server's passwords and folders serve only companies that the instance's owner owns."""
    whole = Config()
    for config in configs:
        whole.indexes += (
            config.indexes if is_hosts else [replace(x, authorization="") for x in config.indexes]
        )
        whole.folders += config.folders * is_hosts
        whole.certificates += config.certificates
        whole.unverified += [*config.unverified, *(x.host for x in config.indexes if config.verifies_none)]
        whole.env |= config.env
        whole.files |= config.files
    return whole


def hand_over(box: Sandbox, config: Config, home: Path) -> Sandbox:
    """The files lie beside the home folder, where commands cannot change them, and are linked into it."""
    folder, env = home.with_name(_FOLDER), _QUIET | config.env
    files = {name.replace("/", "-"): text.encode() for name, text in config.files.items()}
    # Java finds its home in the list of users, and not in $HOME.
    java = [f"-Duser.home={home}"] * (" " not in str(home)) + env.get("MAVEN_OPTS", "").split()
    if not (box.network or sandbox.fault()):
        bundle = authority.bundle(config.certificates)
        files |= {"bundle.pem": bundle, "bundle.p12": authority.java_store(bundle)}
        # npm adds Node's variable to its authorities, but its own would override a repository's `cafile`.
        names = {*authority.BUNDLE_VARIABLES} - ({"NPM_CONFIG_CAFILE"} - env.keys())
        env |= dict.fromkeys(sorted(names), str(folder / "bundle.pem"))
        # The bundle has what the server's own store has.
        java = [option for option in java if "trustStore" not in option]
        store = f"-Djavax.net.ssl.trustStore={folder / 'bundle.p12'}"
        if " " in store:
            # Only this variable takes quotes, but with it every Java program prints a line.
            env["JAVA_TOOL_OPTIONS"] = f'"{store}"'
        else:
            java.append(store)
            box = replace(box, env={**box.env, "GRADLE_OPTS": f"{store} {box.env.get('GRADLE_OPTS', '')}"})
    if not sandbox.fault():
        # The system's Python is read-only here, so pip installs into the home folder and can break nothing.
        env["PIP_BREAK_SYSTEM_PACKAGES"] = "1"
    env["PATH"] = os.pathsep.join([toolchains().env["PATH"], *(str(home / each) for each in _OWN_PROGRAMS)])
    _write(folder, files)
    for name in config.files:
        _link(home, Path(name), folder / name.replace("/", "-"))
    env |= {**box.env, "MAVEN_OPTS": " ".join([*java, *box.env.get("MAVEN_OPTS", "").split()])}
    shared = filter(is_shareable, [*config.folders, *config.certificates])
    return replace(box, env=env, readable=[*box.readable, folder, *shared])


def _write(folder: Path, files: Mapping[str, bytes]) -> None:
    folder.mkdir(exist_ok=True)
    for path in folder.iterdir():
        if path.name not in files:
            path.unlink(missing_ok=True)
    for name, content in files.items():
        if not ((path := folder / name).exists() and path.read_bytes() == content):
            (draft := folder.with_name(uuid4().hex)).write_bytes(content)
            draft.replace(path)


def _link(home: Path, name: Path, target: Path) -> None:
    """A file of the agent's own stays. No link that it has left is followed, since one may lead anywhere."""
    with suppress(OSError), ExitStack() as opened:
        opened.callback(os.close, parent := os.open(home, os.O_DIRECTORY))
        for part in name.parent.parts:
            with suppress(FileExistsError):
                os.mkdir(part, dir_fd=parent)
            opened.callback(os.close, parent := os.open(part, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent))
        os.symlink(os.path.relpath(target, home / name.parent), name.name, dir_fd=parent)
