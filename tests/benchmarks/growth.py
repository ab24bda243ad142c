"""Times pages, API calls, picking and the tick in a small and a large company, in this process.

python -m tests.benchmarks.growth
"""

from tests.benchmarks.scratch import scratch_database  # isort: skip

import time

from django.db import connection
from django.test import Client

from agents.insights.counting import count_all
from agents.models import Run
from agents.runs.picking import Picker
from agents.tick import tick
from company.actions.keys import mint_key
from company.api import remembered
from company.db import writing
from company.jobs import refresh_statistics
from company.models import Member
from tasks.models import Issue
from tests.support.cast import Cast, agent_of
from tests.support.crowd import add_issues

SIZES = ((1000, 10), (100_000, 1000))
PER_ISSUE = 10
PAGES = ("", "board", "issues", "issues/ACM-500", "goals", "projects", "inbox", "activity", "team", "costs")
PAGES += ("attention", "insights", "search?q=remark")
CALLS = ("issues", "issues?status=todo", "issues?q=remark", "agents", "heartbeat-runs", "activity")


def grow(acme, first_issue, issues, agents):
    with writing(acme.company.id):
        for number in range(Member.objects.filter(kind="agent").count(), agents):
            acme.hire(f"Agent {number}", manager=acme.ceo)
    before = Issue.objects.count()
    add_issues(acme, issues - before, like=first_issue)
    new = Issue.objects.filter(number__gt=before)
    ended = {"company": acme.company, "agent_id": acme.analyst.id, "kind": "work", "status": "succeeded"}
    Run.objects.bulk_create(
        (
            Run(id=id, issue_id=id, finished_at=first_issue.created_at, **ended)
            for id in new.values_list("id", flat=True)
        ),
        batch_size=1000,
    )
    add_comments_and_steps(after=before)
    new.update(comment_count=PER_ISSUE)
    count_all()
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")
    refresh_statistics()


def add_comments_and_steps(after):
    """In SQL, because a million rows through the ORM would take many minutes."""
    new_id = "gen_random_uuid()" if connection.vendor == "postgresql" else "lower(hex(randomblob(16)))"
    with connection.cursor() as cursor:
        for number in range(1, PER_ISSUE + 1):
            cursor.execute(f"""
                INSERT INTO tasks_comment
                    (id, created_at, company_id, author_id, issue_id, number, body, is_result)
                SELECT {new_id}, created_at, company_id, creator_id, id, {number}, 'A remark.', false
                FROM tasks_issue WHERE number > {after}""")
            cursor.execute(f"""
                INSERT INTO agents_step (run_id, number, kind, state, name, text, data,
                    input_tokens, output_tokens, cost, seconds, created_at)
                SELECT id, {number}, 'note', 'ok', '', 'A step.', '{{}}', 0, 0, 0, 0, created_at
                FROM tasks_issue WHERE number > {after}""")


def measure(acme):
    person = Client(HTTP_HOST="localhost")
    person.force_login(acme.owner.member.user)
    program = Client(
        HTTP_HOST="localhost", HTTP_AUTHORIZATION=f"Bearer {mint_key('k', user=acme.owner.member.user)[1]}"
    )

    def get(client, path):
        def request():
            remembered._pages.clear()
            assert client.get(path).status_code == 200, path

        return request

    work = {f"Page /{page}": get(person, f"/ACM/{page}") for page in PAGES}
    work |= {f"API {call}": get(program, f"/api/companies/{acme.company.id}/{call}") for call in CALLS}
    work["API get an issue"] = get(program, "/api/issues/ACM-500")
    work["API comments"] = get(program, "/api/issues/ACM-500/comments")
    work["Create an issue"] = acme.issue
    work["Pick work"] = lambda agent=agent_of(acme.engineer): Picker(agent, []).pick()  # noqa: B008
    work["Tick"] = tick
    return {name: min(milliseconds(each) for _ in range(15)) for name, each in work.items()}


def milliseconds(work):
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


if __name__ == "__main__":
    with scratch_database():
        acme = Cast.found("http://127.0.0.1:1")
        first_issue, figures = acme.issue(), []
        for issues, agents in SIZES:
            grow(acme, first_issue, issues, agents)
            figures.append(measure(acme))
        small, large = figures
        for name in small:
            print(
                f"| {name} | {small[name]:.1f} ms | {large[name]:.1f} ms | {large[name] / small[name]:.1f}× |"
            )
