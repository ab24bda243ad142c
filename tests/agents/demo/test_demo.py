import csv
import re
from pathlib import Path

import httpx
import pytest

from agents.demo import script, shop
from agents.models import Step
from company.access.actor import Actor
from company.models import Activity
from tasks.actions.comments import add_comment
from tasks.actions.creating import create_issue
from tests.support.cast import fresh, work_until_quiet
from tests.support.chatting import ask
from tests.support.demo import play_demo
from tests.support.instance import Instance
from tests.support.workspaces import accepted_file


def test_the_sample_company_does_real_work_and_then_answers(db, model, settings, tmp_path):
    settings.HOME = tmp_path
    plan = play_demo(model)
    change, study = plan.children.get(title=script.CHANGE), plan.children.get(title=script.STUDY)
    assert (plan.status, change.status, study.status) == ("in_review", "done", "done")
    assert plan.reviewer.is_person and change.project.is_trusted

    [failed] = Step.objects.filter(state=Step.State.ERROR)
    assert failed.run.issue == change and "FAIL: test_express_costs_nine_dollars_more" in failed.text
    story = Activity.objects.filter(issue_id=change.id, summary__regex="^(failed|passed|accepted|merged)")
    told = [(each.actor.name, each.summary.split()[0]) for each in story.order_by("id")]
    assert told[:3] == [("Ravi", "failed"), ("Ravi", "passed"), ("Marta", "accepted")]
    assert told[-1] == ("Pulseboard", "merged")
    assert "standard = 0 if basket >= FREE_FROM" in accepted_file(change.project, "shipping.py")
    assert (tmp_path / "shop" / "shipping.py").read_text() == shop.FILES["shipping.py"]

    rows = csv.DictReader(Path(plan.attachments.get().file.path).read_text().splitlines())
    large = [row["outcome"] for row in rows if float(row["basket_usd"]) >= 50]
    finding = f"abandon {large.count('abandoned') / len(large):.0%} of baskets from $50"
    report = study.documents.get().content
    assert finding in report and str(study.attachments.get().id) in report
    assert finding in plan.comments.get(is_result=True).body

    owner = Actor(plan.reviewer)
    add_comment(owner, issue=plan, body="@Ravi, @Noor: how sure are you?")
    other = create_issue(owner, title="Rewrite the shop", assignee=change.assignee)
    work_until_quiet()
    assert {"Ravi", "Noor"} <= {comment.author.name for comment in plan.comments.all()}
    assert (fresh(plan).status, fresh(other).status) == ("in_review", "blocked")

    [(_, summary)] = ask(owner, plan.assignee, "What happened?")
    assert all(part in summary for part in ("2 done", str(change), str(other), "Cost: $"))
    assert "priority critical" in ask(owner, plan.assignee, f"Make {other} critical")[0][1]


@pytest.mark.long
def test_the_command_says_that_the_model_is_scripted_and_leaves_nothing_behind(request):
    instance = Instance(migrated=False)
    request.addfinalizer(instance.close)
    temporary = instance.folder / "temporary"
    temporary.mkdir()
    instance.env |= {"TMPDIR": str(temporary), "DATABASE_URL": "postgres://nobody@127.0.0.1:1/real"}
    demo = instance.spawn("demo", "--port", 0).wait_for_output("/login/")
    assert "The model is scripted" in demo.output
    with httpx.Client(follow_redirects=True, timeout=60) as browser:
        page = browser.get(re.search(r"http\S+/login/\S+", demo.output)[0]).text
    assert "scripted" in page and "Fernleaf Coffee" in page
    assert demo.stop() == 0, demo.output
    assert list(temporary.iterdir()) == [] and not instance.home.exists()
