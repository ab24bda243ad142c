"""Keeps what the model reads within its window: the briefing, news, and compaction."""

import orjson

from agents.core.tokens import BYTES_PER_TOKEN, clip
from agents.llm.errors import CallError
from agents.llm.pricing import MILLION, pricing_of, window_of
from agents.llm.retries import model_of
from agents.models import Step
from agents.prompt.compose import FULL_TOKENS, compose
from agents.prompt.context import LONGEST_RESULT, Context, context_of
from agents.prompt.news import mark_shown, news_text, unseen_by
from agents.prompt.progress import digest, is_summary_due, latest_summary, summarize
from agents.prompt.summary import extend_summary
from agents.prompt.wording import chat_text
from agents.runs.chat import take_unread
from agents.runs.live import LiveRun
from agents.runs.transcript import Message, Transcript, tokens_of
from agents.runtimes.builtin.limits import require_progress
from agents.tools.base import Tool
from agents.tools.toolbox import schemas_of, tools_for

#: A run's cap on cost never holds its conversation below this.
ALWAYS_ALLOWED = 64_000
#: The most that a compaction keeps of the latest steps, and of the summary and the digest each.
KEPT_TOKENS, SUMMARY_TOKENS = 30_000, 4000
#: Enough for an error, or for the hint on how to read the rest of a result.
SHORTEST_RESULT = 150


def token_budget_for(live: LiveRun, transcript: Transcript) -> int:
    """Tokens that the conversation may take. An overflow lowers it for the rest of the run."""
    if transcript.briefing:
        return transcript.briefing.data["room"]
    return min(window_of(model_of(live)) * 3 // 4, max(_affordable(live), ALWAYS_ALLOWED))


def _affordable(live: LiveRun) -> int:
    """Tokens that reserve a quarter of the run's cap. With many more, the cap would refuse the next call."""
    try:
        price = pricing_of(model_of(live)).input_price
    except CallError:
        # The call reports the missing price.
        price = 0
    return live.agent.run_cap // 4 * MILLION // max(price, 1) // BYTES_PER_TOKEN


def result_token_budget(
    live: LiveRun, transcript: Transcript, call_count: int = 1, most: int = LONGEST_RESULT
) -> int:
    """One completion's tool results share what a compaction keeps, so that the model sees them all."""
    free = _budget_for_messages(transcript.tools, token_budget_for(live, transcript))
    return max(min(free // 4, free // 3 // call_count, most), SHORTEST_RESULT)


def _budget_for_messages(schemas: list[Message], token_budget: int) -> int:
    """The tokens left for messages. In a small window the tools' schemas take a large share."""
    return max(token_budget - len(orjson.dumps(schemas)) // BYTES_PER_TOKEN, token_budget // 3)


def brief(live: LiveRun, transcript: Transcript, tools: dict[str, Tool], token_budget: int) -> None:
    """Start the conversation, or compact it to a fresh briefing, the model's summary and the latest steps."""
    free = _budget_for_messages([tool.schema for tool in tools.values()], token_budget)
    summary_tokens = min(free // 15, SUMMARY_TOKENS)
    if is_summary_due(transcript):
        summarize(live, transcript, summary_tokens)
        require_progress(live, transcript)
    context, tokens = context_of(live), min(free * 2 // 5, FULL_TOKENS)
    with live.next_step():
        mark_shown(live.run)
        if transcript.briefing or context.is_reply:
            live.issue.refresh_from_db()
    schemas = schemas_of(tools, context)
    extend_summary(live, context, tokens)
    briefing = compose(context, tokens)
    kept = _first_kept(transcript, min(free // 5, KEPT_TOKENS)) or _first_kept(transcript, free // 2)
    keep_from = kept or live.run.step_count + 1
    earlier = _earlier_work(transcript, keep_from, summary_tokens)
    system = live.scrub(briefing.system)
    data = {"system": system, "tools": schemas, "keep_from": keep_from, "room": token_budget}
    with live.transaction():
        text = "\n\n".join(filter(None, [briefing.user, *earlier]))
        step = live.add_step(Step.Kind.BRIEFING, text=text, data=data, totals={"tainted": context.tainted})
        transcript.add(step)


def deliver_news(live: LiveRun, transcript: Transcript) -> None:
    if live.run.is_chat:
        _deliver_messages(live, transcript)
    if not unseen_by(live.run):
        return
    context = context_of(live)
    with live.next_step():
        live.issue.refresh_from_db()
        if (items := unseen_by(live.run)) and not _needs_new_run(context, transcript):
            text = news_text(context, items, result_token_budget(live, transcript))
            mark_shown(live.run, up_to=items[-1])
            totals = {"tainted": context.tainted}
            transcript.add(live.add_step(Step.Kind.MESSAGE, name="news", text=text, totals=totals))


def _needs_new_run(context: Context, transcript: Transcript) -> bool:
    """News that calls for a tool which this reply was not offered, as a review does, is left for the next."""
    if not context.is_reply:
        return False
    offered = {schema["function"]["name"] for schema in transcript.tools}
    return any(each["function"]["name"] not in offered for each in schemas_of(tools_for(context), context))


def _deliver_messages(live: LiveRun, transcript: Transcript) -> None:
    with live.next_step():
        if unread := take_unread(live.run):
            text = "\n\n".join(["They have written again. Answer this too:", *map(chat_text, unread)])
            text = clip(text, result_token_budget(live, transcript), "read_chat has it all.")
            transcript.add(live.add_step(Step.Kind.MESSAGE, name="news", text=text))


def _first_kept(transcript: Transcript, tokens: int) -> int | None:
    """The earliest model step from which the rest fits. A result is never kept without its call."""
    first = None
    for step in reversed(transcript.conversation_steps):
        tokens -= tokens_of(step)
        if tokens < 0:
            break
        if step.kind == Step.Kind.MODEL:
            first = step.number
    return first


def _earlier_work(transcript: Transcript, keep_from: int, tokens: int) -> list[str]:
    summary = clip(latest_summary(transcript), tokens)
    steps = clip(digest([step for step in transcript.conversation_steps if step.number < keep_from]), tokens)
    return [
        summary and f"## Your own summary of this run so far\n{summary}",
        steps and f"## What you have done so far in this run\nread_output has each result in full.\n{steps}",
    ]
