"""The digest as plain text, for a channel or a model."""

from django.utils import timezone

from agents.needs.digest import Digest, Ended
from agents.needs.items import Kind, Need
from agents.needs.query import PAGE
from agents.needs.stuck import MOST_COUNTED, Stuck
from company.core.dates import date_and_time
from company.core.money import in_words
from company.core.text import one_line
from tasks.models import Issue
from tasks.text.markdown import plain

TITLE, REASON = 80, 200


def digest_text(digest: Digest) -> str:
    """Times are in the current time zone."""
    since = timezone.localtime(digest.since)
    ended = f"{digest.done_count:,} done, {digest.cancelled_count:,} cancelled"
    needs, stuck_count = _counted(digest.needs_count, PAGE), _counted(digest.stuck_count, MOST_COUNTED)
    mine = {need.issue.id for need in digest.needs if need.issue}
    stuck = [_stuck(each, is_listed=each.issue.id in mine) for each in digest.stuck]
    shares = [f"{share.name}: {in_words(share.amount)}" for share in digest.cost_by_agent]
    month = f"{in_words(digest.budget.spent)} of {in_words(digest.budget.limit)} this month"
    return "\n\n".join(
        [
            f"Since {date_and_time(since)}",
            _section(f"Ended: {ended}", [*map(_ended, digest.ended)], digest.ended_count),
            _section(f"Needs you: {needs}", [*map(_need, digest.needs)], digest.needs_count),
            _section(f"Stuck: {stuck_count}", stuck, digest.stuck_count),
            _section(f"Cost: {in_words(digest.cost)} ({month})", shares, len(shares)),
        ]
    )


def _counted(count: int, most: int) -> str:
    return f"{count:,} or more" if count >= most else f"{count:,}"


def _section(heading: str, lines: list[str], count: int) -> str:
    more = [f"and {count - len(lines):,} more"] if count > len(lines) else []
    return "\n- ".join([heading, *lines, *more])


def _named(issue: Issue) -> str:
    return f"{issue} “{one_line(issue.title, TITLE)}”"


def _gist(markdown: str) -> str:
    return one_line(plain(markdown[: 5 * REASON]), REASON)


def _ended(ended: Ended) -> str:
    issue = ended.issue
    facts = [issue.get_status_display().lower(), in_words(issue.cost)]
    if ended.merge:
        facts.append(f"merged as {ended.pull_request_url or ended.merge.merged_as[:8]}")
    if deliverables := [*map(str, ended.documents), *map(str, ended.attachments)]:
        facts.append(f"with {one_line(', '.join(deliverables), REASON)}")
    return f"{_named(issue)}: {', '.join(facts)}. {_gist(ended.summary)}".rstrip()


def _need(need: Need) -> str:
    about = f"{_named(need.issue)}: " if need.issue else ""
    is_markdown = need.kind in (Kind.QUESTION, Kind.REVIEW, Kind.MENTION)
    return f"{about}{need.title}. {_gist(need.reason) if is_markdown else one_line(need.reason, REASON)}"


def _stuck(stuck: Stuck, *, is_listed: bool) -> str:
    if is_listed:
        return f"{stuck.issue}: {stuck.move.words} (see above)"
    return f"{_named(stuck.issue)}: {stuck.move.words}. {one_line(stuck.reason, REASON)}".rstrip()
