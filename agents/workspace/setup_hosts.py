"""Learns the hosts that a project's set-up needs, by running it on accepted code alone."""

from dataclasses import replace

from filelock import FileLock, Timeout

from agents.core.process import ON_REQUEST, Outcome, Poll
from agents.workspace.commands import clean_checkout
from agents.workspace.network.policy import Policy
from agents.workspace.repository import Repository
from agents.workspace.sandbox import Sandbox
from agents.workspace.sandbox.traffic import note_on
from company.access.actor import Actor
from company.core.hosts import Host
from company.db.transactions import release_connection
from tasks.actions.projects import record_setup_hosts


def run_setup(repository: Repository, box: Sandbox, should_stop: Poll) -> Outcome:
    """If it fails for want of a host that the set-up of accepted code reaches too, it runs again."""
    project, command = repository.project, repository.project.setup_command
    outcome, refused = box.shell(command, should_stop=should_stop), box.traffic.take_refusals()
    if refused and project.installs_packages and not (outcome.ok or outcome.stopped):
        _learn_once(repository, should_stop)
        if any(str(host) in project.setup_host_names for host in refused):
            outcome, refused = box.shell(command, should_stop=should_stop), box.traffic.take_refusals()
    return outcome if outcome.ok else replace(outcome, output=outcome.output.rstrip() + note_on(refused))


def _learn_once(repository: Repository, should_stop: Poll) -> None:
    """For each accepted commit. Issues that start together wait for the one that learns."""
    project = repository.project
    release_connection()
    try:
        with FileLock(repository.path / "set-up.lock").acquire(cancel_check=should_stop):
            if not project._state.adding:
                project.refresh_from_db(fields=["setup_hosts", "setup_hosts_commit"])
            if (commit := repository.tip()) != project.setup_hosts_commit:
                _learn(repository, commit, should_stop)
    except Timeout:
        return


def _learn(repository: Repository, commit: str, should_stop: Poll) -> None:
    project, command, learnt = repository.project, repository.project.setup_command, list[Host]()
    place = repository.path.with_suffix(".set-up")
    with clean_checkout(Policy(project, learnt=learnt), commit, place, [repository.path]) as box:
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
