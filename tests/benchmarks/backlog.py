"""The processor time of importing a Jira export: `python -m tests.benchmarks.backlog [ISSUES]`."""

import sys
import time

from tests.benchmarks.scratch import scratch_database

HEADER = (
    "Summary,Issue key,Issue id,Status,Priority,Created,Labels,Labels,Description,Parent,Blocked by,Comment"
)


def jira_export(count):
    """Each issue has two labels and a comment. Half have a parent, and a tenth a blocker."""
    rows = [HEADER]
    for n in range(count):
        date = f"{n % 28 + 1}/Mar/24 {n % 12 + 1}:{n % 60:02} PM"
        text = f"h2. Steps\n# Open *page {n}*\n" + "Then the basket shows the wrong total. " * 10
        parent, blocker = n - n % 20 if n % 2 else "", f"BIG-{n + 2}" if n % 10 == 2 else ""
        status = "To Do" if n % 4 < 3 else "Done"
        rows.append(
            f'Fix case {n},BIG-{n},{n},{status},High,{date},web,area{n % 50},"{text}",{parent},{blocker},'
            f"{date};ann;Seen again in build {n}"
        )
    return "\n".join(rows).encode()


def main(count):
    from agents.backlog.importing import import_backlog
    from agents.backlog.reading import read_backlog
    from company.models import User
    from tasks.actions.goals import found_company

    owner, data = found_company(User.objects.create(username="owner"), name="Big"), jira_export(count)
    for step in ("preview", "import", "repeat"):
        started = time.process_time()
        report = import_backlog(owner, read_backlog("big.csv", data), dry_run=step == "preview")
        print(f"{step}: {time.process_time() - started:.1f} s. {report.totals[0]}", flush=True)


if __name__ == "__main__":
    with scratch_database():
        main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
