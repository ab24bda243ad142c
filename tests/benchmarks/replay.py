"""The input cost of recorded coding runs, through Pulseboard's loop and through Claude Code.

`python -m tests.benchmarks.replay FOLDER [--claude PATH]`. The folder has mini-swe-agent's messages as JSON.
One scripted server gives both programs the recorded replies. Each command quotes the recorded one,
and prints the recorded output.
"""

from tests.benchmarks.scratch import scratch_database  # isort: skip

import argparse
import json
import re
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from agents.actions.profiles import create_profile
from agents.demo.model_server import EVENT_STREAM, ModelServer, Raw
from agents.workspace.sandbox import Bridge, Sandbox
from tasks.actions.projects import create_project
from tests.benchmarks.prefix_cache import PrefixCache, blocks_of
from tests.support.bridges import forward_to
from tests.support.cast import Cast, work_until_quiet
from tests.support.repositories import commit_files

MODEL = "claude-sonnet-4-5"
TARGET = 1.4


@dataclass
class Turn:
    thought: str
    command: str
    output: str
    status: int


def read_run(path):
    """The task and the turns, less the submission and the replies that were refused for their format."""
    _, opening, *messages = (each["content"] for each in json.loads(path.read_text()))
    task = re.search(r"PR description:\n(.*)</pr_description>", opening, re.DOTALL)[1].strip()
    turns = []
    for reply, result in zip(messages[::2], messages[1::2], strict=False):
        if ended := re.fullmatch(r"<returncode>(\d+)</returncode>\n(.*)", result, re.DOTALL):
            before, command, after = re.split(r"```bash\n(.*?)\n```", reply, maxsplit=1, flags=re.DOTALL)
            output = ended[2].removeprefix("<output>\n").removesuffix("</output>")
            turns.append(Turn((before + after).strip() or ".", command, output, int(ended[1])))
    return task, turns


class Replay:
    """A script for the model server. It charges each request, and reports its size as the real API would."""

    def __init__(self, turns, shell_tool, ending):
        self.turns, self.shell_tool, self.ending = turns, shell_tool, ending
        self.cache, self.charges, self.last = PrefixCache(), [], None

    def __call__(self, prompt):
        tools, number = [each["name"] for each in prompt.body.get("tools", [])], len(self.charges)
        if self.shell_tool not in tools:
            # A request beside the conversation, as for a title. It is not charged.
            return _streamed([_text("Done.")], 1)
        self.charges.append(self.cache.charge(prompt.body))
        self.last = prompt.body
        if number >= len(self.turns):
            return _streamed(self.ending, self.charges[-1][0])
        turn = self.turns[number]
        command = f"cat out/{number}; (exit {turn.status})\n: <<'RECORDED'\n{turn.command}\nRECORDED"
        blocks = [_text(turn.thought), _call(number, self.shell_tool, command=command)]
        return _streamed(blocks, self.charges[-1][0])

    @property
    def cost(self):
        return sum(cost for _, cost in self.charges)

    @property
    def dropped(self):
        """How many thoughts, commands and outputs are not whole in the last request, white space aside."""
        seen = " ".join(" ".join(text for text, _ in blocks_of(self.last)).split())
        parts = [part for turn in self.turns for part in (turn.thought, turn.command, turn.output)]
        return sum(" ".join(part.split()) not in seen for part in parts)


def _text(text):
    return {"type": "text", "text": ""}, {"type": "text_delta", "text": text}


def _call(number, name, **arguments):
    block = {"type": "tool_use", "id": f"toolu_{number}", "name": name, "input": {}}
    return block, {"type": "input_json_delta", "partial_json": json.dumps(arguments)}


