"""What people call the fields that refusals name. The API and agents' tools keep the names."""

import re

#: Only for fields whose label on the pages is not simply their name in words.
LABELS = {
    "api_base": "API address",
    "api_key": "API key",
    "api_key_env": "Key variable",
    "body": "The text",
    "chats": "The allowed list",
    "cron": "Schedule",
    "cwd": "Local repository",
    "decision_note": "The note",
    "forge_api_url": "API address",
    "forge_token": "The token",
    "q": "The search",
    "repo_url": "Repository URL",
    "senders": "Allowed senders",
    "setup_command": "Set-up command",
    "silence_minutes": "The silence before an alert",
    "timezone": "Time zone",
    "ttl_minutes": "Time to live",
    "url": "Address",
}
# Quoted text is a person's own. Any other word may be a field's name.
_WORDS = re.compile(r"“[^”]*”|(?<![\w/.-])[a-z]\w*(?![\w/-])")


def snake_case(name: str) -> str:
    return re.sub("[A-Z]", r"_\g<0>", name).lower()


def with_labels(message: str, field: str, label: str = "") -> str:
    """`field` is the one at fault. Inside a sentence, only names that are no ordinary word are replaced."""

    def labelled(found: re.Match[str]) -> str:
        word, name = found[0], snake_case(found[0])
        is_code, is_own = "_" in name, word == field.partition(".")[0]
        if is_own and (is_code or found.start() == 0):
            return label or LABELS.get(name) or name.removesuffix("_id").replace("_", " ").capitalize()
        return LABELS.get(name, word) if is_code else word

    return _WORDS.sub(labelled, message)
