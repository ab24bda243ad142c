"""The set-up and check commands that a repository's files suggest."""

import json
import re
import tomllib
from collections.abc import Callable
from contextlib import suppress

#: The text of a file at the top of the repository, or None.
Reader = Callable[[str], str | None]
Commands = tuple[str, str]

_BY_MANIFEST = {
    "Cargo.toml": ("cargo fetch", "cargo test"),
    "go.mod": ("go mod download", "go test ./..."),
    "pom.xml": ("", "mvn --batch-mode test"),
    "gradlew": ("", "./gradlew test"),
    "Gemfile": ("bundle config set path ~/gems && bundle install", "bundle exec rake"),
}
#: The set-up command, and the package manager.
_BY_NODE_LOCK = {
    "pnpm-lock.yaml": ("pnpm install --frozen-lockfile", "pnpm"),
    "yarn.lock": ("yarn install --frozen-lockfile", "yarn"),
    # `npm ci` alone would delete what a warm workspace starts with.
    "package-lock.json": ("test -d node_modules && npm install --no-save --no-audit || npm ci", "npm"),
}
#: In the script that `npm init` writes.
_NO_TEST = "no test specified"
_TEST_GROUPS = ("test", "tests", "testing", "dev")
_REQUIREMENTS = ("requirements.txt", "requirements-dev.txt", "requirements-test.txt", "test-requirements.txt")


def suggest(read: Reader) -> Commands:
    for ecosystem in (_python, _node, _others, _node_build):
        # A manifest that cannot be parsed suggests nothing.
        with suppress(ValueError, AttributeError, TypeError):
            if commands := ecosystem(read):
                return commands
    return "", ""


def _python(read: Reader) -> Commands | None:
    if read("uv.lock") is not None:
        return "uv sync --locked", "uv run pytest"
    manifest = tomllib.loads(read("pyproject.toml") or "")
    wanted = [f"-r {name}" for name in _REQUIREMENTS if read(name) is not None]
    if manifest.keys() & {"project", "build-system"} or read("setup.py") is not None:
        extras = manifest.get("project", {}).get("optional-dependencies", {})
        wanted.append(next((f"-e '.[{name}]'" for name in _TEST_GROUPS if name in extras), "-e ."))
    if not wanted:
        return None
    install = f"(test -d .venv || python3 -m venv .venv) && .venv/bin/pip install -q {' '.join(wanted)}"
    if read("manage.py") is not None:
        return install, ".venv/bin/python manage.py test"
    return f"{install} pytest", ".venv/bin/python -m pytest -q"


def _node(read: Reader) -> Commands | None:
    scripts = _scripts(read)
    return _node_commands(read, "test") if scripts.get("test") and _NO_TEST not in scripts["test"] else None


def _node_build(read: Reader) -> Commands | None:
    """A web app often has no tests, but it must still build."""
    return _node_commands(read, "run build") if _scripts(read).get("build") else None


def _scripts(read: Reader) -> dict[str, str]:
    return json.loads(read("package.json") or "{}").get("scripts", {})


def _node_commands(read: Reader, task: str) -> Commands:
    locked = (each for name, each in _BY_NODE_LOCK.items() if read(name) is not None)
    setup, program = next(locked, ("npm install --no-package-lock", "npm"))
    return setup, f"{program} {task}"


def _others(read: Reader) -> Commands | None:
    for name, commands in _BY_MANIFEST.items():
        if read(name) is not None:
            return commands
    target = re.search(r"^(test|check)\s*:", read("Makefile") or "", re.MULTILINE)
    return ("", f"make {target[1]}") if target else None
