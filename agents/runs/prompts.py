"""The prompts of a program's calls. It sends its whole conversation each time, and a step stores what is new.

The parts (instructions, tools and each message) are numbered through the run as they first appear. A step's
`data["prompt"]` has the `added` parts, their `digests`, and as `ranges` the numbers of all that it sent.
"""

import hashlib
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any
from uuid import UUID

import orjson
from django.db.models import QuerySet

from agents.models import Step
from company.db.prepared import prepared

# A program moves its cache marks on with each call.
_CACHE_MARK = re.compile(rb',?"cache_control":\{[^{}]*\}')
_FILE = re.compile(r"(data:[^,]{0,100},)?[A-Za-z0-9+/]{1000,}={0,2}")


class Prompt:
    def __init__(self, system: Any, tools: Any, messages: list[Any]) -> None:
        instructions = [{"role": "system", "content": system}] if system else []
        self._parts = [{"tools": tools or []}, *instructions, *messages]
        self._digests = list(map(_digest, self._parts))

    def stored(self, run_id: UUID, scrub: Callable[[Any], Any]) -> dict[str, Any]:
        """For the run's next step. Runs under the company's lock."""
        known = _numbers_in(run_id).read()
        added: dict[str, Any] = {}
        new: dict[str, int] = {}
        ranges: list[list[int]] = []
        for digest, part in zip(self._digests, self._parts, strict=True):
            if (number := known.get(digest, new.get(digest))) is None:
                number = new[digest] = len(known) + len(new)
                added[digest] = scrub(_without_files(part))
            if ranges and ranges[-1][1] == number:
                ranges[-1][1] += 1
            else:
                ranges.append([number, number + 1])
        return {"added": list(added.values()), "digests": list(added), "ranges": ranges}


def program_prompt_of(step: Step) -> dict[str, Any]:
    """In the program's own protocol. A message that has more than a role and content is shown whole."""
    steps = Step.objects.filter(run=step.run_id, number__lte=step.number, kind=Step.Kind.MODEL)
    added = steps.order_by("number").values_list("data__prompt__added", flat=True)
    parts = [part for each in added for part in each or []]
    tools, *messages = [part for start, end in step.data["prompt"]["ranges"] for part in parts[start:end]]
    return {"messages": list(map(_shown, messages)), "tools": tools["tools"]}


def _shown(message: dict[str, Any]) -> dict[str, Any]:
    if "role" in message and ("content" in message or "tool_calls" in message):
        return message
    return {
        "role": message.get("role") or message.get("type", "user"),
        "content": message.get("parts", message),
    }


def _digest(part: Any) -> str:
    return hashlib.blake2b(_CACHE_MARK.sub(b"", orjson.dumps(part)), digest_size=12).hexdigest()


def _without_files(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_files(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(_without_files, value))
    if isinstance(value, str) and _FILE.fullmatch(value):
        return f"[{len(value):,} characters of base64]"
    return value


class _Numbers:
    """The number of each part that a run has stored. Only the steps that are new to it are read."""

    def __init__(self, run_id: UUID) -> None:
        self._run_id, self._through = run_id, 0
        self._numbers: dict[str, int] = {}

    def read(self) -> dict[str, int]:
        for self._through, digests in _digests_after(self._run_id, self._through):  # noqa: B020
            for digest in digests or []:
                self._numbers[digest] = len(self._numbers)
        return self._numbers


_numbers_in = lru_cache(maxsize=256)(_Numbers)


@prepared
def _digests_after(run_id: UUID, number: int) -> QuerySet[Step, Any]:
    steps = Step.objects.filter(run=run_id, number__gt=number, kind=Step.Kind.MODEL)
    return steps.order_by("number").values_list("number", "data__prompt__digests")
