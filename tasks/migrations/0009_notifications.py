from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('company', '0007_notifications'),
        ('tasks', '0008_existing_rows_keep_their_network'),
    ]

    operations = [
        migrations.AddField(
            model_name='inboxitem',
            name='remind_at',
            field=models.DateTimeField(null=True),
        ),
        migrations.AddIndex(
            model_name='inboxitem',
            index=models.Index(condition=models.Q(('remind_at__isnull', False)), fields=['remind_at'], name='reminders'),
        ),
        migrations.AddIndex(
            model_name='issue',
            index=models.Index(condition=models.Q(('reviewer__isnull', False)), fields=['reviewer', 'status', 'priority', 'number'], name='by_reviewer'),
        ),
        migrations.AddIndex(
            model_name='issue',
            index=models.Index(condition=models.Q(('assignee', None), ('assignee_role', None), ('ended_at', None)), fields=['sponsor', 'status', 'priority', 'number'], name='unassigned_by_sponsor'),
        ),
    ]
