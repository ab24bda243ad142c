"""Holding a stand-in, and the requests that it gets, to what its forge has published about its API.

`github.json` is cut from GitHub's OpenAPI description, as published in @octokit/openapi 24.0.0 under the MIT
licence. GitLab's is under a share-alike licence, so `gitlab.yaml` only restates the facts that are relied on.

A shape is a list of one shape, an object of shapes, or choices such as "string|null" and "=open|=closed".
"""

import re
from functools import cache
from pathlib import Path

import yaml

_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool, "null": type(None)}


@cache
def operations_of(file):
    return yaml.load((Path(__file__).parent / file).read_text(), yaml.CSafeLoader)


def find_operation(file, method, path):
    """Its name, its description and the values in its path."""
    for name, operation in operations_of(file).items():
        if found := re.fullmatch(re.sub(r"\{\w+\}", "([^/]+)", name), f"{method} {path}"):
            return name, operation, found.groups()
    raise AssertionError(f"{file} has no {method} {path}")


def misfits(value, shape, where):
    if isinstance(shape, dict) and "anyOf" in shape:
        return min((misfits(value, each, where) for each in shape["anyOf"]), key=len)
    if isinstance(shape, dict) and isinstance(value, dict):
        unknown = [f"{where} has no {name}" for name in value.keys() - shape.keys()]
        known = value.keys() & shape.keys()
        return unknown + [
            each for name in known for each in misfits(value[name], shape[name], f"{where}.{name}")
        ]
    if isinstance(shape, list) and isinstance(value, list):
        return [each for item in value for each in misfits(item, shape[0], where)]
    choices = shape.split("|") if isinstance(shape, str) else []
    fits = any(each == f"={value}" or _TYPES.get(each) is type(value) for each in choices)
    return [] if fits else [f"{where} cannot be {value!r}"]
