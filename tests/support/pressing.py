"""Pressing a page's buttons without a browser."""

from html.parser import HTMLParser


class Buttons(HTMLParser):
    """For each button: its label, where it sends, and what."""

    def __init__(self, html):
        super().__init__()
        self.found, self.forms, self.form, self.select, self.label = [], {}, None, None, None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form":
            self.form = self.forms[given.get("id")] = {"action": given.get("action"), "values": {}}
        elif tag == "select":
            self.select = given["name"]
        elif tag == "option" and self.form and "selected" in given:
            self.form["values"][self.select] = given["value"]
        elif tag == "input" and self.form and "name" in given:
            self.form["values"][given["name"]] = given.get("value", "")
        elif tag == "button":
            self.label = []
            self.found.append((self.label, self.form, given))

    def handle_data(self, text):
        if self.label is not None:
            self.label.append(text)

    def handle_endtag(self, tag):
        if tag == "button":
            self.label = None
        elif tag == "form":
            self.form = None


def button(client, address, label):
    """Opens the page. The result presses its first button of that label, with these fields filled in."""
    buttons = Buttons(client.get(address).text)
    form, given = next(each[1:] for each in buttons.found if "".join(each[0]).strip() == label)
    form = buttons.forms[given["form"]] if "form" in given else form
    values = form["values"] | ({given["name"]: given["value"]} if "name" in given else {})
    return lambda **fields: client.post(given.get("formaction") or form["action"] or address, values | fields)
