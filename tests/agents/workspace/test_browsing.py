"""An issue's files on its page."""

from agents.pages import files
from agents.workspace import browsing
from agents.workspace.lifecycle import workspace_of
from company.actions.secrets import save_secret
from tests.support.pictures import picture
from tests.support.visiting import signed_in, words
from tests.support.workspaces import deliver, sweep_later


def visitor(actor, issue):
    client = signed_in(actor)
    return lambda path="", part="": client.get(f"{issue.get_absolute_url()}/files{part}", {"path": path})


def test_a_plain_folder_is_browsed_and_nothing_outside_it(acme, plain, outsider, tmp_path, monkeypatch):
    (tmp_path / "private").write_text("The server's own")
    plain.write_file("out/report #1.html", "<script>alert(1)</script>")
    plain.run_command(
        f"ln -s {tmp_path} escape; ln -s out inner; ln -s loop loop; mkfifo pipe; printf '\\0' > a.bin; "
        "seq 200000 > long.txt; touch $'\\xff.txt'"
    )
    (workspace_of(plain.issue).folder / "chart.png").write_bytes(picture())
    get = visitor(acme.person("Vera", "viewer"), plain.issue)
    assert "Browse its files" in signed_in(acme.owner).get(plain.issue.get_absolute_url()).text
    assert "out a.bin 1 byte Download chart.png" in words(get()) and "escape Link" in words(get())
    assert "?path=inner/report%20%231.html".replace("/", "%2F") in get("inner").text
    assert "<script>alert" not in get("out/report #1.html").text and "alert" in words(
        get("out/report #1.html")
    )
    assert '<img class="file-picture"' in get("chart.png").text and "cannot be shown here" in words(
        get("a.bin")
    )
    assert "5000 This is the start" in words(get("long.txt")) and "cannot be shown here" in words(get("pipe"))

    saved = get("out/report #1.html", "/download")
    assert b"".join(saved.streaming_content) == b"<script>alert(1)</script>"
    assert (
        saved["Content-Type"] == "application/octet-stream" and "sandbox" in saved["Content-Security-Policy"]
    )
    refused = {
        "escape": 403,
        "escape/private": 403,
        "../git/config": 403,
        "loop": 400,
        "nothing": 404,
        "a\0": 400,
    }
    for part in ("", "/download"):
        assert {path: get(path, part).status_code for path in refused} == refused
        assert visitor(outsider, plain.issue)("a.bin", part).status_code == 404
    monkeypatch.setattr(browsing, "DOWNLOAD_BYTES", 100_000)
    assert [get(path, "/download").status_code for path in ("long.txt", "pipe", "out")] == [413, 400, 400]


def test_a_secret_is_masked_and_its_file_is_not_downloaded(acme, plain, monkeypatch):
    save_secret(acme.owner, name="TOKEN", value="tok-123456789")
    plain.write_file("a", "")
    folder, get = workspace_of(plain.issue).folder, visitor(acme.owner, plain.issue)
    (folder / "tok-123456789").touch()
    (folder / ".env").write_text("KEY=tok-123456789\n" * 9)
    monkeypatch.setattr(browsing, "_CHUNK_BYTES", 7)
    assert "KEY=[secret]" in words(get(".env")) and get(".env", "/download").status_code == 403
    for cut in (2, 20, 28):
        monkeypatch.setattr(files, "SHOWN_BYTES", cut)
        assert "tok-" not in get(".env").text
    assert "tok-" not in get().text


def test_once_its_checkout_is_removed_the_last_commit_is_browsed(acme, take):
    hands = take()
    hands.write_file("src/a*.py", "x = 1\n")
    hands.run_command("ln -s /etc/passwd link")
    get = visitor(acme.owner, issue := hands.issue)
    assert ".git " not in words(get()) and get(".git").status_code == 403
    deliver(acme, hands)
    sweep_later()
    assert not workspace_of(issue).folder.exists()
    assert (
        "last commit" in words(get()) and "src .gitignore" in words(get()) and "a*.py 6" in words(get("src"))
    )
    assert b"".join(get("src/a*.py", "/download").streaming_content) == b"x = 1\n"
    assert "A symbolic link" in words(get("link")) and "root:" not in get("link").text
    assert [get(path).status_code for path in ("../x", "src/*", "src/b")] == [403, 404, 404]
