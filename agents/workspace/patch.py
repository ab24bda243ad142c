"""Keeping a stored diff within its limit."""

import re

#: What is stored of a diff, and what is read to choose that from.
DIFF_BYTES, READ_BYTES = 500_000, 32 * 2**20
_CUT = b"[The diff is cut here. The branch has all of it.]\n"


def shortened_patch(patch: bytes, most_files: int) -> bytes:
    """The largest files' diffs are cut, so that a lock file or a bundle hides no other file."""
    if len(patch) <= DIFF_BYTES:
        return patch
    parts = re.split(rb"(?m)^(?=diff --git )", patch)[1 : most_files + 1]
    room = share = DIFF_BYTES
    for place, size in enumerate(sorted(map(len, parts))):
        if size > (share := room // (len(parts) - place)):
            break
        room -= size
    kept = b"".join(part if len(part) <= share else _cut(part, share) for part in parts)
    lacks_files = sum(map(len, parts)) < len(patch) or len(patch) > READ_BYTES
    return kept + _CUT * (lacks_files and not kept.endswith(_CUT))


def _cut(part: bytes, size: int) -> bytes:
    """After a whole line, and never within the header that names the file."""
    header = part.find(b"\n@@ ") + 1 or len(part)
    return part[: max(part.rfind(b"\n", 0, max(size - len(_CUT), 0)) + 1, header)] + _CUT
