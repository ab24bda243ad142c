"""A run, step by step, and the exact prompt behind each model call."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render

from agents.models import Agent, Run, Step
from agents.runs.display import displayed, displayed_steps, preview_context
from agents.runs.transcript import prompt_of
from agents.spend.lost_calls import LOST
from company.access.actor import Actor
from company.access.queries import find
from company.core.errors import NotFound
from company.web.pages.frame import route

STEPS_SHOWN = 60
#: Characters shown of each argument and result. A step's own page has the rest.
CHARACTERS_SHOWN = 1200
_RUNS = Run.objects.select_related("agent__member__role", "issue")
_ACTIONS: dict[str, str] = {
    Step.Kind.BRIEFING: "Briefed the agent",
    Step.Kind.MODEL: "Called the model",
    Step.Kind.MESSAGE: "Told the agent",
    Step.Kind.SUMMARY: "Summed up older comments",
}


@dataclass
class Line:
    step: Step
    arguments: Any
    result: str
    is_cut: bool = False

    @property
    def is_output(self) -> bool:
        """Whether this step is an outside agent's output."""
        step = self.step
        return (
            step.kind == Step.Kind.NOTE
            and step.name not in ("parked", "search", LOST)
            and step.run.agent.adapter != Agent.Adapter.LLM
        )

    @property
    def action(self) -> str:
        if self.is_output:
            return f"Output of {self.step.run.agent}"
        if self.step.kind == Step.Kind.NOTE and self.step.name == LOST:
            return "A call was cut short"
        if self.step.kind == Step.Kind.NOTE:
            return "A call failed" if self.step.state == Step.State.ERROR else "Note"
        if self.step.kind == Step.Kind.SUMMARY and "messages" not in self.step.data:
            return "Summed up the work so far"
        return _ACTIONS.get(self.step.kind) or self.step.name.replace("_", " ").capitalize()

    @property
    def has_prompt(self) -> bool:
        return self.step.kind in (Step.Kind.MODEL, Step.Kind.SUMMARY)

    @property
    def chosen_tools(self) -> list[str]:
        return [call["function"].get("name", "") for call in self.step.data.get("tool_calls", [])]

    @property
    def is_deleted(self) -> bool:
        return not (self.step.text or self.step.data)

    def cut(self, value: Any, limit: int) -> Any:
        if isinstance(value, dict):
            return {name: self.cut(part, limit) for name, part in value.items()}
        if len(str(value)) <= limit:
            return value
        self.is_cut = True
        return str(value)[:limit] + "…"


def show(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse:
    run, unmasked = find(actor, _RUNS, id), "unmasked" in request.GET
    pages = Paginator(range(1, run.step_count + 1), STEPS_SHOWN)
    page = pages.get_page(request.GET.get("page", 1 if run.finished_at else pages.num_pages))
    steps = run.steps.filter(number__range=(page.start_index(), page.end_index())).order_by("number")
    lines = [Line(step, step.data.get("arguments"), step.text) for step in steps]
    # Cut with a margin before masking, so that an address on the edge is still whole when it is looked for.
    rough = [
        [line.cut(part, 2 * CHARACTERS_SHOWN) for part in (line.arguments, line.result)] for line in lines
    ]
    reason, contents = displayed(actor, [run.reason, rough], unmasked=unmasked)
    for line, parts in zip(lines, contents, strict=True):
        line.arguments, line.result = (line.cut(part, CHARACTERS_SHOWN) for part in parts)
    context = {"run": run, "reason": reason, "lines": lines, "page": page, "unmasked": unmasked}
    context |= preview_context(actor, [] if page.has_next() else [run], unmasked=unmasked)
    return render(request, "agents/run/run.html", context)


def show_step(request: HttpRequest, actor: Actor, id: UUID, number: int) -> HttpResponse:
    run, unmasked = find(actor, _RUNS, id), "unmasked" in request.GET
    stored = run.steps.filter(number=number).first()
    if stored is None:
        raise NotFound("This run has no such step.")
    step = displayed_steps(actor, [stored], unmasked=unmasked)[0]
    line = Line(step, step.data.get("arguments"), step.data.get("whole", step.text))
    prompt = displayed(actor, prompt_of(stored), unmasked=unmasked) if line.has_prompt else None
    if prompt and "download" in request.GET:
        headers = {"Content-Disposition": f'attachment; filename="prompt-{run.issue}-{number}.json"'}
        return JsonResponse(prompt, headers=headers, json_dumps_params={"indent": 2})
    context = {"run": run, "line": line, "prompt": prompt, "unmasked": unmasked, "is_whole": True}
    return render(request, "agents/run/step.html", context)


def show_image(request: HttpRequest, actor: Actor, id: UUID, image_id: UUID) -> HttpResponse:
    run = find(actor, Run, id)
    # Personal data in a picture cannot be masked.
    actor.require_owner("see the pictures in a run")
    image = run.images.filter(pk=image_id).first()
    if image is None:
        raise NotFound("This run has no such picture.")
    headers = {"Cache-Control": "private, max-age=3600"}
    return HttpResponse(bytes(image.data), content_type=image.media_type, headers=headers)


urlpatterns = [
    route("runs/<uuid:id>/images/<uuid:image_id>", name="run-image", get=show_image),
    route("runs/<uuid:id>", name="run", get=show),
    route("runs/<uuid:id>/steps/<int:number>", name="step", get=show_step),
]
