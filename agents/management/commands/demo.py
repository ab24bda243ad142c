import threading
import time
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import CommandError

from agents.demo.model_server import Answer, ModelServer, Prompt
from agents.demo.sample import found_sample_company
from agents.demo.script import answer
from agents.management import doctor
from agents.needs.digest import digest_for
from agents.needs.wording import digest_text
from company.access.actor import Actor
from company.core.address import DEFAULT_HOST
from company.management.base import add_port_argument
from company.management.commands import up
from company.models import Activity
from company.ops.server.process import ask_to_stop, wait_for_stop
from company.ops.server.up import run_all_services
from tasks.models import Issue, Status

# Slow enough to watch the board change.
SECONDS_PER_STEP, SECONDS_PER_WORD = 2, 0.03
TIMEOUT_SECONDS = 180


class Command(up.Command):
    help = "Watch a sample company at work, with no key and no network."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_port_argument(parser)
        parser.add_argument("--exit", action="store_true", help="stop once the goal is ready for review")

    def handle(self, *, port: int, **options: Any) -> None:
        doctor.version_control()
        self.exits, self.reached_review = options["exit"], False
        settings.SCRIPTED_MODEL = True
        self.say("Starting a sample company in a temporary home, which is removed when the demo ends.")
        self.say("The model is scripted. The board, the worker, git, the commands and the checks are real.")
        with ModelServer(self.answer, keeps_prompts=False) as model:
            model.between_words = lambda: wait_for_stop(SECONDS_PER_WORD)
            run_all_services(DEFAULT_HOST, port, progress=self.say, when_ready=lambda: self.begin(model.url))
        if self.exits and not self.reached_review:
            raise CommandError("The goal did not reach review.")

    def answer(self, prompt: Prompt) -> Answer:
        wait_for_stop(0 if self.exits or prompt.is_chat else SECONDS_PER_STEP)
        return answer(prompt)

    def begin(self, model_url: str) -> None:
        plan = found_sample_company(model_url)
        self.greet()
        threading.Thread(target=self.follow, args=[plan], name="narrator", daemon=True).start()

    def follow(self, plan: Issue) -> None:
        """Tell the company's activity until the goal is in review."""
        news = Activity.objects.filter(company=plan.company_id).exclude(actor=plan.reviewer_id).order_by("id")
        last, deadline = 0, time.monotonic() + TIMEOUT_SECONDS
        while not (self.reached_review or time.monotonic() > deadline or wait_for_stop(0.2)):
            plan.refresh_from_db()
            for activity in news.filter(id__gt=last).select_related("actor"):
                self.say(f"  {activity.actor} {activity.summary}")
                last = activity.id
            self.reached_review = plan.status in (Status.IN_REVIEW, Status.DONE)
        if self.reached_review:
            self.say(f"{plan} is in review: the CEO's report waits for you.")
            self.say(f"\nThe digest, as Home shows it:\n\n{digest_text(digest_for(Actor(plan.sponsor)))}\n")
        if self.exits:
            ask_to_stop()
        elif self.reached_review:
            self.greet()
            self.say("Accept it there, or press M and ask the CEO what happened. Ctrl-C ends the demo.")
