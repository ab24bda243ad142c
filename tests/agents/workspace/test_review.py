"""The diff by file, and a person's comments on its lines."""

import re
from html import unescape

import pytest

from agents.core import syntax
from agents.demo.model_server import call, in_turn
from agents.models import LineComment, Workspace
from agents.notifications.bots import requests
from agents.workspace import patch
from agents.workspace.lifecycle import workspace_of
from agents.workspace.review.diff import files_in
from company.core.errors import Refusal
from company.models import Channel
from tasks.actions.editing import update_issue
from tasks.models import InboxItem
from tests.support.api import Api
from tests.support.cast import fresh, work_until_quiet
from tests.support.repositories import commit_files
from tests.support.visiting import signed_in, words
from tests.support.workspaces import Hands

CART = 'def total(items):\n    """@Analyst ``` <b>."""\n    return 42\n'


@pytest.fixture
def issue(take):
    hands = take()
    hands.write_file("cart.py", CART)
    hands.edit_file("prices.txt", "milk 2\n", "")
    hands.finish("Done.")
    return fresh(hands.issue)


def remark(client, issue, path, line, body, side="new", **more):
    place = {"commit": workspace_of(issue).head, "path": path, "side": side, "line": line} | more
    return client.post(f"{issue.get_absolute_url()}/line-comments", place | {"body": body})


def last_comment(issue):
    return issue.comments.latest("number").body


def test_every_kind_of_change_is_shown_by_its_file(acme, source, take):
    commit_files(
        source,
        {"old name.md": "same\n" * 9, "gone.txt": "x\n", "dos.txt": "a\r\nb\r\n", "mixed.txt": "a\r\n"},
    )
    hands = take()
    hands.write_file("cart.py", CART)
    hands.run_command(
        r"""mv 'old name.md' 'né w.md'; rm gone.txt; chmod +x check.sh; ln -s /etc/passwd link; : > empty
        printf '\0\1' > logo.png; printf 'a\r\nc\r\n' > dos.txt; echo a > mixed.txt
        printf -- '-- x\ndiff --git a/b b/b\n\342\200\256' > 'a "b" b.txt'"""
    )
    hands.finish("Done.")
    files = {file.path: file for file in files_in(workspace_of(hands.issue).diff)}
    assert {path: (file.facts, file.added, file.removed) for path, file in files.items()} == {
        'a "b" b.txt': (["new"], 3, 0),
        "cart.py": (["new"], 3, 0),
        "check.sh": (["now executable"], 0, 0),
        "dos.txt": ([], 1, 1),
        "empty": (["new"], 0, 0),
        "gone.txt": (["deleted"], 0, 1),
        "link": (["new", "a symbolic link"], 1, 0),
        "logo.png": (["new", "binary"], 0, 0),
        "mixed.txt": ([], 1, 1),
        "né w.md": ([], 0, 0),
    }
    assert [(x.old, x.new, x.text) for x in files["dos.txt"].lines[1:]] == [
        (1, 1, "a"),
        (2, 0, "b"),
        (0, 2, "c"),
    ]
    for address in (hands.issue.get_absolute_url(), f"{hands.issue.get_absolute_url()}/diff"):
        page = signed_in(acme.owner).get(address)
        assert (
            '<b class="keyword">def</b> <b class="name">total</b>' in page.text
            and "``` &lt;b&gt;." in page.text
        )
        assert "old name.md → né w.md Renamed" in words(page)
        assert "<del>-a⟨U+000D⟩</del>" in page.text and "⟨U+202E⟩" in page.text


def test_a_large_file_is_folded_and_hides_no_other(acme, take, monkeypatch):
    monkeypatch.setattr(patch, "DIFF_BYTES", 30_000)
    hands = take()
    hands.run_command("seq 100000 > a.lock; echo last > z.txt; head -c 9000 /dev/zero | tr '\\0' x > min.js")
    hands.finish("Done.")
    assert len(workspace_of(hands.issue).diff) < 30_200
    client, address = signed_in(acme.owner), f"{hands.issue.get_absolute_url()}/diff"
    page = client.get(address).text
    assert "<ins>+last</ins>" in page and "Show its diff of" in page and "<ins>+1</ins>" not in page
    assert "and 4,000 more characters" in page
    first, second = (client.get(address, {"file": "a.lock", "page": at}).text for at in (1, 2))
    assert "<ins>+2999</ins>" in first and "<ins>+3000</ins>" in second and "is cut here" in second


def test_code_whose_colouring_does_not_end_in_time_stays_plain(monkeypatch):
    monkeypatch.setattr(syntax, "SECONDS", 0)
    lines = [f"slow_{number} = [1, 2, 3]" for number in range(50_000)]
    assert syntax.coloured([("a.py", lines)]) == [[[("", line)] for line in lines]]


