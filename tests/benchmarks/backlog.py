"""Importing a Jira export while people use the board: `python -m tests.benchmarks.backlog [ISSUES]`."""

import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from timeit import timeit

from tests.support.instance import Instance

UPLOAD_BYTES = 32 * 2**20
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


def beside_people(instance, company, name, work):
    """Prints how long the work takes, and how long someone who uses the board meanwhile has to wait."""
    board, issues = f"{instance.url}/{company['issuePrefix']}/board", f"/companies/{company['id']}/issues"
    loads, writes = [], []
    with ThreadPoolExecutor(1) as pool:
        seconds = pool.submit(timeit, work, number=1)
        while not seconds.done():
            loads.append(timeit(lambda: instance.api.get(board).raise_for_status(), number=1))
            writes.append(timeit(lambda: instance.post(issues, title="Meanwhile"), number=1))
            time.sleep(0.2)
    waits = [
        f"{statistics.median(each) * 1000:.0f} and {max(each) * 1000:.0f} ms" for each in (loads, writes)
    ]
    print(f"| {name} | {seconds.result():.1f} s | {' | '.join(waits)} |", flush=True)


def main(instance, count):
    instance.up()
    instance.api.get(instance.run("login").stdout.split()[-1], follow_redirects=True)
    file = instance.folder / "jira.csv"
    file.write_bytes(jira_export(count))
    first, second = (instance.post("/companies", name=name) for name in ("First", "Second"))

    def command(*options):
        return lambda: instance.run("import", file, "--company", first["id"], *options)

    def upload():
        path, files = f"/companies/{second['id']}/package", {"file": (file.name, file.read_bytes())}
        assert instance.api.post(path, files=files, timeout=600).json()["added"]["issue"] == count

    print("| Work | Time | The board: median and worst | A new issue: the same |\n| --- | --- | --- | --- |")
    beside_people(instance, first, "Nothing", lambda: time.sleep(3))
    beside_people(instance, first, "`import --dry-run`", command("--dry-run"))
    beside_people(instance, first, "`import`", command())
    beside_people(instance, first, "The same again", command())
    if file.stat().st_size <= UPLOAD_BYTES:
        beside_people(instance, second, "Through the API", upload)


if __name__ == "__main__":
    with Instance() as instance:
        main(instance, int(sys.argv[1]) if sys.argv[1:] else 10_000)
