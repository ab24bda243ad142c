"""What a run has lost when it resumes after a pause or a crash."""

from agents.models import Step
from agents.runs.live import LiveRun
from agents.runs.transcript import Transcript
from company.core.text import shorten

_NOTICE = "resumed"
_USING_THE_SANDBOX = ("run_command", "browser")
_GONE = (
    "This run was interrupted, and the sandbox that it had is gone: what was in /tmp, the browser's page and "
    "all processes. Files in the workspace and $HOME are kept."
)


def lost_steps(transcript: Transcript) -> list[Step]:
    """Those that used a sandbox which has ended, as far as the model has not been told."""
    steps = transcript.conversation_steps
    told = max((step.data["up_to"] for step in steps if _is_notice(step)), default=0)
    used = [step for step in steps if step.kind == Step.Kind.TOOL and step.name in _USING_THE_SANDBOX]
    return [step for step in used if step.number > told and step.state != Step.State.ERROR]


def tell_of_loss(live: LiveRun, transcript: Transcript, lost: list[Step]) -> None:
    background = [
        f"- {step.number}: {shorten(str(arguments.get('command')), 200)}"
        for step in lost
        if (arguments := step.data["arguments"] or {}).get("background")
    ]
    heading = ["These background commands no longer run. Start again those that you need."] * bool(background)
    text = "\n".join([_GONE, *heading, *background[-20:]])
    with live.transaction():
        data = {"up_to": lost[-1].number}
        transcript.add(live.add_step(Step.Kind.MESSAGE, name=_NOTICE, text=text, data=data))


def _is_notice(step: Step) -> bool:
    return step.kind == Step.Kind.MESSAGE and step.name == _NOTICE
