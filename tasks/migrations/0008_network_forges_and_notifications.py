import django.db.models.deletion
import django.utils.timezone
import uuid
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('company', '0006_network_and_notifications'),
        ('tasks', '0007_outside_keys'),
    ]

    operations = [
        migrations.AddField(
            model_name='project',
            name='allowed_hosts',
            field=models.TextField(blank=True, help_text='What else commands may reach, one a line: host, host:port or *.domain.'),
        ),
        migrations.AddField(
            model_name='project',
            name='installs_packages',
            field=models.BooleanField(default=True, help_text="From the indexes that the server's pip, uv, npm, cargo, Go and Maven use.", verbose_name='commands may install packages'),
        ),
        migrations.AddField(
            model_name='project',
            name='private_hosts',
            field=models.TextField(blank=True, editable=False),
        ),
        migrations.AddField(
            model_name='project',
            name='setup_hosts',
            field=models.TextField(blank=True, editable=False),
        ),
        migrations.AddField(
            model_name='project',
            name='setup_hosts_commit',
            field=models.CharField(blank=True, editable=False, max_length=40),
        ),
        migrations.AddField(
            model_name='project',
            name='variables',
            field=models.TextField(blank=True, help_text='For commands, one NAME=value a line. Every member can read them.'),
        ),
        migrations.AlterField(
            model_name='project',
            name='allows_network',
            field=models.BooleanField(default=False, help_text='Unsafe: they reach all that the server can, itself included, whatever is allowed.', verbose_name="commands use the server's whole network"),
        ),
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
        migrations.AlterField(
            model_name='issue',
            name='waits_for',
            field=models.CharField(blank=True, choices=[('', 'Nothing'), ('sub_issues', 'Sub Issues'), ('blockers', 'Blockers'), ('answer', 'Answer'), ('rescue', 'Rescue'), ('plan', 'Plan'), ('approval', 'Approval'), ('budget', 'Budget'), ('model', 'Model'), ('retry', 'Retry'), ('quota', 'Quota'), ('merge', 'Merge')], max_length=12),
        ),
        migrations.AlterField(
            model_name='inboxitem',
            name='reason',
            field=models.CharField(choices=[('assigned', 'Assigned to you'), ('blockers_ended', 'Its blockers have ended'), ('sub_issues_ended', 'Its sub-issues have ended'), ('step_failed', 'A step of the plan was cancelled'), ('sent_back', 'Changes were requested'), ('unblocked', 'No longer blocked'), ('unassigned', 'Needs an assignee'), ('review', 'Ready for your review'), ('needed', 'Blocked until you act'), ('escalated', 'Escalated to you'), ('stalled', "Your team's work is stuck"), ('mention', 'You were mentioned'), ('comment', 'New comment'), ('approval', 'Waiting for your decision'), ('decided', 'Your request was answered'), ('alert', 'Alert'), ('ended', 'What you asked for has ended'), ('reply', 'Your comment was answered'), ('reminder', 'Still waiting for your answer')], max_length=20),
        ),
        migrations.AddField(
            model_name='project',
            name='delivery',
            field=models.CharField(choices=[('merge', 'Merge here'), ('pull_request', 'Pull requests')], default='merge', max_length=12),
        ),
        migrations.AddField(
            model_name='project',
            name='follows_issues',
            field=models.BooleanField(default=False, help_text="Bring the forge's open issues in."),
        ),
        migrations.AddField(
            model_name='project',
            name='forge',
            field=models.CharField(blank=True, choices=[('github', 'GitHub'), ('gitlab', 'GitLab'), ('gitea', 'Gitea or Forgejo')], max_length=6),
        ),
        migrations.AddField(
            model_name='project',
            name='forge_api_url',
            field=models.TextField(blank=True, help_text='Only if it does not follow from the repository URL.', verbose_name='API address'),
        ),
        migrations.AddField(
            model_name='project',
            name='forge_is_hosts',
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.AddField(
            model_name='project',
            name='forge_secret',
            field=models.ForeignKey(editable=False, null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='company.secret'),
        ),
        migrations.AddField(
            model_name='project',
            name='issue_label',
            field=models.CharField(blank=True, help_text='Follow only the issues that have this label.', max_length=255),
        ),
        migrations.AddConstraint(
            model_name='issue',
            constraint=models.UniqueConstraint(condition=models.Q(('external_key__gt', '')), fields=('company', 'external_key', 'source'), name='one_issue_per_external_key'),
        ),
        migrations.CreateModel(
            name='BacklogImport',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('name', models.TextField()),
                ('date_order', models.CharField(blank=True, max_length=12)),
                ('lease_expires_at', models.DateTimeField(null=True)),
                ('attempts', models.PositiveSmallIntegerField(default=0)),
                ('percent', models.PositiveSmallIntegerField(default=0)),
                ('report', models.JSONField(null=True)),
                ('error', models.TextField(blank=True)),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.RemoveIndex(
            model_name='issue',
            name='unassigned_from_intake',
        ),
        migrations.RemoveIndex(
            model_name='issue',
            name='unassigned_by_sponsor',
        ),
        migrations.AlterField(
            model_name='issue',
            name='waits_for',
            field=models.CharField(blank=True, choices=[('', 'Nothing'), ('sub_issues', 'Sub Issues'), ('blockers', 'Blockers'), ('answer', 'Answer'), ('rescue', 'Rescue'), ('plan', 'Plan'), ('approval', 'Approval'), ('budget', 'Budget'), ('model', 'Model'), ('retry', 'Retry'), ('quota', 'Quota'), ('merge', 'Merge'), ('imported', 'Imported')], max_length=12),
        ),
        migrations.AddIndex(
            model_name='issue',
            index=models.Index(condition=models.Q(('assignee', None), ('assignee_role', None), ('status', 'todo'), ('waits_for', ''), models.Q(('source', ''), _negated=True)), fields=['company'], name='unassigned_from_intake'),
        ),
        migrations.AddIndex(
            model_name='issue',
            index=models.Index(condition=models.Q(('assignee', None), ('assignee_role', None), ('ended_at', None), ('waits_for', '')), fields=['sponsor', 'status', 'priority', 'number'], name='unassigned_by_sponsor'),
        ),
        migrations.RemoveIndex(
            model_name='issue',
            name='by_ending',
        ),
        migrations.AddIndex(
            model_name='issue',
            index=models.Index(condition=models.Q(('ended_at__isnull', False)), fields=['company', 'status', 'ended_at', 'waits_for'], name='by_ending'),
        ),
        migrations.AddField(
            model_name='backlogimport',
            name='company',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='company.company'),
        ),
        migrations.AddField(
            model_name='backlogimport',
            name='member',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='company.member'),
        ),
        migrations.AddField(
            model_name='backlogimport',
            name='project',
            field=models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='tasks.project'),
        ),
        migrations.AddField(
            model_name='issue',
            name='chosen_reviewer_id',
            field=models.UUIDField(null=True),
        ),
    ]
