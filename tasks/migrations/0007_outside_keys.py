"""Issues and comments keep the keys that they had elsewhere, and search finds an issue by its old key."""

from importlib import import_module

from django.db import migrations, models

first = import_module("tasks.migrations.0002_search")


def add_text(model, name, length=None):
    """In place. Django would rebuild the table on SQLite, and so drop the search triggers."""
    field = models.CharField(blank=True, max_length=length) if length else models.TextField(blank=True)
    kind = f"varchar({length})" if length else "text"
    return migrations.RunSQL(
        f"ALTER TABLE tasks_{model} ADD COLUMN {name} {kind} NOT NULL DEFAULT ''",
        f"ALTER TABLE tasks_{model} DROP COLUMN {name}",
        state_operations=[migrations.AddField(model, name, field)],
    )


def index_keys(apps, editor):
    """No issue has a key yet, so only the triggers change."""
    table, columns, issue, text, searched = first.SOURCES["i"]
    source = ("i", table, columns, issue, "{0}.external_key || ' ' || " + text, searched)
    if editor.connection.vendor == "sqlite":
        statements = [f"DROP TRIGGER {table}_search_{name}" for name in ("add", "change", "remove")]
        statements += first.sqlite_triggers(*source)
    else:
        statements = [first.postgresql_triggers(*source)[0].replace("CREATE", "CREATE OR REPLACE", 1)]
    for statement in statements:
        editor.execute(statement, params=None)


class Migration(migrations.Migration):
    dependencies = [("tasks", "0006_wider_search")]

    operations = [
        add_text("issue", "external_key", 255),
        add_text("issue", "pull_request_note"),
        add_text("comment", "external_key", 255),
        add_text("comment", "source", 80),
        migrations.RunPython(index_keys),
        # For a filter by a common word, which asks about each issue in turn.
        migrations.RunSQL("CREATE INDEX tasks_search_issue ON tasks_search (issue_id)"),
    ]
