"""Which of a file's links can be kept, and the order in which to write them.

The actions refuse a bad link in any case. This finds those beforehand and in memory, so that a preview can
list them without taking the company's lock.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

from agents.backlog.known import Known
from agents.backlog.reading import Backlog
from company.core.text import fold, one_line
from tasks.models import ENDED
from tasks.rules import limits

_ABSENT = "that is not among the imported issues"
_CYCLE = "that would be a cycle"


class Plan:
    """Everything in it goes by key."""

    def __init__(self, backlog: Backlog, known: Known) -> None:
        self.entries, self.known = backlog.entries, known
        self.left_out: list[str] = []
        self.parents: dict[str, str] = {}
        self.blockers: dict[str, list[str]] = defaultdict(list)
        self._keys = self._index()
        self._resolve_parents()
        self._resolve_blockers()
        #: Parents before their sub-issues, and otherwise as in the file.
        self.order = list(self._top_down())
        #: Each after all that it waits for, which keeps the actions' search for cycles short.
        self.link_order = [key for key in self._break_cycles() if self.blockers.get(key)]

    def name(self, key: str) -> str:
        return self.entries[key].name if key in self.entries else key

    def _index(self) -> dict[str, str]:
        """What a link may call an issue. A key wins over an id, and that over a title that only one has."""
        titles = {key: fold(entry.outside.title) for key, entry in self.entries.items()}
        uses = Counter(titles.values())
        return (
            {title: key for key, title in titles.items() if uses[title] == 1}
            | {fold(id): key for key, entry in self.entries.items() for id in entry.ids}
            | {fold(key): key for key in [*self.known.issues, *self.entries]}
        )

    def _find(self, reference: str) -> str | None:
        return self._keys.get(fold(reference)) or self._keys.get(fold(reference).removeprefix("#"))

    def _resolve_parents(self) -> None:
        for key, entry in self.entries.items():
            found = list(dict.fromkeys(filter(None, map(self._find, entry.parents))))
            if found:
                self.parents[key] = found[0]
            elif entry.parents:
                self._refuse(key, "go under", one_line(entry.parents[0], 60), _ABSENT)
            for other in found[1:]:
                self._refuse(key, "go under", other, "an issue has one parent")

    def _resolve_blockers(self) -> None:
        pairs: dict[tuple[str, str], None] = {}
        for key, entry in self.entries.items():
            for verb, references in (("wait for", entry.blocked_by), ("block", entry.blocks)):
                for reference in references:
                    if other := self._find(reference):
                        pairs[(other, key) if verb == "block" else (key, other)] = None
                    else:
                        self._refuse(key, verb, one_line(reference, 60), _ABSENT)
        for key, blocker in pairs:
            if len(self.blockers[key]) < limits.BLOCKERS:
                self.blockers[key].append(blocker)
            else:
                self._refuse(key, "wait for", blocker, f"an issue has at most {limits.BLOCKERS} blockers")

    def _top_down(self) -> Iterator[str]:
        depths = {key: len(issue.path) for key, issue in self.known.issues.items() if key not in self.entries}
        for start in self.entries:
            chain: dict[str, None] = {}
            key: str | None = start
            while key and key not in depths and key not in chain:
                chain[key], key = None, self.parents.get(key)
            for key in reversed(chain):
                if (parent := self.parents.get(key)) and (cause := self._why_not_under(key, parent, depths)):
                    self._refuse(key, "go under", self.parents.pop(key), cause)
                depths[key] = depths[self.parents[key]] + 1 if key in self.parents else 0
                yield key

    def _why_not_under(self, key: str, parent: str, depths: dict[str, int]) -> str:
        if parent not in depths:
            return _CYCLE
        if depths[parent] >= limits.DEPTH:
            return f"sub-issues nest at most {limits.DEPTH} levels deep"
        return (
            "it is open, and that has ended" if self._has_ended(parent) and not self._has_ended(key) else ""
        )

    def _has_ended(self, key: str) -> bool:
        return (self.known.issues.get(key) or self.entries[key].outside).status in ENDED

    def _break_cycles(self) -> Iterator[str]:
        """Depth first through what each issue waits for: its sub-issues and its blockers."""
        awaited = defaultdict(list, {key: list(blockers) for key, blockers in self.blockers.items()})
        for key, parent in self.parents.items():
            awaited[parent].append(key)
        done: set[str] = set()
        for start in [*self.order, *self.blockers]:
            path = {} if start in done else {start: None}
            while path:
                key = next(reversed(path))
                if not awaited[key]:
                    done.add(path.popitem()[0])
                    yield key
                elif (other := awaited[key].pop()) in path:
                    self._cut(path, other, awaited)
                elif other not in done:
                    path[other] = None

    def _cut(self, path: dict[str, None], other: str, awaited: dict[str, list[str]]) -> None:
        """Drop the cycle's last blocker link, since parents alone make none. The walk goes on from there."""
        while other not in self.blockers.get(key := next(reversed(path)), ()):
            awaited[key].append(other)
            other = path.popitem()[0]
        self.blockers[key].remove(other)
        self._refuse(key, "wait for", other, _CYCLE)

    def _refuse(self, key: str, verb: str, other: str, cause: str) -> None:
        self.left_out.append(f"{self.name(key)} does not {verb} {self.name(other)}: {cause}.")
