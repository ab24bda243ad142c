"""A package manager's settings, split into what a sandbox may see and the credentials that it may not."""

import netrc
import os
import re
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from urllib.parse import unquote, urlsplit, urlunsplit

from company.core.errors import Malformed
from company.core.hosts import Host


@dataclass(frozen=True)
class Index:
    host: Host
    is_tls: bool
    #: The folder on the host in which its credentials are good.
    path: str
    authorization: str = field(default="", repr=False)

    def holds(self, target: str) -> bool:
        path = unquote(target.partition("?")[0])
        # Servers read these as a way out of the folder, and some decode twice.
        return path.startswith(self.path) and not re.search(r"/\.\.([/;]|$)|\\|%", path)


@dataclass(frozen=True)
class Trust:
    #: Authorities besides the server's usual ones.
    certificates: tuple[Path, ...] = ()
    is_verified: bool = True


@dataclass
class Config:
    indexes: list[Index] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    #: Texts, by their path in a home folder.
    files: dict[str, str] = field(default_factory=dict)
    #: Indexes that are folders on the server.
    folders: list[Path] = field(default_factory=list)
    certificates: list[Path] = field(default_factory=list)
    #: Hosts whose certificates the server's owner has told the program not to check.
    unverified: list[Host] = field(default_factory=list)
    verifies_none: bool = False

    def trust_for(self, host: Host) -> Trust:
        is_exempt = self.verifies_none or any(each.covers(host) for each in self.unverified)
        return Trust(tuple(self.certificates), not is_exempt)

    def add_unverified(self, entries: str) -> None:
        for entry in entries.split():
            with suppress(Malformed):
                self.unverified.append(Host.parse(entry.rpartition("//")[2].rstrip("/")))

    def add_index(self, address: str, authorization: str = "") -> str:
        """Note an index. Returns its address without credentials, or "" for one that cannot be understood."""
        try:
            parts = urlsplit(address)
            scheme = parts.scheme.rpartition("+")[2]
            public = parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="")
            if scheme in ("http", "https"):
                host = Host(Host.parse(public.netloc).name, parts.port or (443 if scheme == "https" else 80))
                if parts.username:
                    authorization = basic(unquote(parts.username), unquote(parts.password or ""))
                # A Python index keeps its files beside its list of names.
                path = re.sub(r"\+?simple/$", "", unquote(parts.path).rstrip("/") + "/")
                self.indexes.append(Index(host, scheme == "https", path, authorization or _from_netrc(host)))
            elif scheme in ("", "file") and parts.path.startswith("/"):
                folder = Path(unquote(parts.path))
                self.folders += [folder, *_folders_linked_from(folder)]
        except (ValueError, Malformed):
            return ""
        # A password with a slash in it ends the host early, and its rest is taken for the path.
        return "" if re.search(r"[^/]@", public.path) else urlunsplit(public)

    def add_certificates(self, variable: str, file: str | None) -> None:
        if file and (path := Path(file).expanduser()).is_absolute():
            self.env[variable] = str(path)
            self.certificates.append(path)


def basic(user: str, password: str) -> str:
    return "Basic " + b64encode(f"{user}:{password}".encode()).decode()


def _folders_linked_from(index: Path) -> list[Path]:
    """A Python index on disk keeps its files in a folder beside it, which its first pages name."""
    files: list[Path] = []
    with suppress(OSError), os.scandir(index) as entries:
        for page in filter(Path.is_file, (Path(entry, "index.html") for entry in islice(entries, 5))):
            links = re.findall(r'href="\.\./\.\./([^"/.][^"/]*)/', page.read_text(errors="replace"))
            files += [index.with_name(name) for name in links]
    return sorted(set(files))


def _from_netrc(host: Host) -> str:
    with suppress(OSError, netrc.NetrcParseError):
        if entry := netrc.netrc().hosts.get(host.name):
            return basic(entry[0], entry[2] or "")
    return ""
