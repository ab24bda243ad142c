"""Keeping the company's secrets out of commits."""

from agents.workspace.git import Git, Uncommittable
from company.access.vault import mask_of
from company.models import Company

#: A shorter value may be part of an ordinary word, as postgres is of postgresql, so it counts only alone.
DISTINCTIVE_LENGTH = 16
PATHS_AT_ONCE = 500


def require_no_secret(company: Company, git: Git, changed: list[str], accepted: str) -> None:
    """A value that the accepted code holds already is no secret from those who read the repository."""
    mask = mask_of(company)
    # git looks at one line at a time, and the longest line of a key is the one that is not boilerplate.
    values = [max(value.splitlines(), key=len) for value in mask.forms + mask.words]
    suspects = _holding(git, values, changed) if values else []
    for value in values if suspects else ():
        whole = ("--word-regexp",) if len(value) < DISTINCTIVE_LENGTH else ()
        found = _holding(git, [value], suspects, *whole)
        if found and not _grep(git, [value], *whole, accepted):
            raise Uncommittable(
                f"{', '.join(found[:10])} holds the value of one of the company's secrets, which is never "
                "committed. Take it out, and read it from its environment variable.",
                code="secret_in_commit",
            )


def _holding(git: Git, values: list[str], paths: list[str], *options: str) -> list[str]:
    literal = [f":(literal){path}" for path in paths]
    batches = (literal[start : start + PATHS_AT_ONCE] for start in range(0, len(literal), PATHS_AT_ONCE))
    searched = ("--untracked", "--no-exclude-standard", "--")
    return [path for batch in batches for path in _grep(git, values, *options, *searched, *batch)]


def _grep(git: Git, values: list[str], *arguments: str) -> list[str]:
    # On standard input, so that the values stay out of the process list.
    return git.paths("grep", "-lF", "-f", "-", *arguments, stdin="\n".join(values).encode(), fine=(0, 1))
