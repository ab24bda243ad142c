"""Only new projects and companies may install packages by default. Older ones stay as they were."""

from django.db import migrations


def keep_closed(apps, editor):
    for model in ("company.Company", "tasks.Project"):
        apps.get_model(model).objects.using(editor.connection.alias).update(installs_packages=False)


class Migration(migrations.Migration):
    dependencies = [("tasks", "0008_network_forges_and_notifications")]
    operations = [migrations.RunPython(keep_closed, migrations.RunPython.noop)]
