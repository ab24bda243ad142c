"""Learns the hosts that a project's set-up needs, by running it on the owner's code alone."""

from dataclasses import replace

from filelock import FileLock, Timeout

from agents.core.process import ON_REQUEST, Outcome, Poll
from agents.models import PullRequest
from agents.workspace.commands import clean_checkout
from agents.workspace.network.policy import Policy
from agents.workspace.repository import Repository
from agents.workspace.sandbox import Sandbox
from agents.workspace.sandbox.traffic import note_on
from company.access.actor import Actor
from company.core.hosts import Host
from company.db.transactions import release_connection
from tasks.actions.projects import record_setup_hosts

#: In place of a commit. The command then runs on no files, and teaches only the hosts that it needs itself.
_NO_FILES = "0" * 40


def run_setup(repository: Repository, box: Sandbox, should_stop: Poll) -> Outcome:
    """If it fails for want of a host that the set-up of the owner's code reaches too, it runs again."""
    project, command = repository.project, repository.project.setup_command
    outcome, refused = box.shell(command, should_stop=should_stop), box.traffic.take_refusals()
    if refused and project.installs_packages and not (outcome.ok or outcome.stopped):
        _learn_once(repository, should_stop)
        if any(str(host) in project.setup_host_names for host in refused):
            outcome, refused = box.shell(command, should_stop=should_stop), box.traffic.take_refusals()
    return outcome if outcome.ok else replace(outcome, output=outcome.output.rstrip() + note_on(refused))


def _learn_once(repository: Repository, should_stop: Poll) -> None:
    """For each commit of the source. Issues that start together wait for the one that learns."""
    project = repository.project
    release_connection()
    try:
        with FileLock(repository.path / "set-up.lock").acquire(cancel_check=should_stop):
            if not project._state.adding:
                project.refresh_from_db(fields=["setup_hosts", "setup_hosts_commit"])
            if (commit := _owners_commit(repository)) != project.setup_hosts_commit:
                _learn(repository, commit, should_stop)
    except Timeout:
        return


def _owners_commit(repository: Repository) -> str:
    """Not accepted work: an agent may have accepted it, and agents must not widen their own network."""
    # A pull request can take such work into the source without any person.
    has_agents_work = PullRequest.objects.filter(workspace__project=repository.project.id).exists()
    release_connection()
    return _NO_FILES if has_agents_work else repository.upstream() or _NO_FILES


def _learn(repository: Repository, commit: str, should_stop: Poll) -> None:
    project, command, learnt = repository.project, repository.project.setup_command, list[Host]()
    place = repository.path.with_suffix(".set-up")
    git = repository.git
    code = git.commit(git("mktree"), [], "No files") if commit == _NO_FILES else commit
    with clean_checkout(Policy(project, learnt=learnt), code, place, [repository.path]) as box:
        release_connection()
        outcome = box.shell(command, should_stop=should_stop)
    if outcome.stopped == ON_REQUEST:
        return
    hosts = [str(host) for host in box.traffic.reached if host in learnt]
    if project._state.adding:
        project.setup_hosts, project.setup_hosts_commit = "\n".join(hosts), commit
    else:
        system = Actor.system(project.company_id)
        record_setup_hosts(system, project=project, command=command, commit=commit, hosts=hosts)
