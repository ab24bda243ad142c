"""Reads where each package manager is set to download from. Only the settings that are named here pass."""

import configparser
import os
import re
import shlex
import tomllib
from base64 import b64decode
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import tomli_w
from platformdirs import site_config_dir, user_config_path

from agents.workspace.indexes.config import Config, basic
from agents.workspace.sandbox.masks import installed_settings

_PIP_INDEXES = ("index-url", "extra-index-url", "find-links")
_UV_INDEXES = ("UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS")
_GO_SETTINGS = ("GOSUMDB", "GONOSUMDB", "GOPRIVATE", "GONOPROXY", "GOINSECURE")


def pip(config: Config) -> None:
    shared = [Path(each, "pip.conf") for each in site_config_dir("pip", multipath=True).split(os.pathsep)]
    own = [
        folder / "pip.conf" for folder in (Path("~/.pip"), _config_home() / "pip", user_config_path("pip"))
    ]
    named = os.environ.get("PIP_CONFIG_FILE")
    parser = configparser.RawConfigParser(strict=False)
    if named != os.devnull:
        for text in _texts(*shared, "/etc/pip.conf", *own, installed_settings()["pip.conf"], named):
            parser.read_string(text)
    sections = [parser.items(name) for name in ("global", "install") if name in parser]
    found = {
        name.replace("_", "-"): value for pairs in (*sections, _prefixed("pip_")) for name, value in pairs
    }
    for name in filter(found.get, (*_PIP_INDEXES, "no-index", "trusted-host")):
        words = map(config.add_index, found[name].split()) if name in _PIP_INDEXES else found[name].split()
        config.env[f"PIP_{name.upper().replace('-', '_')}"] = " ".join(words)
    config.add_unverified(found.get("trusted-host", ""))
    config.add_certificates("PIP_CERT", found.get("cert"))


def uv(config: Config) -> None:
    def named(name: str, address: str) -> str:
        stem = f"UV_INDEX_{re.sub(r'[^A-Z0-9]', '_', name.upper())}"
        user, password = (os.environ.get(f"{stem}_{part}", "") for part in ("USERNAME", "PASSWORD"))
        return config.add_index(address, basic(user, password) if password or user else "")

    def cleaned(table: dict[str, Any]) -> dict[str, Any]:
        kept = _pick(table, "native-tls", "system-certs", "index-strategy", "no-index")
        kept |= {name: config.add_index(address) for name, address in _pick(table, "index-url").items()}
        lists = _pick(table, "extra-index-url", "find-links")
        return kept | {name: list(map(config.add_index, addresses)) for name, addresses in lists.items()}

    files = ("/etc/uv/uv.toml", _config_home() / "uv/uv.toml")
    found = _merged(*([os.environ["UV_CONFIG_FILE"]] if os.environ.get("UV_CONFIG_FILE") else files))
    indexes = [
        _pick(each, "name", "default", "explicit", "format")
        | {"url": named(each.get("name", ""), each["url"])}
        for each in found.get("index", [])
    ]
    _add_toml(
        config,
        ".config/uv/uv.toml",
        cleaned(found) | {"pip": cleaned(found.get("pip", {})), "index": indexes},
    )
    for variable in filter(os.environ.get, _UV_INDEXES):
        entries = re.findall(r"(?:([\w-]+)=)?(\S+)", os.environ[variable])
        config.env[variable] = " ".join(f"{name}=" * bool(name) + named(name, url) for name, url in entries)
    config.env |= _pick(dict(os.environ), "UV_NATIVE_TLS", "UV_SYSTEM_CERTS", "UV_INSECURE_HOST")
    config.add_unverified(os.environ.get("UV_INSECURE_HOST", ""))


def npm(config: Config) -> None:
    given = {re.sub("^strict_", "strict-", name): value for name, value in _prefixed("npm_config_")}
    shared = (
        [given["globalconfig"]]
        if "globalconfig" in given
        else ["/etc/npmrc", installed_settings().get("npmrc")]
    )
    found = _assignments(_texts(*shared, given.get("userconfig", "~/.npmrc")))
    found = {
        name: re.sub(r"\$\{(\w+)\??\}", _from_environment, value) for name, value in found.items()
    } | given
    lines = [
        f"{name}={config.add_index(address, _npm_authorization(found, address))}\n"
        for name, address in found.items()
        if re.fullmatch(r"(@[^:]+:)?registry", name)
    ]
    config.verifies_none = found.get("strict-ssl") == "false"
    if lines := lines + ["strict-ssl=false\n"] * config.verifies_none:
        config.files[".npmrc"] = "".join(lines)
    config.add_certificates("NPM_CONFIG_CAFILE", found.get("cafile"))


def _npm_authorization(found: dict[str, str], address: str) -> str:
    """From the longest `//host/path/:` that leads to the registry."""
    place = "//" + address.partition("//")[2].rstrip("/") + "/"
    scopes = {name.rpartition(":")[0] for name in found if name.startswith("//")}
    for scope in sorted(scopes, key=len, reverse=True):
        if not place.startswith(scope.rstrip("/") + "/"):
            continue
        if token := found.get(f"{scope}:_authToken"):
            return f"Bearer {token}"
        if encoded := found.get(f"{scope}:_auth"):
            return f"Basic {encoded}"
        if password := found.get(f"{scope}:_password"):
            return basic(found.get(f"{scope}:username", ""), b64decode(password).decode())
    return ""


