"""The limits on a run's model calls, steps and time. `agents.llm.calls` holds the one on its cost."""

from agents.models import Run
from agents.runs.interruptions import LimitReached

STEPS_PER_MODEL_CALL = 10
#: For one answer in a chat, where a person waits.
CHAT_MODEL_CALLS = 20


def require_within_limits(run: Run, calls_under_way: int = 0) -> None:
    agent, calls, steps = run.agent, run.model_calls + calls_under_way, run.step_count
    most = min(agent.max_model_calls, CHAT_MODEL_CALLS) if run.is_chat else agent.max_model_calls
    if calls >= most or steps >= most * STEPS_PER_MODEL_CALL:
        raise LimitReached(f"it took {calls} model calls and {steps} steps without ending.")
    require_time_left(run)


def require_time_left(run: Run, uncounted_seconds: float = 0) -> None:
    if (seconds := run.seconds + uncounted_seconds) >= run.agent.max_run_seconds:
        raise LimitReached(f"it worked for {seconds / 60:.0f} minutes without ending.")