def test_comments_on_lines_reach_the_author_together(acme, model, issue):
    tab, other_tab, address = signed_in(acme.owner), signed_in(acme.owner), issue.get_absolute_url()
    remark(tab, issue, "prices.txt", 2, "Keep the milk.", side="old")
    for _ in range(2):
        remark(other_tab, issue, "cart.py", 2, "Say what it does.")
    remark(tab, issue, "cart.py", 3, "Never mind.")
    tab.post(f"/ACM/line-comments/{LineComment.objects.get(line=3).id}/delete")
    assert remark(tab, issue, "cart.py", 4, "No such line.").status_code == 400
    assert "2 of your comments on lines have not been sent" in words(tab.get(address))
    ivan, draft = signed_in(acme.person("Ivan")), LineComment.objects.get(side="old")
    assert (
        "Keep the milk" in tab.get(f"{address}/diff").text
        and "Keep the milk" not in ivan.get(f"{address}/diff").text
    )
    assert ivan.post(f"/ACM/line-comments/{draft.id}/delete").status_code == 403
    assert remark(signed_in(acme.person("Vera", "viewer")), issue, "cart.py", 1, "No.").status_code == 403
    assert issue.comments.count() == 1

    assert tab.post(f"{address}/request-changes", {"note": "Nearly."}).status_code == 302
    assert other_tab.post(f"{address}/request-changes", {"note": "Nearly."}).status_code == 422
    assert other_tab.post(f"/ACM/line-comments/{draft.id}", {"body": "Late"}).status_code == 422
    review = (
        'Nearly.\n\n` cart.py:2 `\n````\n    """@Analyst ``` <b>."""\n````\nSay what it does.\n\n'
        "` prices.txt:2 `, a removed line\n```\nmilk 2\n```\nKeep the milk."
    )
    assert last_comment(issue) == review and "Keep the milk" in ivan.get(f"{address}/diff").text
    assert not InboxItem.objects.filter(member=acme.analyst).exists()
    model.script = in_turn(call("block", reason="Seen.", needs="Maria"))
    work_until_quiet()
    (asked,) = [each for each in model.prompts if each.agent == "Engineer"]
    assert review.replace("\n", "\n  ") in asked.text


def test_after_a_new_commit_a_comment_follows_its_line_and_the_old_diff_cannot_be_accepted(acme, issue):
    client, address, seen = signed_in(acme.owner), issue.get_absolute_url(), workspace_of(issue).head
    remark(client, issue, "cart.py", 1, "Rename it.")
    update_issue(acme.owner, issue=issue, status="todo")
    hands = Hands(acme.engineer, issue)
    hands.write_file("cart.py", "import os\n\n" + CART.replace("42", "7"))
    hands.finish("Again.")
    remark(client, issue, "cart.py", 3, "Why 42?", commit=seen, code="    return 42")
    page = unescape(client.get(f"{address}/diff").text)
    assert re.findall(r'data-line="(\d+)"', page.partition("Rename it.")[0])[-1] == "3"
    assert "Why 42?" in page.partition("Your review")[2]

    refused = client.post(f"{address}/accept", {"commit": seen})
    assert (
        "new commits since you opened it" in refused.text
        and LineComment.objects.filter(sent_at=None).count() == 2
    )
    client.post(f"{address}/review", {"commit": seen})
    assert "` cart.py:3 `\n```\ndef total" in last_comment(issue) and fresh(issue).status == "in_review"
    assert f"` cart.py:3 `, as it was in commit {seen[:8]}\n```\n    return 42" in last_comment(issue)
    assert client.post(f"{address}/review").status_code == 400


def test_no_page_call_or_button_accepts_a_commit_that_it_did_not_show(acme, take):
    hands = take()
    hands.write_file("cart.py", CART)
    update_issue(acme.owner, issue=hands.issue, reviewer=acme.owner.member)
    hands.finish("Done.")
    issue = fresh(hands.issue)
    client, api, address = signed_in(acme.owner), Api.of(acme.owner), issue.get_absolute_url()
    seen, channel = workspace_of(issue).head, Channel(company=acme.company)
    for page in (address, "/ACM/inbox"):
        assert re.search(f'name="commit"[^>]* value="{seen}"', client.get(page).text), page
    assert all(f'value="{issue}@{seen}"' in client.get(f"/ACM/{page}").text for page in ("board", "issues"))
    item = InboxItem.objects.get(member=acme.owner.member, reason="review", handled_at=None)
    [button] = requests.message_for(item, channel).buttons
    # As when somebody pushes to its pull request, which moves no issue.
    Workspace.objects.update(head=(latest := "f" * 40))

    for path, form in [
        (f"{address}/accept", {"commit": seen}),
        (f"{address}/accept", {}),
        (f"{address}/edit", {"status": "done", "commit": seen}),
        ("/ACM/issues", {"status": "done", "issues": f"{issue}@{seen}"}),
    ]:
        assert "has new commits" in client.post(path, form, follow=True).text, path
    api.post(f"issues/{issue}/accept", {"commit": seen}, status=422)
    api.patch(f"issues/{issue}", {"status": "done", "commit": seen}, status=422)
    with pytest.raises(Refusal, match="has new commits"):
        requests.press(acme.owner, channel, button.value)
    assert not fresh(issue).waits_for

    requests.press(acme.owner, channel, requests.message_for(item, channel).buttons[0].value)
    assert (fresh(issue).waits_for, workspace_of(issue).head) == ("merge", latest)


def test_a_review_through_the_api_is_sent_whole_or_not_at_all(acme, issue):
    api, good = Api.of(acme.owner), {"path": "cart.py", "line": 3, "body": "Compute it."}
    api.post(f"issues/{issue}/reviews", {"comments": [good, good | {"line": 9}]}, status=400)
    Api.of(acme.ceo).post(f"issues/{issue}/reviews", {"comments": [good]}, status=403)
    assert not LineComment.objects.exists()
    review = {"verdict": "request_changes", "comments": [good | {"body": "Compute it. " * 100}]}
    assert api.post(f"issues/{issue}/reviews", review)["status"] == "todo"
    assert last_comment(issue).startswith("` cart.py:3 `\n```\n    return 42\n```\nCompute it.")
