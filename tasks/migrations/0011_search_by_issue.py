from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("tasks", "0010_wait_for_quota")]
    operations = [migrations.RunSQL("CREATE INDEX tasks_search_issue ON tasks_search (issue_id)")]
