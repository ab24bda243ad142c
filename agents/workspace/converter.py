"""A program: turns the file on standard input into what a model can read. `conversion` runs it.

Its arguments are its parent's id (0 in a sandbox, which ends with the server), a job and that job's own.
Each job imports only the library that it needs.
"""

import base64
import io
import json
import os
import sys
import threading
import time
import warnings
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from PIL.Image import Image

LIBRARIES = ("PIL", "pypdfium2", "office_oxide")
#: Every provider takes a picture within these, also twenty in one request.
LONGEST_SIDE, SHORTEST_SIDE, IMAGE_BYTES = 1568, 32, 500_000
#: A file of a few kilobytes can unpack to gigabytes.
MOST_PIXELS = 120_000_000
# Pillow's other formats are seldom met, and one of them starts Ghostscript.
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "AVIF", "BMP", "TIFF")
_HARMLESS_INFO = {"dpi", "gamma", "srgb", "jfif", "jfif_version", "jfif_unit", "jfif_density"}
#: A scan may carry a stamp or a page number as text.
_STAMP_CHARACTERS = 80


def office_text(data: bytes, kind: Any) -> str:
    from office_oxide import Document

    return Document.from_bytes(data, kind).to_markdown()


def pdf_text(data: bytes) -> str:
    from pypdfium2 import PdfDocument
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE, FPDF_PAGEOBJ_PATH

    pages = []
    for number, page in enumerate(PdfDocument(data), 1):
        text = page.get_textpage().get_text_bounded().replace("\r\n", "\n").replace("\x02", "-").strip()
        drawn = page.get_objects(filter=[FPDF_PAGEOBJ_IMAGE, FPDF_PAGEOBJ_PATH])
        is_scan = len(text) < _STAMP_CHARACTERS and next(drawn, None) is not None
        pages.append(f"[Page {number}{' is a picture' * is_scan}]\n{text}".strip())
        page.close()
    return "\n\n".join(pages)


def pdf_pages(data: bytes, *numbers: str) -> str:
    from pypdfium2 import PdfDocument

    document, found = PdfDocument(data), []
    document.init_forms()
    for number in map(int, numbers):
        if not 1 <= number <= len(document):
            sys.exit(f"it has no page {number}. Its last is {len(document)}.")
        page = document[number - 1]
        drawn = page.render(scale=(LONGEST_SIDE - 1) / max(page.get_size())).to_pil()
        found.append(_described(_fitted(drawn)))
    return json.dumps(found)


def image(data: bytes) -> str:
    from PIL import Image, ImageOps, UnidentifiedImageError

    Image.MAX_IMAGE_PIXELS = MOST_PIXELS
    warnings.simplefilter("error", Image.DecompressionBombWarning)
    try:
        source = Image.open(io.BytesIO(data), formats=_FORMATS)
    except (Image.DecompressionBombWarning, Image.DecompressionBombError):
        sys.exit(f"it has over {MOST_PIXELS // 10**6} million pixels.")
    except UnidentifiedImageError:
        sys.exit(f"it is damaged, or none of {', '.join(_FORMATS)}.")
    frames, upright = getattr(source, "n_frames", 1), ImageOps.exif_transpose(source)
    fitted = _fitted(upright)
    # Anything else is drawn again, which also leaves out where and when a photo was taken.
    is_plain = (
        source.format in ("PNG", "JPEG") and source.mode == "RGB" and set(source.info) <= _HARMLESS_INFO
    )
    is_kept = is_plain and fitted.size == source.size and len(data) <= IMAGE_BYTES
    return json.dumps([_described(fitted, data * is_kept) | {"original": upright.size, "frames": frames}])


def _fitted(picture: "Image") -> "Image":
    from PIL import Image

    if picture.mode.startswith("I;16"):
        picture = picture.convert("I").point(lambda value: value / 256)
    picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    scale = min(max(SHORTEST_SIDE / min(picture.size), 1), LONGEST_SIDE / max(picture.size))
    width, height = (max(round(side * scale), SHORTEST_SIDE) for side in picture.size)
    picture = picture.resize((width, height), Image.Resampling.LANCZOS, reducing_gap=3)
    # Providers show what is transparent as black, which hides black lines.
    fitted = Image.new("RGB", picture.size, "white")
    fitted.paste(picture, mask=picture if picture.mode == "RGBA" else None)
    return fitted


def _described(picture: "Image", data: bytes = b"") -> dict[str, Any]:
    data = data or _encoded(picture, "PNG")
    for quality in (85, 70, 50, 30, 10, 3):
        if len(data) > IMAGE_BYTES:
            data = _encoded(picture, "JPEG", quality=quality)
    media_type = "image/png" if data.startswith(b"\x89PNG") else "image/jpeg"
    return {"data": base64.b64encode(data).decode(), "media_type": media_type, "size": picture.size}


def _encoded(picture: "Image", kind: str, **options: int) -> bytes:
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


def end_with(parent: int) -> None:
    """A server that is killed cannot stop this program, and a hostile file would keep it busy for ever."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def main() -> None:
    parent, name, *arguments = sys.argv[1:]
    if int(parent):
        threading.Thread(target=end_with, args=[int(parent)], daemon=True).start()
    jobs: dict[str, Any] = {job.__name__: job for job in (office_text, pdf_text, pdf_pages, image)}
    try:
        result = jobs[name](sys.stdin.buffer.read(), *arguments)
    except Exception as error:
        sys.exit(" ".join(str(error).split()) or type(error).__name__)
    sys.stdout.buffer.write(result.encode(errors="replace"))


if __name__ == "__main__":
    main()
