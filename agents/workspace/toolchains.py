"""The parts of this machine that a command may read: its programs, and nobody's data."""

import os
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from django.conf import settings

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/opt/google/chrome")
# Not all of /etc, which holds keys and passwords too.
_ETC = (
    *("alternatives", "ld.so.*", "passwd", "group", "nsswitch.conf", "hosts", "resolv.conf", "localtime"),
    *("protocols", "services", "mime.types", "os-release", "fonts", "java*", "python3*", "R"),
    *("maven/m2.conf", "maven/logging", "ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "chromium*"),
    *("ca-certificates", "pki/ca-trust", "pki/tls/certs", "crypto-policies"),
)
#: The variable that names each version manager's folder, and where that is by default.
_MANAGERS = {
    "PYENV_ROOT": ".pyenv",
    "NVM_DIR": ".nvm",
    "RBENV_ROOT": ".rbenv",
    "RUSTUP_HOME": ".rustup",
    "ASDF_DATA_DIR": ".asdf",
    "SDKMAN_DIR": ".sdkman",
    "VOLTA_HOME": ".volta",
    "MISE_DATA_DIR": ".local/share/mise",
    "UV_PYTHON_INSTALL_DIR": ".local/share/uv/python",
    "UV_TOOL_DIR": ".local/share/uv/tools",
    "PIPX_HOME": ".local/share/pipx",
    "JAVA_HOME": "",
    "GOROOT": "",
}
#: Behind a proxy with its own certificate authority, no package manager can download without these.
_CERTIFICATES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "NODE_EXTRA_CA_CERTS", "CURL_CA_BUNDLE")
# What a program in PREFIX/bin looks for in PREFIX.
_BESIDE_BIN = ("lib", "lib64", "libexec", "include", "pyvenv.cfg")


@dataclass(frozen=True)
class Toolchains:
    readable: list[Path]
    #: Private folders to cover with empty ones, since they may lie inside a readable or a scratch folder.
    hidden: list[Path]
    env: dict[str, str]


def is_shareable(path: Path) -> bool:
    if not (path.is_absolute() and os.access(path, os.R_OK)):
        return False
    real = path.resolve()
    return not real.is_relative_to(settings.HOME) and not any(x.is_relative_to(real) for x in _private())


def _private() -> list[Path]:
    return [Path.home().resolve(), Path(settings.HOME), Path("/usr/src")]


@cache
def toolchains() -> Toolchains:
    home = Path.home()
    named = {name: os.environ.get(name) or (usual and home / usual) for name, usual in _MANAGERS.items()}
    named |= {name: os.environ.get(name, "") for name in _CERTIFICATES}
    named["PYENV_HOOK_PATH"] = Path(__file__).with_name("pyenv")
    managers = {name: Path(folder) for name, folder in named.items() if is_shareable(Path(folder))}
    entries = [each for each in map(Path, os.get_exec_path()) if not _is_in_own_environment(each)]
    # This makes sure that there is a Python to analyse data with.
    entries.append(Path(sys.base_prefix, "bin"))
    # A folder such as ~/bin holds somebody's own scripts.
    bins = [each for each in dict.fromkeys(entries) if is_shareable(each) and each.parent != home]
    wanted = [*managers.values(), *bins, *(part for each in bins for part in _installation_of(each))]
    # Many people have uv only in Pulseboard's environment, and it needs nothing else from there.
    if (uv := Path(sys.prefix, "bin/uv")).exists() and uv.parent not in bins:
        wanted.append(uv)
        bins.append(uv.parent)

    readable = [path for path in map(Path, _SYSTEM) if path.exists()]
    readable += [path for pattern in _ETC for path in Path("/etc").glob(pattern) if path.exists()]
    for path in sorted(filter(is_shareable, wanted)):
        if not any(map(path.is_relative_to, readable)):
            readable.append(path)
    exposed = [path for path in _private() if path.is_dir() and any(map(path.is_relative_to, readable))]
    hidden = sorted({Path(settings.HOME), *exposed})
    env = {name: str(folder) for name, folder in managers.items()}
    return Toolchains(readable, hidden, env | {"PATH": os.pathsep.join(map(str, bins))})


def _is_in_own_environment(folder: Path) -> bool:
    """Pulseboard's virtual environment has libraries that a project lacks, and may have no pip."""
    return sys.prefix != sys.base_prefix and folder.resolve() == Path(sys.prefix, "bin").resolve()


def _installation_of(bin_folder: Path) -> list[Path]:
    prefix = bin_folder.parent
    if bin_folder.name != "bin":
        return []
    return [prefix] if os.access(prefix / "conda-meta", os.R_OK) else [prefix / name for name in _BESIDE_BIN]
