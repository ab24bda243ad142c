"""The repository that a project follows: a folder on the server, or a remote. Its branch is only read."""

import base64
import os
import posixpath
import re
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import urlsplit

from agents.core.process import Poll, never
from agents.workspace import git, lfs
from agents.workspace.git import Git, GitFailed
from company.access.network import is_public
from company.core.address import split_git_url
from company.core.errors import AgainstRule, Malformed
from company.core.text import shorten

PROBE_SECONDS = 30
SUBMODULE_DEPTH = 5
_FETCH = ("fetch", "--quiet", "--update-shallow", "--no-write-fetch-head")


@dataclass(frozen=True)
class Source:
    address: str
    #: The instance's owner named it, so git may use the server's credentials and private network.
    is_hosts: bool
    #: The repository that it is fetched into.
    git_dir: Path
    seconds: float = git.SECONDS
    should_stop: Poll = never
    #: Git's settings that send a forge's token, from `credentials_for`.
    credentials: Mapping[str, str] = field(default_factory=dict, repr=False)

    @property
    def folder(self) -> Path | None:
        path = self.address.removeprefix("file://")
        return Path(path) if path.startswith("/") else None

    @property
    def git(self) -> Git:
        """Git that can reach it."""
        plain = Git(self.git_dir, seconds=self.seconds, should_stop=self.should_stop)
        if self.is_hosts:
            return replace(plain, env=_with_settings(os.environ, self.credentials))
        if not is_public(self.address):
            raise GitFailed(f"{self.address} is not at a public address.")
        only_https = {**plain.env, "GIT_ALLOW_PROTOCOL": "https"}
        return replace(
            plain, env=_with_settings(only_https, self.credentials), options=["http.followRedirects=false"]
        )

    def refs(self, branch: str) -> dict[str, str]:
        """The commits of its branches and tags, by their full names."""
        if self._is_empty_folder():
            return {}
        only = () if branch == "HEAD" else ("--heads", "--tags")
        lines = self.git("ls-remote", *only, "--", self.address).splitlines()
        return {name: commit for commit, name in (line.split("\t") for line in lines)}

    def default_branch(self) -> str:
        """The one that it has checked out: HEAD if that is detached, and nothing before its first commit."""
        listing = (
            "" if self._is_empty_folder() else self.git("ls-remote", "--symref", "--", self.address, "HEAD")
        )
        if not re.search(r"^\w+\tHEAD$", listing, re.MULTILINE):
            return ""
        named = re.search(r"^ref: refs/heads/(\S+)\tHEAD$", listing, re.MULTILINE)
        return named[1] if named else "HEAD"

    def _is_empty_folder(self) -> bool:
        return bool(self.folder and self.folder.is_dir() and not any(self.folder.iterdir()))

    def commit_of(self, branch: str) -> str:
        """Empty if it has no such branch."""
        lines = self.git("ls-remote", "--heads", "--", self.address, ref_of(branch)).splitlines()
        return next((line.split()[0] for line in lines if line.endswith(f"\t{ref_of(branch)}")), "")

    def fetch(self, branch: str, ref: str, *, tags: bool = True) -> str:
        """Fetch the branch as `ref`, with the tags that are in its history. Returns its commit."""
        self.git(*_FETCH, *["--no-tags"] * (not tags), "--", self.address, f"+{ref_of(branch)}:{ref}")
        return Git(self.git_dir).find(ref)

    def push(self, commit: str, branch: str, *, base: str, replacing: str | None = None) -> None:
        """Never to `base`. With `replacing`, it may drop commits, if the branch is still at that one."""
        if branch == base:
            raise AgainstRule(f"{branch} is the branch that the project follows, which is never pushed to.")
        if lfs.store_of(self.git_dir).exists():
            self.lfs("push", commit)
        lease = [] if replacing is None else [f"--force-with-lease={ref_of(branch)}:{replacing}"]
        self.git(
            "push", "--quiet", "--no-follow-tags", *lease, "--", self.address, f"{commit}:{ref_of(branch)}"
        )

    def fetch_parts(self, commit: str, depth: int = 0) -> list[str]:
        """Fetch the commit's LFS files and submodules. Returns what went wrong, in a sentence each."""
        own, faults = Git(self.git_dir), []
        try:
            self._fetch_lfs(commit)
        except GitFailed as error:
            faults.append(f"Its LFS files cannot be read. {error}")
        for path, pinned in own.submodules(commit).items() if depth < SUBMODULE_DEPTH else ():
            try:
                submodule = self._submodule(commit, path)
                if not own.find(f"{pinned}^{{commit}}"):
                    submodule.git(
                        *_FETCH, "--no-tags", "--", submodule.address, f"{pinned}:refs/parts/{pinned}"
                    )
                faults += submodule.fetch_parts(pinned, depth + 1)
            except GitFailed as error:
                faults.append(f"The submodule {path} cannot be read. {error}")
        return faults

    def _fetch_lfs(self, commit: str) -> None:
        if lfs.is_used_in(Git(self.git_dir), commit):
            self.lfs("fetch", commit)

    def lfs(self, command: str, commit: str) -> None:
        # An LFS server names further addresses to call, and nothing here could check those.
        if not self.is_hosts:
            raise GitFailed("Git LFS works only with a repository that the instance's owner has named.")
        self.git("lfs", command, self.folder.as_uri() if self.folder else self.address, commit)

    def _submodule(self, commit: str, path: str) -> "Source":
        if self.folder and (self.folder / path / ".git").exists():
            return replace(self, address=str(self.folder / path))
        listing = Git(self.git_dir).paths("config", "--blob", f"{commit}:.gitmodules", "--list")
        settings = dict(entry.partition("\n")[::2] for entry in listing)
        sections = (key.removesuffix(".path") for key, value in settings.items() if value == path)
        url = next(filter(None, (settings.get(f"{section}.url") for section in sections)), "")
        if not url:
            raise GitFailed(".gitmodules has no address for it.")
        if url.startswith(("./", "../")):
            scheme, separator, rest = self.address.rpartition("://")
            return replace(self, address=scheme + separator + posixpath.normpath(f"{rest}/{url}"))
        # Anybody may have written a remote's .gitmodules, so another host in it is not trusted.
        try:
            is_same_host = split_git_url(url).hostname == split_git_url(self.address).hostname
        except ValueError:
            raise GitFailed("Its address in .gitmodules is not valid.") from None
        is_hosts = self.is_hosts and bool(self.folder or is_same_host)
        return replace(self, address=url, is_hosts=is_hosts)


