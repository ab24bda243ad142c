"""The pictures of a run. They are rows, so they commit with their step and a backup has them."""

import hashlib
from base64 import b64encode
from uuid import uuid5

from agents.core.pictures import Picture
from agents.core.replay import Message
from agents.models import Image, Run


def store_images(run: Run, pictures: list[Picture]) -> list[Message]:
    """Returns how a step names them. The same picture is stored once a run."""
    named = []
    for picture in pictures:
        id = uuid5(run.id, hashlib.sha256(picture.data).hexdigest())
        row = Image(id=id, run=run, media_type=picture.media_type, data=picture.data)
        Image.objects.bulk_create([row], ignore_conflicts=True)
        named.append({"id": str(id), "name": picture.name, "size": list(picture.size)})
    return named


def data_urls(images: list[Message]) -> dict[str, str]:
    """By id."""
    rows = Image.objects.filter(pk__in=[image["id"] for image in images])
    return {str(row.id): f"data:{row.media_type};base64,{b64encode(row.data).decode()}" for row in rows}
