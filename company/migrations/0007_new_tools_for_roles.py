from django.db import migrations

FILES = {"list_files", "read_file", "read_attachment", "search"}
WRITING = FILES | {"write_file", "edit_file", "run_command"}
#: For each built-in role: the tools that it first came with, and those that it has gained since, in order.
HISTORY = {
    "analyst": (WRITING | {"fetch_page", "save_chart"}, ["attach_file", "web_search"]),
    "engineer": (WRITING | {"search_files", "commit", "push"}, ["attach_file", "web_search"]),
    "ceo": (FILES | {"create_project", "list_team", "update_issue", "hire", "move_budget"}, ["search_files"]),
    "manager": (FILES | {"list_team", "update_issue"}, ["search_files"]),
}


def add_tools(apps, schema_editor):
    """A role whose owner has changed its tools stays as it is."""
    roles = apps.get_model("company", "Role").objects.using(schema_editor.connection.alias)
    for role in roles.filter(slug__in=HISTORY):
        first, gained = HISTORY[role.slug]
        for count in range(len(gained)):
            if set(role.tools) == first | set(gained[:count]):
                roles.filter(pk=role.pk).update(tools=[*role.tools, *gained[count:]])


class Migration(migrations.Migration):
    dependencies = [("company", "0006_network_and_notifications")]

    operations = [migrations.RunPython(add_tools, migrations.RunPython.noop)]
