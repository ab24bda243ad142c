from agents.forge import following, schedule, watching
from agents.forge.merged import CHECK_MERGED_JOB, check_merged
from agents.forge.merging import FORGE_MERGE_JOB, merge_pull_request
from agents.forge.pushing import PUSH_JOB, push_branch
from agents.models import PullRequest
from company.actions.sweeps import watched
from company.celery import app, enqueue
from tasks.actions.delivery import WATCH_JOB
from tasks.models import Issue, Project

FOLLOW_JOB = "agents.follow_issues"


def watch(project_id: str) -> None:
    for project in schedule.connected().filter(pk=project_id):
        watching.watch_pull_requests(project)


def follow(project_id: str) -> None:
    for project in schedule.connected().filter(pk=project_id, follows_issues=True):
        following.follow_issues(project)


def sweep() -> None:
    for job, due in ((WATCH_JOB, schedule.due_for_pull_requests()), (FOLLOW_JOB, schedule.due_for_issues())):
        for project_id in due.values_list("id", flat=True):
            enqueue(job, project_id)


app.task(name=WATCH_JOB)(watched("watch a project's pull requests", watch, Project))
app.task(name=FOLLOW_JOB)(watched("follow a forge's issues", follow, Project))
app.task(name=PUSH_JOB)(watched("push an issue's branch", push_branch, Issue))
app.task(name=FORGE_MERGE_JOB)(watched("merge a pull request", merge_pull_request, Issue))
app.task(name=CHECK_MERGED_JOB)(watched("check what a forge has merged", check_merged, PullRequest))
app.task(name="agents.sweep_forges")(watched("look after forges", sweep))