def cargo(config: Config) -> None:
    home = Path(os.environ.get("CARGO_HOME", "~/.cargo"))
    found = _merged(home / "config.toml", home / "config")
    known, stored = found.get("registries", {}), _merged(home / "credentials.toml").get("registries", {})
    for name, address in _prefixed("cargo_registries_"):
        if name.endswith("_index"):
            known.setdefault(name.removesuffix("_index").replace("_", "-"), {})["index"] = address
    registries = {}
    for name, table in known.items():
        variable = f"CARGO_REGISTRIES_{name.upper().replace('-', '_')}_TOKEN"
        token = os.environ.get(variable) or (table | stored.get(name, {})).get("token", "")
        if "index" in table:
            registries[name] = {"index": config.add_index(table["index"], token)}
    sources = {
        name: _pick(table, "replace-with")
        | {
            kind: config.add_index(at)
            for kind, at in _pick(table, "registry", "directory", "local-registry").items()
        }
        for name, table in found.get("source", {}).items()
    }
    _add_toml(config, ".cargo/config.toml", {"source": sources, "registries": registries})
    certificates = os.environ.get("CARGO_HTTP_CAINFO") or found.get("http", {}).get("cainfo")
    config.add_certificates("CARGO_HTTP_CAINFO", certificates)


def go(config: Config) -> None:
    found = _assignments(_texts(os.environ.get("GOENV") or user_config_path("go") / "env")) | os.environ
    for name in filter(found.get, ("GOPROXY", *_GO_SETTINGS)):
        config.env[name] = re.sub(r"\w+://[^,|\s]+", lambda url: config.add_index(url[0]), found[name])


def maven(config: Config) -> None:
    roots = [
        ElementTree.fromstring(
            re.sub(r"\$\{env\.(\w+)\}", lambda name: escape(_from_environment(name)), text)
        )
        for text in _texts("~/.m2/settings.xml", installed_settings().get("settings.xml"))
    ]

    def every(path: str) -> list[ElementTree.Element]:
        return [each for root in roots for each in root.findall(re.sub(r"\w+", r"{*}\g<0>", path))]

    def text_of(element: ElementTree.Element, name: str) -> str:
        return element.findtext(f"{{*}}{name}", "").strip()

    logins = {
        text_of(each, "id"): basic(text_of(each, "username"), text_of(each, "password"))
        for each in reversed(every("servers/server"))
        if text_of(each, "password")
    }

    def copied(element: ElementTree.Element, parent: ElementTree.Element | None = None) -> str:
        tag = element.tag.rpartition("}")[2]
        text = (element.text or "").strip()
        if tag == "url" and parent is not None:
            text = config.add_index(text, logins.get(text_of(parent, "id"), ""))
        # A profile's properties often hold tokens.
        children = [copied(each, element) for each in element if not each.tag.endswith("properties")]
        return f"<{tag}>{escape(text)}{''.join(children)}</{tag}>"

    groups = {
        "mirrors": [each for each in every("mirrors/mirror") if text_of(each, "blocked") != "true"],
        "profiles": every("profiles/profile"),
        "activeProfiles": every("activeProfiles/activeProfile"),
    }
    body = "".join(f"<{tag}>{''.join(map(copied, members))}</{tag}>" for tag, members in groups.items())
    if config.indexes or config.folders:
        config.files[".m2/settings.xml"] = f"<settings>{body}</settings>\n"
    options = shlex.split(os.environ.get("MAVEN_OPTS", ""))
    if trust := [each for each in options if each.startswith("-Djavax.net.ssl.trustStore")]:
        config.env["MAVEN_OPTS"] = " ".join(trust)
        config.certificates += [Path(each.partition("=")[2]) for each in trust if "trustStore=" in each]


def _texts(*files: Path | str | None) -> Iterator[str]:
    for path in (Path(each).expanduser() for each in files if each):
        if os.access(path, os.R_OK) and path.is_file():
            yield path.read_text("utf-8-sig")


def _config_home() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config")


def _prefixed(prefix: str) -> list[tuple[str, str]]:
    """The server's variables whose names start so, in any letter case, by the rest of the name."""
    named = ((name.lower(), value) for name, value in os.environ.items() if value)
    return [(name.removeprefix(prefix), value) for name, value in named if name.startswith(prefix)]


def _from_environment(name: re.Match[str]) -> str:
    return os.environ.get(name[1], "")


def _assignments(texts: Iterable[str]) -> dict[str, str]:
    lines = (line.partition("=") for text in texts for line in text.splitlines())
    return {name.strip(): value.strip().strip("\"'") for name, _, value in lines}


def _merged(*files: Path | str) -> dict[str, Any]:
    return {name: value for text in _texts(*files) for name, value in tomllib.loads(text).items()}


def _pick(table: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: table[name] for name in names if name in table}


def _add_toml(config: Config, path: str, table: dict[str, Any]) -> None:
    if kept := {name: value for name, value in table.items() if value}:
        config.files[path] = tomli_w.dumps(kept)
