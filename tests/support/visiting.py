"""Using the pages and the admin without a browser."""

import re
from html import unescape
from html.parser import HTMLParser

from django.test import Client


def signed_in(actor):
    client = Client()
    client.force_login(actor.member.user)
    return client


def words(response):
    assert response.status_code == 200
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


class FormValues(HTMLParser):
    """What a browser would send from the form whose id ends in `_form`, as the admin's do."""

    def __init__(self, html):
        super().__init__()
        self.values, self.inside, self.open = {}, False, None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form":
            self.inside = given.get("id", "").endswith("_form")
        elif self.inside and tag in ("select", "textarea"):
            self.open = (tag, given["name"])
        elif tag == "option" and self.open and "selected" in given:
            self.values[self.open[1]] = [given["value"]]
        elif self.inside and tag == "input" and "name" in given:
            is_box = given.get("type") == "checkbox"
            if not is_box or "checked" in given:
                self.values.setdefault(given["name"], []).append(given.get("value", "on" if is_box else ""))

    def handle_data(self, text):
        if self.open and self.open[0] == "textarea":
            self.values[self.open[1]] = [text.removeprefix("\n")]

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self.open = None


def open_form(client, address):
    """Opens an admin form. The result sends it with these changes; an empty list unticks a box."""
    values = FormValues(client.get(address).text).values
    return lambda **changes: client.post(address, values | changes)


def errors_of(response):
    return response.context["adminform"].form.errors if response.status_code == 200 else {}


def admin_page(row):
    return f"/admin/{row._meta.app_label}/{row._meta.model_name}/{row.pk}/change/"
