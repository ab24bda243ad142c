"""How long an owner waits for merged work, and an agent for its first command.

    python -m tests.benchmarks.merged_work [REPOSITORY ...]

Each repository, a folder with a real project, is set up with the commands that Pulseboard suggests for it.
"""

import sys
import time
from pathlib import Path

from agents.demo.model_server import ModelServer, call, in_turn
from agents.workspace.suggestions import suggest
from tests.support.instance import Instance
from tests.support.repositories import commit_files
from tests.support.waiting import wait_until

SETUP_SECONDS, CHECK_SECONDS, CALL_SECONDS = 6, 2, 3
#: The set-up, a command and `finish`, the check, and a review.
OWN_SECONDS = SETUP_SECONDS + 3 * CALL_SECONDS + CHECK_SECONDS
INSTALLS = {
    "that finds its work done": f"test -d .venv || {{ sleep {SETUP_SECONDS}; mkdir .venv; }}",
    "that always takes as long": f"sleep {SETUP_SECONDS}",
}


class Team:
    """One engineer and one reviewer, on a model that takes its time."""

    def __init__(self, instance, model, folder, setup, check):
        self.instance, self.asked_at, model.script = instance, {}, self.answer
        self.company = f"/companies/{instance.post('/companies', name='Acme')['id']}"
        prices = {"inputUsdPerMtok": 1, "outputUsdPerMtok": 2, "maxOutputTokens": 1000}
        profile = self.post("models", name="M", model="openai/scripted", apiBase=model.url, **prices)
        agent = {"adapterType": "llm", "modelId": profile, "concurrency": 8}
        reviewer = self.post("agents", name="Rita", role="manager", **agent)
        self.engineer = self.post("agents", name="Eli", role="engineer", reportsTo=reviewer, **agent)
        self.project = self.post(
            "projects", name="P", cwd=str(folder), setupCommand=setup, checkCommand=check
        )

    def post(self, what, **fields):
        return self.instance.post(f"{self.company}/{what}", **fields)["id"]

    def answer(self, prompt):
        if not prompt.is_reply:
            self.asked_at[prompt.turn] = time.monotonic()
        time.sleep(CALL_SECONDS)
        if prompt.is_reply:
            return call("accept", note="Good.")
        change = call("run_command", command="mktemp -p . change-XXXXXX")
        return in_turn(change, call("finish", summary="Done."))(prompt)

    def seconds_to_merge(self, count):
        start, fields = time.monotonic(), {"projectId": self.project, "assigneeAgentId": self.engineer}
        ids = {self.post("issues", title=f"Change {number}", **fields) for number in range(count)}

        def are_done():
            time.sleep(0.1)
            return ids <= {each["id"] for each in self.instance.get(f"{self.company}/issues?status=done")}

        wait_until(are_done, 1200)
        return time.monotonic() - start

    def seconds_for_first_command(self):
        """From the model's asking for it until the model has its result."""
        self.seconds_to_merge(1)
        return self.asked_at[1] - self.asked_at[0] - CALL_SECONDS


def eight_issues(model):
    with Instance() as instance:
        instance.up()
        source = commit_files(instance.folder / "source", {"README.md": "Shop"})
        for name, setup in INSTALLS.items():
            seconds = Team(instance, model, source, setup, f"sleep {CHECK_SECONDS}").seconds_to_merge(8)
            print(f"| Eight issues, a set-up {name} | {seconds:.1f} s | {seconds / OWN_SECONDS:.1f}× |")


def first_command(model, folder):
    setup, _ = suggest(lambda name: (folder / name).read_text() if (folder / name).is_file() else None)
    with Instance(PULSEBOARD_WARM_GB=0) as cold, Instance() as warm:
        cold.up()
        before = Team(cold, model, folder, setup, "").seconds_for_first_command()
        warm.up()
        team = Team(warm, model, folder, setup, "")
        first, later = team.seconds_for_first_command(), team.seconds_for_first_command()
    print(f"| {folder.name}: `{setup}` | cold {before:.1f} s | first {first:.1f} s | later {later:.1f} s |")


if __name__ == "__main__":
    with ModelServer(script=None) as scripted:
        for path in sys.argv[1:]:
            first_command(scripted, Path(path).resolve())
        eight_issues(scripted)
