"""Pictures, scans and Office files, through the tools that read."""

import io
import os
import re
import socket
import zipfile
from pathlib import Path

import pytest
from django.core.files.base import ContentFile
from PIL import Image

from agents.actions.profiles import update_profile
from agents.core import process
from agents.demo.model_server import call, in_turn
from agents.workspace import converter
from agents.workspace.conversion import File
from company.core.errors import Malformed
from tasks.actions.documents import attach
from tests.support.cast import work_until_quiet
from tests.support.mcp_caller import Mcp
from tests.support.pictures import picture, pictures_in, saved
from tests.support.site import public_site

SAMPLES = Path(__file__).with_name("samples")


def give(acme, issue, name, data):
    attach(acme.owner, issue=issue, file=ContentFile(data, name=name))


def file_of(name, data):
    return File(name, data, None, process.never)


def shown(data):
    found = file_of("it", data).picture()
    assert len(found.data) <= converter.IMAGE_BYTES
    return Image.open(io.BytesIO(found.data)), found.note


def test_a_model_that_sees_is_shown_attachments_files_scans_and_the_web(acme, model, monkeypatch):
    update_profile(acme.owner, profile=acme.profile, sees_images=True, context_window=200_000)
    issue, pages = acme.issue(assignee=acme.analyst), [Image.new("L", (60, 80), 40 * at) for at in range(6)]
    give(acme, issue, "Shot", picture("red"))
    give(acme, issue, "scan.pdf", saved(pages[0], "PDF", save_all=True, append_images=pages[1:]))
    with public_site(monkeypatch, {"/a": (200, {"Content-Type": "image/png"}, picture("blue"))}) as site:
        model.script = in_turn(
            [call("read_attachment", name="shot"), call("fetch_page", url=f"{site.url}/a")],
            call("read_attachment", name="scan.pdf"),
            call("run_command", command="cp ../attachments/scan.pdf ."),
            [call("read_file", path="scan.pdf", page=at) for at in (6, 7)],
            call("comment", body="Seen."),
            call("finish", summary="Done."),
        )
        work_until_quiet()
    shot, _, scan, _, _, missing, *_ = model.prompts[-1].results
    assert "[Picture: Shot, 64×48 pixels]" in shot and shot.startswith("<outside>")
    assert (
        "[Page 6 is a picture]" in scan and "from page=5 on" in scan and "no page 7. Its last is 6" in missing
    )
    colours = [each.getpixel((20, 20)) for each in pictures_in(model.prompts[-1].body)]
    assert colours == [(255, 0, 0), (0, 0, 255), *((grey,) * 3 for grey in (0, 40, 80, 120, 200))]


def test_a_caller_of_the_mcp_server_gets_the_picture(acme):
    give(acme, issue := acme.issue(assignee=acme.analyst), "a.webp", picture(kind="WEBP"))
    result = Mcp(acme.analyst).ask("tools/call", name="read_attachment", arguments={"issue": str(issue)})
    assert result["content"][1]["mimeType"] == "image/png" and pictures_in(result)[0].size == (64, 48)


def test_a_photo_comes_upright_small_and_without_its_place():
    noise, exif = Image.frombytes("RGB", (2000, 900), os.urandom(2000 * 900 * 3)), Image.Exif()
    exif.update({0x0112: 6, 0x010F: "A camera"})
    image, note = shown(saved(noise, "JPEG", exif=exif))
    assert (image.size, note, dict(image.getexif())) == ((706, 1568), "scaled from 900×2000", {})


@pytest.mark.parametrize(
    ("data", "colour", "note"),
    [
        (saved(Image.new("RGBA", (40, 40))), (255, 255, 255), ""),
        (saved(Image.new("I;16", (40, 40), 0x8000)), (128, 128, 128), ""),
        (picture("blue", (1, 1), "BMP"), (0, 0, 255), "scaled from 1×1"),
        (
            saved(Image.new("1", (40, 40)), "TIFF", save_all=True, append_images=[Image.new("1", (9, 9))]),
            (0, 0, 0),
            "the first of 2 frames",
        ),
    ],
    ids=["transparent", "16 bits", "tiny", "fax"],
)
def test_an_odd_picture_is_shown_as_a_person_would_see_it(data, colour, note):
    image, said = shown(data)
    assert (image.getpixel((5, 5)), said) == (colour, note) and min(image.size) >= 32


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (lambda: saved(Image.new("1", (12_000, 12_000))), "over 120 million pixels"),
        (lambda: picture()[:60], "trunc"),
    ],
    ids=["bomb", "cut off"],
)
def test_a_bad_picture_is_refused_with_its_cause(data, cause):
    with pytest.raises(Malformed, match=cause):
        shown(data())


