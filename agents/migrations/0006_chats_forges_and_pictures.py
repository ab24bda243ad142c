import django.db.models.deletion
import django.utils.timezone
import uuid
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('agents', '0005_run_needs'),
        ('company', '0006_network_and_notifications'),
        ('tasks', '0008_network_forges_and_notifications'),
    ]

    operations = [
        migrations.AddField(
            model_name='modelprofile',
            name='sees_images',
            field=models.BooleanField(blank=True, help_text='If unknown, as LiteLLM lists it.', null=True),
        ),
        migrations.CreateModel(
            name='Image',
            fields=[
                ('id', models.UUIDField(primary_key=True, serialize=False)),
                ('media_type', models.CharField(max_length=20)),
                ('data', models.BinaryField()),
                ('run', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='images', to='agents.run')),
            ],
        ),
        migrations.CreateModel(
            name='LineComment',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('commit', models.CharField(max_length=64)),
                ('path', models.TextField()),
                ('side', models.CharField(choices=[('old', 'Old'), ('new', 'New')], max_length=3)),
                ('line', models.PositiveIntegerField()),
                ('code', models.TextField(blank=True)),
                ('body', models.TextField()),
                ('sent_at', models.DateTimeField(null=True)),
                ('author', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='company.member')),
                ('company', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='company.company')),
                ('workspace', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='line_comments', to='agents.workspace')),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='SearchService',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('provider', models.CharField(max_length=40)),
                ('api_base', models.TextField(blank=True, help_text='Only for a server of your own.', verbose_name='API address')),
                ('price', models.BigIntegerField(blank=True, help_text='Of one search. If empty, as listed.', null=True)),
                ('company', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='company.company')),
                ('key', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='company.secret')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('company',), name='one_search_service')],
            },
        ),
        migrations.CreateModel(
            name='ChatMessage',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('number', models.PositiveIntegerField()),
                ('kind', models.CharField(choices=[('text', 'Text'), ('change', 'Change'), ('notice', 'Notice')], default='text', max_length=8)),
                ('body', models.TextField(blank=True)),
                ('attachment_ids', models.JSONField(default=list)),
                ('run_id', models.UUIDField(null=True)),
            ],
        ),
        migrations.RemoveConstraint(
            model_name='run',
            name='one_live_run',
        ),
        migrations.AddField(
            model_name='agent',
            name='concurrency',
            field=models.PositiveIntegerField(default=1, help_text='How many issues it works on at once.'),
        ),
        migrations.AlterField(
            model_name='run',
            name='kind',
            field=models.CharField(choices=[('work', 'Work'), ('reply', 'Reply'), ('chat', 'Chat')], max_length=8),
        ),
        migrations.AddField(
            model_name='chatmessage',
            name='author',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='company.member'),
        ),
        migrations.AddField(
            model_name='chatmessage',
            name='company',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='company.company'),
        ),
        migrations.AddField(
            model_name='chatmessage',
            name='issue',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='tasks.issue'),
        ),
        migrations.AddField(
            model_name='chatmessage',
            name='waits_for',
            field=models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='agents.agent'),
        ),
        migrations.AddIndex(
            model_name='chatmessage',
            index=models.Index(condition=models.Q(('waits_for__isnull', False)), fields=['waits_for', 'created_at'], name='unread_chat'),
        ),
        migrations.AddConstraint(
            model_name='chatmessage',
            constraint=models.UniqueConstraint(fields=('issue', 'number'), name='one_message_per_place'),
        ),
        migrations.AlterField(
            model_name='run',
            name='wake_reason',
            field=models.CharField(blank=True, choices=[('assigned', 'Assigned to you'), ('blockers_ended', 'Its blockers have ended'), ('sub_issues_ended', 'Its sub-issues have ended'), ('step_failed', 'A step of the plan was cancelled'), ('sent_back', 'Changes were requested'), ('unblocked', 'No longer blocked'), ('unassigned', 'Needs an assignee'), ('review', 'Ready for your review'), ('needed', 'Blocked until you act'), ('escalated', 'Escalated to you'), ('stalled', "Your team's work is stuck"), ('mention', 'You were mentioned'), ('comment', 'New comment'), ('approval', 'Waiting for your decision'), ('decided', 'Your request was answered'), ('alert', 'Alert'), ('ended', 'What you asked for has ended'), ('reply', 'Your comment was answered'), ('reminder', 'Still waiting for your answer')], max_length=20),
        ),
        migrations.CreateModel(
            name='ForgeLink',
            fields=[
                ('project', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='forge_link', serialize=False, to='tasks.project')),
                ('pulls_due_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('issues_due_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('quiet_until', models.DateTimeField(default=django.utils.timezone.now)),
                ('problem', models.TextField(blank=True)),
                ('problem_task', models.CharField(blank=True, max_length=10)),
                ('problem_since', models.DateTimeField(null=True)),
                ('issues_of', models.TextField(blank=True)),
                ('issues_read_to', models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name='FollowedIssue',
            fields=[
                ('issue', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='followed', serialize=False, to='tasks.issue')),
                ('repository', models.TextField()),
                ('number', models.PositiveIntegerField()),
                ('url', models.TextField()),
                ('seen', models.JSONField(default=dict)),
                ('reported', models.DateTimeField(null=True)),
                ('project', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='tasks.project')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('project', 'repository', 'number'), name='one_followed_issue')],
            },
        ),
        migrations.CreateModel(
            name='PullRequest',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('is_watched', models.BooleanField(default=True)),
                ('repository', models.TextField(blank=True)),
                ('number', models.PositiveIntegerField(null=True)),
                ('url', models.TextField(blank=True)),
                ('state', models.CharField(choices=[('open', 'Open'), ('closed', 'Closed'), ('merged', 'Merged')], default='open', max_length=6)),
                ('pushed', models.CharField(blank=True, max_length=64)),
                ('pushed_at', models.DateTimeField(null=True)),
                ('push_failures', models.PositiveSmallIntegerField(default=0)),
                ('checked_merge', models.TextField(blank=True)),
                ('refused_at', models.DateTimeField(null=True)),
                ('seen', models.JSONField(default=list)),
                ('threads', models.JSONField(default=dict)),
                ('overtaken', models.JSONField(default=list)),
                ('posted_through', models.PositiveIntegerField(default=0)),
                ('asked_from', models.PositiveIntegerField(null=True)),
                ('workspace', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='pull_requests', to='agents.workspace')),
            ],
            options={
                'constraints': [models.UniqueConstraint(condition=models.Q(('is_watched', True)), fields=('workspace',), name='one_pull_request')],
            },
        ),
        migrations.AddField(
            model_name='run',
            name='reached_hosts',
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name='run',
            name='refused_hosts',
            field=models.JSONField(default=list),
        ),
        migrations.AlterField(
            model_name='run',
            name='parked_for',
            field=models.CharField(blank=True, choices=[('', 'Nothing'), ('sub_issues', 'Sub Issues'), ('blockers', 'Blockers'), ('answer', 'Answer'), ('rescue', 'Rescue'), ('plan', 'Plan'), ('approval', 'Approval'), ('budget', 'Budget'), ('model', 'Model'), ('retry', 'Retry'), ('quota', 'Quota'), ('merge', 'Merge'), ('imported', 'Imported')], max_length=12),
        ),
        migrations.RemoveIndex(
            model_name='run',
            name='agents_run_status_172fae_idx',
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(fields=['status', 'company', 'created_at'], name='agents_run_status_6ac696_idx'),
        ),
    ]
