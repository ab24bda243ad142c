"""Older comments become a stored summary, which one model call extends when more have piled up."""

from typing import Any

from agents.core.tokens import clip, tokens_in
from agents.llm.client import Completion
from agents.llm.errors import CallError
from agents.llm.requests import Request
from agents.llm.retries import ask
from agents.models import CommentSummary, Step
from agents.prompt.context import Context
from agents.prompt.sources.comments import NEWEST, quote
from agents.prompt.wording import comment_text
from agents.runs.live import LiveRun

INSTRUCTIONS = """\
You keep the summary of a long discussion on a task board. Extend the summary so far with these comments. \
Keep decisions, requirements, open questions and who said them; drop what was superseded. \
Answer with the new summary alone, in at most 400 words."""

#: Fewer unquoted comments than this are not worth a call.
MIN_NEW_COMMENTS = 5
#: One call reads the first and the latest of the new comments, up to these many.
FIRST, LATEST = 20, 180


def extend_summary(live: LiveRun, context: Context, tokens: int) -> None:
    issue = live.issue
    if issue.comment_count <= MIN_NEW_COMMENTS:
        return
    summary = CommentSummary.objects.filter(issue=issue).first() or CommentSummary(issue=issue, through=0)
    quoted = quote(context, tokens // 2)
    recent = range(issue.comment_count, issue.comment_count - NEWEST - 1, -1)
    through = next(number for number in recent if number not in quoted or number == recent[-1])
    if through - summary.through < MIN_NEW_COMMENTS:
        return
    prompt = live.scrub(_prompt(context, summary, through, tokens))
    messages = [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": prompt}]

    def save(completion: Completion, fields: dict[str, Any]) -> None:
        step = live.add_step(Step.Kind.SUMMARY, text=completion.text, data={"messages": messages}, **fields)
        if step.text.strip():
            CommentSummary(issue=issue, text=clip(step.text, 1500), through=through).save()

    try:
        ask(live, Request(messages, [], len(f"{INSTRUCTIONS}{prompt}".encode()), save))
    except CallError:
        # The briefing says which comments it lacks, so the run can do without.
        return


def _prompt(context: Context, summary: CommentSummary, through: int, tokens: int) -> str:
    issue = context.issue
    new = issue.comments.filter(number__gt=summary.through, number__lte=through).select_related("author")
    head = f"Issue: {issue.title}\n\nSummary so far:\n{summary.text or '(none)'}"
    token_budget = max(tokens - tokens_in(head), 600)
    most = min(FIRST + LATEST, token_budget // 80)
    first = list(new.order_by("number")[: min(FIRST, most // 2)])
    latest = list(new.filter(number__gt=first[-1].number).order_by("-number")[: most - len(first)])
    each = token_budget // (len(first) + len(latest)) - 25
    texts = [clip(comment_text(context, issue, comment), each) for comment in [*first, *reversed(latest)]]
    if skipped := through - summary.through - len(texts):
        texts.insert(len(first), f"[{skipped} comments are left out here. Say so in the summary.]")
    return "\n\n".join([head, *texts])