@pytest.mark.parametrize(
    ("kind", "parts"),
    [
        (
            "xlsx",
            [
                "## Продажи",
                "| 2024-02-01 | 1,234.57 € | 12.5% | 00123 |",
                "hiddenrow",
                "cellnote",
                "maybe rounded",
            ],
        ),
        ("docx", ["HEADER", "1. one\n2. two", "Price is NEW", "COMMENT"]),
        ("pptx", ["## T", "- body", "NOTES", "rev: 11, 22"]),
    ],
)
def test_an_office_file_is_read_as_an_attachment_and_in_the_workspace(acme, plain, kind, parts):
    give(acme, plain.issue, f"Q1.{kind.upper()}", (SAMPLES / f"sample.{kind}").read_bytes())
    text = plain.read_attachment()
    assert [part for part in parts if part not in text] == []
    plain.run_command(f"cp ../attachments/* copy.{kind}")
    assert parts[0] in plain.read_file(f"copy.{kind}")


def test_a_file_that_is_called_xls_is_read_as_what_it_is(acme, plain):
    give(acme, plain.issue, "export.xls", b"a\tb\r\n1\t2\r\n")
    assert "a\tb\n1\t2\n" in plain.read_attachment()
    assert "| 1.5 | 2024-02-01 |" in file_of("a.xls", (SAMPLES / "sample.xls").read_bytes()).text()
    assert "## Продажи" in file_of("a.xls", (SAMPLES / "sample.xlsx").read_bytes()).text()


def test_an_office_file_that_is_damaged_or_unpacks_without_end_is_refused(monkeypatch):
    whole, bomb = (SAMPLES / "sample.docx").read_bytes(), io.BytesIO()
    with pytest.raises(Malformed, match=r"a\.docx cannot be read: ZIP"):
        file_of("a.docx", whole[:5000]).text()
    with (
        zipfile.ZipFile(io.BytesIO(whole)) as source,
        zipfile.ZipFile(bomb, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as copy,
    ):
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(b"Price is", b"ha" * 2**20))
    monkeypatch.setattr(process, "OUTPUT_BYTES", 2**20)
    with pytest.raises(Malformed, match="more than 1 MB"):
        file_of("a.docx", bomb.getvalue()).text()


READER = """
import os, socket, sys, PIL
print("data", os.path.exists(sys.argv[-2]), "libraries", os.access(PIL.__file__, os.W_OK), end=" ")
print("network", not socket.socket().connect_ex(("127.0.0.1", int(sys.argv[-1]))))
"""


def test_a_reader_reaches_no_data_and_no_network(monkeypatch, settings, tmp_path):
    (program := tmp_path / "reader.py").write_text(READER)
    (data := settings.HOME / "data").touch()
    monkeypatch.setattr(converter, "__file__", str(program))
    with socket.create_server(("127.0.0.1", 0)) as server:
        said = file_of("it", b"").convert(str(data), str(server.getsockname()[1]))
    assert said == b"data False libraries False network False\n"


def test_a_file_is_read_where_no_sandbox_works(no_sandbox):
    assert shown(picture("red"))[0].size == (64, 48)


def test_a_long_table_shows_the_top_of_every_sheet_and_how_to_read_on(acme, plain):
    book = io.BytesIO()
    rows = "".join(f'<row r="{n}"><c r="A{n}"><v>{n}00000</v></c></row>' for n in range(1, 9001))
    with zipfile.ZipFile(SAMPLES / "sample.xlsx") as source, zipfile.ZipFile(book, "w") as copy:
        for name in source.namelist():
            data = source.read(name)
            if name == "xl/worksheets/sheet1.xml":
                data = re.sub(rb"(?s)(?<=<sheetData>).*(?=</sheetData>)", rows.encode(), data)
            copy.writestr(name, data)
    give(acme, plain.issue, "big.xlsx", book.getvalue())
    give(acme, plain.issue, "big.CSV", "".join(f"{n}00000,x\r\n" for n in range(1, 9001)).encode())
    sheets = re.findall("(?m)^## .*", file_of("a.xlsx", book.getvalue()).text())
    for read, name, argument in [
        (plain.read_attachment, "big.xlsx", "offset"),
        (plain.read_file, "../attachments/big.xlsx", "from_line"),
        (plain.read_attachment, "big.CSV", "offset"),
    ]:
        top = read(name)
        assert len(top) < 2000 and (name == "big.CSV" or (len(sheets) > 1 and sheets[-1] in top))
        more, start = re.search(rf"\[([\d,]+) more lines.* {argument}=(\d+)", top).groups()
        last, following = re.findall(r"(\d+)00000", top)[-1], read(name, **{argument: int(start)})
        assert int(re.search(r"(\d+)00000", following)[1]) == int(last) + 1
        assert int(more.replace(",", "")) >= 9000 - int(last)