def credentials_for(url: str, token: str) -> dict[str, str]:
    """The token goes to that site alone. All three forges take it as a password, with any user name."""
    if not (token and url.startswith(("http://", "https://"))):
        return {}
    site, login = urlsplit(url), base64.b64encode(f"x-access-token:{token}".encode()).decode()
    scope = f"http.{site.scheme}://{site.netloc}/"
    return {
        f"{scope}.extraHeader": f"Authorization: Basic {login}",
        # Git would send the header on to wherever it is redirected.
        f"{scope}.followRedirects": "false",
    }


def _with_settings(env: Mapping[str, str], settings: Mapping[str, str]) -> Mapping[str, str]:
    """In the environment, they are neither in the process list nor on disk."""
    first, added = int(env.get("GIT_CONFIG_COUNT") or 0), dict[str, str]()
    for place, (name, value) in enumerate(settings.items(), first):
        added |= {f"GIT_CONFIG_KEY_{place}": name, f"GIT_CONFIG_VALUE_{place}": value}
    return {**env, **added, "GIT_CONFIG_COUNT": str(first + len(settings))}


def ref_of(branch: str) -> str:
    return branch if branch == "HEAD" else f"refs/heads/{branch}"


def probe(cwd: str, url: str, is_hosts: bool, branch: str, is_required: bool, token: str) -> str:
    """Refuse a source that cannot work, by name. Returns the branch to follow."""
    named = "cwd" if cwd else "repoUrl"
    with tempfile.TemporaryDirectory() as scratch:
        try:
            git.create(Path(scratch), "probe")
            credentials = credentials_for(url, token)
            source = Source(url, bool(cwd) or is_hosts, Path(scratch), PROBE_SECONDS, credentials=credentials)
            refs = source.refs(branch)
            if branch and ref_of(branch) not in refs and is_required and refs:
                names = [name.removeprefix("refs/heads/") for name in refs if name.startswith("refs/heads/")]
                message = f"branch “{branch}” is not in the repository, which has: {', '.join(names)}"
                raise Malformed(f"{shorten(message, 500)}.", field="branch")
            if not (is_required and branch) and ref_of(branch) not in refs:
                branch = source.default_branch()
            _require_usable(source, refs.get(ref_of(branch), ""))
        except GitFailed as error:
            raise Malformed(f"{named} cannot be used. {error}", field=named) from None
    return branch


def _require_usable(source: Source, commit: str) -> None:
    if len(commit) > 40:
        raise GitFailed("It is a SHA-256 repository, and only SHA-1 ones work here.")
    if not (commit and source.folder):
        return
    own = source.folder / ".git"
    if own.is_file():
        own = source.folder / own.read_text().removeprefix("gitdir:").strip()
    local = Git(own if own.is_dir() else source.folder)
    if local("config", "--get-regexp", r"^(extensions\.partialclone|remote\..*\.promisor)$", fine=(0, 1)):
        raise GitFailed("It is a partial clone, which lacks some of its files. Clone it without --filter.")
    lfs.require_support(local, commit)
