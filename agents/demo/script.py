"""What the demo's model answers. Its moves are fixed; its figures come from what the tools really return."""

import json
import re

from agents.demo import chat
from agents.demo.model_server import Answer, Prompt, call, in_turn
from agents.demo.sample import GOAL

CHANGE = "Make standard shipping free from $50"
STUDY = "Measure what the shipping fee costs us in lost orders"
REPORT = "What the shipping fee costs us"

_NEW_TEST = """\
class ShippingCost(unittest.TestCase):
    def test_standard_shipping_is_free_from_fifty_dollars(self):
        self.assertEqual(shipping_cost(4999), 690)
        self.assertEqual(shipping_cost(5000), 0)

"""
_CHARGE = "    return STANDARD + (EXPRESS_EXTRA if express else 0)\n"
# This forgets the express rate, which an older test covers.
_HASTY = "    if basket >= FREE_FROM:\n        return 0\n" + _CHARGE
_FIXED = "    standard = 0 if basket >= FREE_FROM else STANDARD\n" + _CHARGE.replace("STANDARD", "standard")

_ANALYSIS = """\
python3 - <<'END'
import csv, json

rows = list(csv.DictReader(open("../attachments/checkouts.csv")))
bands = {"Under $25": (0, 25), "$25 to $50": (25, 50), "$50 to $75": (50, 75), "$75 and over": (75, 1e9)}

def measure(low, high):
    band = [row for row in rows if low <= float(row["basket_usd"]) < high]
    lost = [float(row["basket_usd"]) for row in band if row["outcome"] == "abandoned"]
    return {"checkouts": len(band), "lost": len(lost), "lost_usd": round(sum(lost))}

by_band = {name: measure(*limits) for name, limits in bands.items()}
print(json.dumps({"bands": by_band, "small": measure(0, 50), "large": measure(50, 1e9)}))
END"""


def answer(prompt: Prompt) -> Answer:
    if not prompt.tools:
        return "The demo's scripted model writes no summaries."
    if prompt.is_chat:
        return chat.answer(prompt)
    if prompt.is_reply:
        return _review(prompt) if f"Review {prompt.issue}, then" in prompt.text else _reply(prompt)
    script = {GOAL: _lead, CHANGE: _engineer, STUDY: _analyse}.get(prompt.title, _decline)
    return script(prompt)


def _lead(prompt: Prompt) -> Answer:
    results = prompt.text.partition("## Sub-issues")[2] or "\n".join(prompt.results)
    if finding := re.search(r"^Finding: (.*)", results, re.MULTILINE):
        return call(
            "finish",
            summary=f"**Standard shipping is now free from $50.** Ravi's change passed the shop's tests, "
            f"Marta reviewed it, and it is merged into `pulseboard/main`.\n\n{finding[1]} "
            f"Noor's report, “{REPORT}”, has the figures.\n\n"
            "Left for you: pull the branch and release it. We should measure again a month later.",
        )
    if results and not prompt.turn:
        return call("block", reason="Noor's study has ended without a finding.", needs="owner")
    plan = [
        call(
            "create_issue",
            title=CHANGE,
            description="Baskets of $50 or more pay nothing for standard shipping. Done when a test covers "
            "the threshold and the shop's check passes.",
            assignee="Ravi",
            priority="high",
        ),
        call(
            "create_issue",
            title=STUDY,
            description="From `checkouts.csv`: how often do customers leave, by basket size, and what would "
            "free shipping from $50 win and cost? Deliver a short report with a chart.",
            assignee="Noor",
        ),
    ]
    return in_turn(plan, call("wait"))(prompt)


_engineer = in_turn(
    [call("read_file", path="shipping.py"), call("read_file", path="test_shipping.py")],
    call("edit_file", path="test_shipping.py", old="class ShippingCost(unittest.TestCase):\n", new=_NEW_TEST),
    [
        call(
            "edit_file", path="shipping.py", old="STANDARD = 690\n", new="STANDARD = 690\nFREE_FROM = 5000\n"
        ),
        call("edit_file", path="shipping.py", old=_CHARGE, new=_HASTY),
    ],
    call("commit", message="Ship baskets of $50 or more for free"),
    call("finish", summary="Shipping is free from $50."),
    call("comment", body="The check caught a mistake: my change made express delivery free too. Fixing it."),
    call("edit_file", path="shipping.py", old=_HASTY, new=_FIXED),
    call("run_command", command="python3 -m unittest --verbose"),
    call("commit", message="Keep charging for express delivery"),
    call(
        "finish",
        summary="Standard shipping is free from $50, and express still costs $9 more. A new test covers "
        "$49.99 and $50.00.",
    ),
)


def _analyse(prompt: Prompt) -> Answer:
    if prompt.turn < 2:
        look = call("read_attachment", name="checkouts.csv")
        return in_turn(look, call("run_command", command=_ANALYSIS))(prompt)
    printed = re.search(r'^\{"bands".*', prompt.results[1], re.MULTILINE)
    if not printed:
        return call("block", reason=f"My analysis did not run: {prompt.results[1]}", needs="owner")
    figures = json.loads(printed[0])
    bands, finding = figures["bands"], _finding(figures["small"], figures["large"])
    rates = [round(100 * band["lost"] / band["checkouts"]) for band in bands.values()]
    chart = re.search(r"!\[.*\]\(.*\)", "\n".join(prompt.results[2:]))
    table = [
        f"| {name} | {band['checkouts']} | {rate}% | ${band['lost_usd']:,} |"
        for (name, band), rate in zip(bands.items(), rates, strict=True)
    ]
    report = [
        f"{finding}\n\n{chart[0] if chart else ''}\n",
        "| Basket | Checkouts | Abandoned | Value lost |\n| --- | ---: | ---: | ---: |",
        *table,
        "\n## Method and limits\n\nCounted from every row of `checkouts.csv`. The gain assumes that large "
        "baskets would then be abandoned as rarely as small ones; the file does not say why anyone left.",
    ]
    series = {"Abandoned, %": rates}
    steps = [
        call("save_chart", title="Abandoned checkouts by basket", kind="bar", labels=[*bands], series=series),
        call("save_document", title=REPORT, content="\n".join(report)),
        call("finish", summary=f"Finding: {finding}"),
    ]
    return steps[min(prompt.turn - 2, len(steps) - 1)]


def _finding(small: dict[str, int], large: dict[str, int]) -> str:
    usual, actual = small["lost"] / small["checkouts"], large["lost"] / large["checkouts"]
    gain, cost = large["lost_usd"] * (1 - usual / actual), large["checkouts"] * (1 - usual) * 6.90
    return (
        f"Customers abandon {actual:.0%} of baskets from $50, against {usual:.0%} of smaller ones. Closing "
        f"that gap would bring about ${gain:,.0f} more in sales a month, for about ${cost:,.0f} in shipping."
    )


def _review(prompt: Prompt) -> Answer:
    if prompt.title != CHANGE:
        return _reply(prompt)
    note = "The threshold is tested on both sides, and express keeps its price. Good to merge."
    return in_turn(call("read_diff"), call("accept", note=note))(prompt)


def _reply(prompt: Prompt) -> Answer:
    return call(
        "finish",
        summary=f"{prompt.agent} here: you woke me, and I have {prompt.issue} and its comments before me. "
        "My model is scripted, so this is all that I can say. With `pulseboard up` and a real model, "
        "I would answer you.",
    )


def _decline(prompt: Prompt) -> Answer:
    reason = "My model is scripted for one goal only. With `pulseboard up` and a real model, I would do this."
    return call("block", reason=reason, needs="owner")
