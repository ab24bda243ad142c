from agents.demo.sample import found_sample_company
from agents.demo.script import answer
from agents.workspace.merge_queue import awaiting_merge
from agents.workspace.merging import merge_accepted
from tests.support.cast import fresh, work_until_quiet


def play_demo(model):
    """Run the sample company in this thread until it is quiet. Returns the planning issue."""
    model.script = answer
    plan = found_sample_company(model.url)
    work_until_quiet()
    merge_accepted(awaiting_merge().get().id)
    work_until_quiet()
    return fresh(plan)
