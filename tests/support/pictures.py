"""Making pictures, and finding them in a request in any provider's format."""

import base64
import io
import json
import re

from PIL import Image

_ENCODED = re.compile(r"(?:iVBORw0KGgo|/9j/)[A-Za-z0-9+/=]+")


def saved(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def picture(colour="red", size=(64, 48), kind="PNG"):
    return saved(Image.new("RGB", size, colour), kind)


def pictures_in(request):
    return [Image.open(io.BytesIO(base64.b64decode(each))) for each in _ENCODED.findall(json.dumps(request))]
