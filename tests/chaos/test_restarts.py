"""`pulseboard up` is ended in the middle of a run, and started again."""

import threading

from agents.demo.model_server import call
from tests.support.instance import Instance
from tests.support.waiting import wait_until


def test_a_run_survives_a_kill_and_then_an_orderly_stop(model):
    may_answer = {turn: threading.Event() for turn in (1, 2)}

    def script(prompt):
        if prompt.turn in may_answer:
            may_answer[prompt.turn].wait(120)
        return (
            call("comment", body=f"Step {prompt.turn}")
            if prompt.turn < 3
            else call("finish", summary="Done.")
        )

    def asked():
        return [prompt.turn for prompt in model.prompts]

    model.script = script
    with Instance(PULSEBOARD_LEASE_SECONDS=6) as instance:
        up, api = instance.up(), instance.api
        company = f"/companies/{api.post('/companies', json={'name': 'Acme'}).json()['id']}"
        free = {"inputUsdPerMtok": 0, "outputUsdPerMtok": 0}
        api.post(f"{company}/models", json={"name": "M", "model": "openai/m", "apiBase": model.url, **free})
        agent = api.post(f"{company}/agents", json={"name": "Eve", "role": "engineer"}).json()
        api.post(f"{company}/issues", json={"title": "Work", "assigneeAgentId": agent["id"]})
        wait_until(lambda: asked() == [0, 1])
        up.kill()
        may_answer[1].set()

        up = instance.up()
        wait_until(lambda: asked() == [0, 1, 1, 2])
        up.terminate()
        up.wait_for_output("Stopping")
        may_answer[2].set()
        assert up.wait(60) == 0
        assert asked() == [0, 1, 1, 2]

        instance.up()
        wait_until(lambda: api.get("/issues/ACM-1").json()["status"] == "done")
        assert asked() == [0, 1, 1, 2, 3]
        bodies = [comment["body"] for comment in api.get("/issues/ACM-1/comments").json()]
        assert bodies == ["Step 0", "Step 1", "Step 2", "Done."]
