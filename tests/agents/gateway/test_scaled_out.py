"""The gateway on real servers: a worker serves its programs, and the web serves the other agents."""

import threading
from contextlib import ExitStack
from pathlib import Path

import pytest

from agents.demo.model_server import EVENT_STREAM, Raw, events
from tests.support.gateway import PROGRAMS, ChatProgram, chat_chunk
from tests.support.instance import Instance
from tests.support.programs import require_program
from tests.support.waiting import wait_until

pytestmark = pytest.mark.long

STREAMS = 100
PROGRAM = """
curl -fsS "$OPENAI_BASE_URL/chat/completions" -H "Authorization: Bearer $OPENAI_API_KEY" \\
    -H 'Transfer-Encoding: chunked' -d '{"messages": [{"role": "user", "content": "Once."}]}' |
    grep -q Hello &&
curl -fsS -X PATCH "$PULSEBOARD_API_URL/api/issues/$PULSEBOARD_ISSUE_ID" \\
    -H "Authorization: Bearer $PULSEBOARD_API_KEY" -d '{"status": "done", "comment": "Done."}'
"""


def test_programs_go_through_their_worker_and_streams_leave_the_web_answering(model):
    def chunks():
        yield chat_chunk(content="Hello")
        while not ended.wait(0.5):
            yield chat_chunk(content=" again")
        yield chat_chunk("stop", usage=(100, 50))

    def hire(name, **fields):
        return instance.post(
            f"{company}/agents", name=name, role="analyst", modelId=analyst["modelId"], **fields
        )

    require_program("bwrap")
    require_program("curl")
    ended = threading.Event()
    model.script = lambda prompt: (
        "Hello" if "Once." in prompt.text else Raw(200, events(chunks()), EVENT_STREAM)
    )
    with Instance() as instance, ExitStack() as streams:
        instance.callback(ended.set)
        web, *_ = instance.scale_out()
        analyst = instance.hire_analyst(model.url)
        company = f"/companies/{analyst['companyId']}"
        program = hire(
            "Program", adapterType="process", adapterConfig={"command": "sh", "args": ["-c", PROGRAM]}
        )
        instance.wait_until_done(instance.assign(program))
        # LiteLLM's tokenizer is a shared library, which shows whether it has been imported.
        maps = Path(f"/proc/{web.pid}/maps")
        assert "tiktoken" not in maps.read_text()

        outside = hire("Outside", adapterType="external")
        key = instance.post(f"/agents/{outside['id']}/keys", name="Test")["token"]
        responses = [streams.enter_context(PROGRAMS[n % 4](instance.url, key).open()) for n in range(STREAMS)]
        assert {response.status_code for response in responses} == {200} and "tiktoken" in maps.read_text()
        assert instance.get(f"/agents/{outside['id']}")["spentMonthlyCents"] == 0

        # The web server must notice each hang-up, or their threads would be lost to it.
        streams.close()
        ended.set()
        bill = STREAMS * (100 + 2 * 50) / 10**4
        wait_until(
            lambda: instance.get(f"/agents/{outside['id']}")["spentMonthlyCents"] == pytest.approx(bill)
        )
        ended.clear()
        responses = [streams.enter_context(ChatProgram(instance.url, key).open()) for _ in range(170)]
        assert [response.status_code for response in responses] == [200] * 166 + [429] * 4
        assert instance.api.get("/health").status_code == 200

        # Their replies would never end, and must not keep the server from stopping.
        assert web.stop() == 0
        assert "The server is shutting down." in responses[0].read().decode()
        assert "Traceback" not in instance.output