def _streamed(blocks, input_tokens):
    usage = {"input_tokens": input_tokens, "output_tokens": 1}
    message = {"id": f"msg_{input_tokens}", "type": "message", "role": "assistant", "model": MODEL}
    events = [{"type": "message_start", "message": message | {"content": [], "usage": usage}}]
    for index, (block, delta) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events.append({"type": "content_block_delta", "index": index, "delta": delta})
        events.append({"type": "content_block_stop", "index": index})
    reason = "tool_use" if blocks[-1][0]["type"] == "tool_use" else "end_turn"
    events += [
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]
    lines = (f"event: {each['type']}\ndata: {json.dumps(each)}\n\n".encode() for each in events)
    return Raw(200, lines, EVENT_STREAM)


def through_pulseboard(server, engineer, acme, source, task, turns):
    server.script = replay = Replay(turns, "run_command", [_call("end", "finish", summary="Done.")])
    project = create_project(acme.owner, name=source.name, cwd=str(source))
    title, _, description = task.partition("\n")
    acme.issue(title, description=description, project=project, assignee=engineer)
    work_until_quiet()
    return replay


def through_claude_code(server, program, source, task, turns):
    """With its default model, prompt and tools, in a sandbox that reaches only the scripted server."""
    server.script = replay = Replay(turns, "Bash", [_text("Done.")])
    address = lambda port: {"ANTHROPIC_BASE_URL": f"http://127.0.0.1:{port}"}  # noqa: E731
    bridge = Bridge(forward_to(server.server_address), address)
    env = {"ANTHROPIC_API_KEY": "scripted", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    box = Sandbox(source, readable=[program.parents[1]], env=env, bridges=[bridge])
    argv = [str(program), "--print", "--allowedTools", "Bash"]
    if not (outcome := box.run(argv, stdin=task.encode())).ok:
        sys.exit(outcome.report)
    return replay


def main(folder, program, server, scratch):
    acme = Cast.found(server.url)
    base = server.url.removesuffix("/v1")
    model = create_profile(
        acme.owner, name=MODEL, model=f"anthropic/{MODEL}", api_base=base, api_key="scripted"
    )
    engineer, pairs = acme.hire("Ada", model=model), []
    print("| Run | Calls | Pulseboard | Claude Code | Ratio | First requests | Parts cut |\n|" + " --- |" * 7)
    for path in sorted(folder.glob("*.json")):
        task, turns = read_run(path)
        source = commit_files(scratch / path.stem, {f"out/{n}": turn.output for n, turn in enumerate(turns)})
        ours = through_pulseboard(server, engineer, acme, source, task, turns)
        theirs = through_claude_code(server, program, source, task, turns)
        if {len(ours.charges), len(theirs.charges)} != {len(turns) + 1}:
            sys.exit(
                f"{path.stem} has {len(turns) + 1} calls, not {len(ours.charges)} and {len(theirs.charges)}."
            )
        pairs.append((ours, theirs))
        firsts, cut = (
            f"{ours.charges[0][0]:,} and {theirs.charges[0][0]:,}",
            f"{ours.dropped} and {theirs.dropped}",
        )
        print(_row(path.stem, len(turns) + 1, ours.cost, theirs.cost, firsts, cut), flush=True)
    ours, theirs = (sum(replay.cost for replay in side) for side in zip(*pairs, strict=True))
    print(_row("All", sum(len(each.charges) for each, _ in pairs), ours, theirs, "", ""))
    return theirs >= TARGET * ours and not any(each.dropped for each, _ in pairs)


def _row(name, calls, ours, theirs, firsts, cut):
    return f"| {name} | {calls} | {ours:,.0f} | {theirs:,.0f} | {theirs / ours:.2f}× | {firsts} | {cut} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--claude", default=shutil.which("claude"), required=not shutil.which("claude"))
    given = parser.parse_args()
    with (
        scratch_database(),
        ModelServer(None, keeps_prompts=False) as scripted,
        tempfile.TemporaryDirectory() as temporary,
    ):
        is_met = main(given.folder, Path(given.claude).resolve(), scripted, Path(temporary))
    sys.exit(
        0 if is_met else f"Claude Code's input must cost {TARGET}× Pulseboard's, with nothing cut from ours."
    )
