"""First run: one page that founds a company and sets its agents to work."""

from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.views.decorators.cache import never_cache

from agents.actions.first_run import CompanySetup, dry_run_setup, require_possible, start_company
from agents.actions.profiles import ProfileFields
from agents.adapters.presets import CODING_AGENTS, Preset
from agents.llm.offers import PROVIDERS, find_local_model, providers_with_keys
from agents.llm.probe import Verdict
from agents.pages.start_repository import RepositoryForm
from agents.runtimes.process.trial import installed_agents, try_agent
from agents.spend.unbooked import note_test_call
from company.access.network import is_public
from company.access.queries import memberships
from company.actions.companies import DEFAULT_BUDGET
from company.core.errors import Malformed, Refusal
from company.core.money import parse_dollars, to_dollars
from company.core.text import NAME_LENGTH, clean_line, shorten
from company.core.web_threads import long_work
from company.models import User
from company.web.admin.scope import SWITCH


@never_cache
@login_required
def start(request: Any) -> HttpResponse:
    verdict, in_place = None, "HX-Request" in request.headers
    repository = RepositoryForm(request.user, request.POST)
    if request.method == "POST":
        try:
            with long_work(None):
                verdict, may_start = _examine(request, repository)
            if may_start:
                owner = start_company(request.user, _read(request.user, request.POST, repository))
                home = f"{reverse('index')}?{SWITCH}={owner.company.issue_prefix}"
                if verdict.level == "warning":
                    messages.warning(request, verdict.words)
                return HttpResponse(headers={"HX-Redirect": home}) if in_place else redirect(home)
        except Refusal as refusal:
            verdict = Verdict("error", refusal.for_person())
    if in_place:
        is_suggested = repository.suggested_for != request.POST.get("suggested_for", "")
        context = {"verdict": verdict, "repository": repository, "is_suggested": is_suggested}
        return render(request, "agents/start/verdict.html", context)
    found, installed = (providers_with_keys(), installed_agents()) if request.user.is_superuser else ([], {})
    ready = [
        *(it.key_variable for it in found),
        *(it.name for it, signed_in in installed.items() if signed_in),
    ]
    context = {
        "verdict": verdict,
        "repository": repository,
        "found": found,
        "installed": installed,
        "chosen": request.POST.get("choice") or next(iter(ready), "hosted"),
        "providers": PROVIDERS,
        "budget": to_dollars(DEFAULT_BUDGET),
        "is_first": not memberships(request.user).exists(),
    }
    return render(request, "agents/start/page.html", context)


def _examine(request: Any, repository: RepositoryForm) -> tuple[Verdict, bool]:
    """Check the form. Returns the message to show, and whether the company can start."""
    user, form = request.user, request.POST
    if "test" in form:
        return _try(user, CompanySetup("Test", _model_of(user, form), DEFAULT_BUDGET, "Test")), False
    if "try" in form:
        return repository.examine(), False
    setup = _read(user, form, repository)
    if not repository.is_tried and (verdict := repository.examine()).level != "success":
        return verdict, False
    verdict = _try(user, setup)
    return verdict, verdict.level != "error"


def _try(user: User, setup: CompanySetup) -> Verdict:
    if isinstance(setup.model, Preset):
        require_possible(user, setup)
        verdict = try_agent(setup.model)
    else:
        verdict = dry_run_setup(user, setup)
    if verdict.spend:
        note_test_call(user, verdict.spend)
    return verdict


def _read(user: User, form: QueryDict, repository: RepositoryForm) -> CompanySetup:
    model = _model_of(user, form)
    budget, goal = parse_dollars(form.get("budget"), "The budget"), form.get("goal", "")
    if budget is None or not goal.strip():
        raise Malformed("Give a monthly budget and a first goal.")
    return CompanySetup(form.get("name", ""), model, budget, goal, repository.fields)


def _model_of(user: User, form: QueryDict) -> ProfileFields | Preset:
    choice = form.get("choice", "")
    if choice in CODING_AGENTS:
        return CODING_AGENTS[choice]
    model, key, address = (
        clean_line(part, form.get(f"{choice}-{part}", ""), limit=2000, required=False)
        for part in ("model", "key", "address")
    )
    fields: ProfileFields = {
        "api_key": key,
        "input_price": parse_dollars(form.get(f"{choice}-input"), "The input price"),
        "output_price": parse_dollars(form.get(f"{choice}-output"), "The output price"),
    }
    if choice == "server":
        scheme = "http" if user.is_superuser else "https"
        address = address if "://" in address or not address else f"{scheme}://{address}"
        if user.is_superuser:
            model, address = find_local_model(address, model, key)
        elif address and model:
            model = f"openai/{model}"
        else:
            raise Malformed("Give the server's public address, the model's name and a key.")
        fields["api_base"] = address
        # A server that is public or wants a key may well charge, so its price is never assumed.
        unpriced = fields["input_price"] is None and fields["output_price"] is None
        if unpriced and not key and not is_public(address):
            fields["input_price"] = fields["output_price"] = 0
    elif choice in (provider.key_variable for provider in providers_with_keys()):
        fields["api_key_env"] = choice
    elif not (model and key):
        raise Malformed("Give the model's name and your API key.")
    return fields | {"model": model, "name": shorten(model.rpartition("/")[2] or "Model", NAME_LENGTH)}


urlpatterns = [path("start", start, name="start")]
