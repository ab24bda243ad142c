"""What the demo's model says in a chat. Its words are fixed; its facts come from what the tools return."""

import re

from agents.demo.model_server import Answer, Prompt, call

SCRIPTED = (
    "My model is scripted, so I know only two things: ask me what happened, or say "
    "“make FER-2 critical” or “cancel FER-3”. With `pulseboard up` and a real model, you could ask anything."
)


def answer(prompt: Prompt) -> Answer:
    asked = prompt.body["messages"][1]["content"].rpartition("## Answer this now")[2]
    issue = re.search(r"\b[A-Z]+-\d+\b", asked.upper())
    wish = re.search(r"\b(critical|high|medium|low|cancel)\b", asked.lower())
    if issue and wish:
        change = {"cancel": True} if wish[0] == "cancel" else {"priority": wish[0]}
        if not prompt.turn:
            return call("update_issue", issue=issue[0], **change)
        return prompt.results[0] if prompt.results[0].startswith("Error") else "Done."
    if not prompt.turn:
        return call("overview")
    # The digest's first paragraph is its date, and each of the others opens with a heading.
    sections = [section.partition("\n") for section in prompt.results[0].split("\n\n")[1:]]
    report = [f"**{heading}**\n{lines}".strip() for heading, _, lines in sections]
    return "\n\n".join([*report, SCRIPTED])
