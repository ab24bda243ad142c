import django.db.models.deletion
import django.utils.timezone
import tasks.models.content
import uuid
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('company', '0001_initial'),
        ('django_celery_beat', '0019_alter_periodictasks_options'),
    ]

    operations = [
        migrations.CreateModel(
            name='Blocker',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
            ],
        ),
        migrations.CreateModel(
            name='Comment',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('run_id', models.UUIDField(null=True)),
                ('number', models.PositiveIntegerField()),
                ('body', models.TextField()),
                ('is_result', models.BooleanField(default=False)),
                ('author', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='company.member')),
                ('company', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='company.company')),
            ],
        ),
        migrations.CreateModel(
            name='Goal',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('title', models.CharField(max_length=500)),
                ('description', models.TextField(blank=True)),
                ('status', models.CharField(choices=[('active', 'Active'), ('achieved', 'Achieved'), ('cancelled', 'Cancelled')], default='active', max_length=10)),
                ('is_standing', models.BooleanField(default=False)),
                ('company', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='goals', to='company.company')),
                ('set_by', models.ForeignKey(on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='company.member')),
            ],
        ),
        migrations.CreateModel(
            name='Issue',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('number', models.PositiveIntegerField()),
                ('identifier', models.CharField(max_length=24, unique=True)),
                ('title', models.CharField(max_length=500)),
                ('description', models.TextField(blank=True)),
                ('status', models.CharField(choices=[('backlog', 'Backlog'), ('todo', 'To do'), ('in_progress', 'In progress'), ('in_review', 'In review'), ('done', 'Done'), ('blocked', 'Blocked'), ('cancelled', 'Cancelled')], default='todo', max_length=12)),
                ('priority', models.PositiveSmallIntegerField(choices=[(0, 'Critical'), (1, 'High'), (2, 'Medium'), (3, 'Low')], default=2)),
                ('source', models.CharField(blank=True, max_length=80)),
                ('updated_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('ended_at', models.DateTimeField(null=True)),
                ('plans_goal', models.BooleanField(default=False)),
                ('path', models.JSONField(default=list)),
                ('origin_id', models.UUIDField(null=True)),
                ('authors', models.JSONField(default=list)),
                ('holder', models.UUIDField(null=True)),
                ('lease_expires_at', models.DateTimeField(null=True)),
                ('last_holder', models.UUIDField(null=True)),
                ('doing', models.TextField(blank=True)),
                ('waits_for', models.CharField(blank=True, choices=[('', 'Nothing'), ('sub_issues', 'Sub Issues'), ('blockers', 'Blockers'), ('answer', 'Answer'), ('rescue', 'Rescue'), ('plan', 'Plan'), ('approval', 'Approval'), ('budget', 'Budget'), ('model', 'Model'), ('retry', 'Retry'), ('merge', 'Merge')], max_length=12)),
                ('wait_reason', models.TextField(blank=True)),
                ('open_blockers', models.PositiveIntegerField(default=0)),
                ('sub_issues', models.PositiveIntegerField(default=0)),
                ('open_sub_issues', models.PositiveIntegerField(default=0)),
                ('comment_count', models.PositiveIntegerField(default=0)),
                ('cost', models.BigIntegerField(default=0)),
                ('has_changes', models.BooleanField(default=False)),
                ('manager_told', models.BooleanField(default=False)),
                ('attempts', models.PositiveIntegerField(default=0)),
                ('lapses', models.PositiveIntegerField(default=0)),
                ('review_rounds', models.PositiveIntegerField(default=0)),
                ('agent_turns', models.PositiveIntegerField(default=0)),
                ('assignee', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='issues', to='company.member')),
                ('assignee_role', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='company.role')),
                ('blockers', models.ManyToManyField(related_name='blocks', through='tasks.Blocker', through_fields=('issue', 'blocker'), to='tasks.issue')),
                ('company', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='issues', to='company.company')),
                ('creator', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='company.member')),
                ('goal', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.RESTRICT, related_name='issues', to='tasks.goal')),
                ('parent', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='children', to='tasks.issue')),
                ('reviewer', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='company.member')),
                ('sponsor', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='company.member')),
                ('waits_on', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='company.member')),
            ],
        ),
        migrations.CreateModel(
            name='InboxItem',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('reason', models.CharField(choices=[('assigned', 'Assigned to you'), ('blockers_ended', 'Its blockers have ended'), ('sub_issues_ended', 'Its sub-issues have ended'), ('step_failed', 'A step of the plan was cancelled'), ('sent_back', 'Changes were requested'), ('unblocked', 'No longer blocked'), ('unassigned', 'Needs an assignee'), ('review', 'Ready for your review'), ('needed', 'Blocked until you act'), ('escalated', 'Escalated to you'), ('stalled', "Your team's work is stuck"), ('mention', 'You were mentioned'), ('comment', 'New comment'), ('approval', 'Waiting for your decision'), ('decided', 'Your request was answered'), ('alert', 'Alert')], max_length=20)),
                ('text', models.TextField(blank=True)),
                ('key', models.CharField(max_length=120, null=True)),
                ('shown_to', models.UUIDField(null=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('handled_at', models.DateTimeField(null=True)),
                ('comment', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='tasks.comment')),
                ('company', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='company.company')),
                ('member', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='inbox', to='company.member')),
                ('sender', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='company.member')),
                ('issue', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='tasks.issue')),
            ],
        ),
        migrations.CreateModel(
            name='Document',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('run_id', models.UUIDField(null=True)),
                ('title', models.CharField(max_length=500)),
                ('version', models.PositiveIntegerField()),
                ('is_latest', models.BooleanField(default=True)),
                ('content', models.TextField()),
                ('unopened_links', models.JSONField(default=list)),
                ('author', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='company.member')),
                ('company', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='company.company')),
                ('issue', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='documents', to='tasks.issue')),
            ],
        ),
        migrations.AddField(
            model_name='comment',
            name='issue',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='comments', to='tasks.issue'),
        ),
        migrations.AddField(
            model_name='blocker',
            name='blocker',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='tasks.issue'),
        ),
        migrations.AddField(
            model_name='blocker',
            name='issue',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='tasks.issue'),
        ),
        migrations.CreateModel(
            name='Attachment',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('run_id', models.UUIDField(null=True)),
                ('name', models.CharField(max_length=255)),
                ('file', models.FileField(upload_to=tasks.models.content._stored_name)),
                ('size', models.PositiveIntegerField()),
                ('author', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='company.member')),
                ('company', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='company.company')),
                ('issue', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='attachments', to='tasks.issue')),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Approval',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('kind', models.CharField(choices=[('tool', 'Tool'), ('plan', 'Plan')], max_length=8)),
                ('title', models.TextField()),
                ('payload', models.JSONField(default=dict)),
                ('owners_only', models.BooleanField(default=False)),
                ('key', models.CharField(max_length=120, null=True, unique=True)),
                ('status', models.CharField(choices=[('pending', 'Pending'), ('approved', 'Approved'), ('rejected', 'Rejected')], default='pending', max_length=8)),
                ('expires_at', models.DateTimeField()),
                ('decided_at', models.DateTimeField(null=True)),
                ('note', models.TextField(blank=True)),
                ('company', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='approvals', to='company.company')),
                ('decided_by', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='company.member')),
                ('requester', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='company.member')),
                ('issue', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='approvals', to='tasks.issue')),
            ],
        ),
        migrations.CreateModel(
            name='Label',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('name', models.CharField(max_length=80)),
                ('handle', models.TextField(editable=False)),
                ('company', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='labels', to='company.company')),
            ],
        ),
        migrations.AddField(
            model_name='issue',
            name='labels',
            field=models.ManyToManyField(related_name='issues', to='tasks.label'),
        ),
        migrations.CreateModel(
            name='Note',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('run_id', models.UUIDField(null=True)),
                ('number', models.PositiveIntegerField()),
                ('text', models.CharField(max_length=500)),
                ('status', models.CharField(choices=[('proposed', 'Proposed'), ('accepted', 'Accepted'), ('withdrawn', 'Withdrawn')], default='proposed', max_length=10)),
                ('author', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='company.member')),
                ('company', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='company.company')),
                ('decided_by', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='company.member')),
                ('issue', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='tasks.issue')),
            ],
        ),
        migrations.CreateModel(
            name='Project',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('name', models.CharField(max_length=80)),
                ('description', models.TextField(blank=True)),
                ('cwd', models.TextField(blank=True, verbose_name='local repository')),
                ('repo_url', models.TextField(blank=True, verbose_name='repository URL')),
                ('repo_is_hosts', models.BooleanField(default=False, editable=False)),
                ('setup_command', models.TextField(blank=True, help_text='Installs dependencies in each new checkout.')),
                ('check_command', models.TextField(blank=True, help_text="Must pass before an agent's work is finished.")),
                ('allows_network', models.BooleanField(default=False, help_text='Commands may use the network.')),
                ('is_trusted', models.BooleanField(default=False, help_text='Where no sandbox works, commands run without one and without approval.')),
                ('company', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='projects', to='company.company')),
                ('goal', models.ForeignKey(on_delete=django.db.models.deletion.RESTRICT, related_name='projects', to='tasks.goal')),
                ('secrets', models.ManyToManyField(blank=True, help_text='Given to commands as variables.', to='company.secret')),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.AddField(
            model_name='issue',
            name='project',
            field=models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='issues', to='tasks.project'),
        ),
        migrations.CreateModel(
            name='Routine',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('title', models.CharField(max_length=500)),
                ('description', models.TextField(blank=True)),
                ('priority', models.PositiveSmallIntegerField(choices=[(0, 'Critical'), (1, 'High'), (2, 'Medium'), (3, 'Low')], default=2)),
                ('due_at', models.DateTimeField(db_index=True, null=True)),
                ('skipped', models.PositiveIntegerField(default=0)),
                ('assignee', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='company.member')),
                ('assignee_role', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='company.role')),
                ('company', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='routines', to='company.company')),
                ('last_issue', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='tasks.issue')),
                ('periodic_task', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='django_celery_beat.periodictask')),
                ('project', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='tasks.project')),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Source',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('name', models.CharField(max_length=80)),
                ('kind', models.CharField(choices=[('json', 'Plain JSON'), ('github', 'GitHub issues'), ('slack', 'Slack'), ('telegram', 'Telegram')], max_length=10)),
                ('enabled', models.BooleanField(default=True)),
                ('api_base', models.TextField(blank=True)),
                ('chats', models.JSONField(default=list)),
                ('senders', models.JSONField(default=list)),
                ('linked_owners', models.JSONField(default=dict)),
                ('ttl_minutes', models.PositiveIntegerField(default=1440)),
                ('silence_minutes', models.PositiveIntegerField(null=True)),
                ('check_silence_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('last_unheard', models.TextField(blank=True)),
                ('quiet_until', models.DateTimeField(default=django.utils.timezone.now)),
                ('bot_token', models.ForeignKey(null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='company.secret')),
                ('company', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='sources', to='company.company')),
                ('project', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='tasks.project')),
                ('secret', models.ForeignKey(on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='company.secret')),
            ],
            options={
                'verbose_name': 'intake source',
            },
        ),
        migrations.CreateModel(
            name='Post',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('text', models.TextField(blank=True)),
                ('address', models.JSONField()),
                ('state', models.CharField(choices=[('waiting', 'Waiting'), ('sending', 'Sending'), ('sent', 'Sent'), ('failed', 'Failed')], default='waiting', max_length=8)),
                ('due_at', models.DateTimeField(default=django.utils.timezone.now, null=True)),
                ('failures', models.PositiveSmallIntegerField(default=0)),
                ('key', models.CharField(blank=True, max_length=255)),
                ('issue', models.OneToOneField(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='tasks.issue')),
                ('source', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='posts', to='tasks.source')),
            ],
        ),
        migrations.CreateModel(
            name='Event',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(max_length=255)),
                ('thread', models.CharField(max_length=255)),
                ('title', models.TextField()),
                ('message', models.JSONField()),
                ('state', models.CharField(choices=[('waiting', 'Waiting'), ('done', 'Taken'), ('failed', 'Failed'), ('expired', 'Too old'), ('discarded', 'Discarded')], default='waiting', max_length=10)),
                ('received_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('expires_at', models.DateTimeField()),
                ('due_at', models.DateTimeField(null=True)),
                ('failures', models.PositiveSmallIntegerField(default=0)),
                ('note', models.TextField(blank=True)),
                ('company', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='company.company')),
                ('issue', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='tasks.issue')),
                ('source', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='events', to='tasks.source')),
            ],
            options={
                'verbose_name': 'intake event',
            },
        ),
        migrations.CreateModel(
            name='Tally',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('status', models.CharField(max_length=12)),
                ('issues', models.IntegerField(default=0)),
                ('cost', models.BigIntegerField(default=0)),
                ('company', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='company.company')),
                ('goal', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='tallies', to='tasks.goal')),
                ('project', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='tallies', to='tasks.project')),
            ],
        ),
        migrations.AddConstraint(
            model_name='goal',
            constraint=models.UniqueConstraint(condition=models.Q(('is_standing', True)), fields=('company',), name='one_standing_goal'),
        ),
        migrations.AddIndex(
            model_name='inboxitem',
            index=models.Index(fields=['member', 'id'], name='tasks_inbox_member__3b78c6_idx'),
        ),
        migrations.AddIndex(
            model_name='inboxitem',
            index=models.Index(condition=models.Q(('handled_at', None)), fields=['member', 'reason', 'id'], name='open_by_member'),
        ),
        migrations.AddIndex(
            model_name='inboxitem',
            index=models.Index(condition=models.Q(('handled_at', None)), fields=['issue', 'member'], name='open_by_issue'),
        ),
        migrations.AddConstraint(
            model_name='inboxitem',
            constraint=models.UniqueConstraint(condition=models.Q(('key__isnull', False)), fields=('key', 'member'), name='told_once'),
        ),
        migrations.AddConstraint(
            model_name='document',
            constraint=models.UniqueConstraint(fields=('issue', 'title', 'version'), name='one_document_per_version'),
        ),
        migrations.AddConstraint(
            model_name='comment',
            constraint=models.UniqueConstraint(fields=('issue', 'number'), name='one_comment_per_place'),
        ),
        migrations.AddConstraint(
            model_name='blocker',
            constraint=models.UniqueConstraint(fields=('issue', 'blocker'), name='one_link_per_blocker'),
        ),
        migrations.AddIndex(
            model_name='approval',
            index=models.Index(fields=['company', 'status', 'created_at'], name='tasks_appro_company_a0535c_idx'),
        ),
        migrations.AddIndex(
            model_name='approval',
            index=models.Index(fields=['status', 'expires_at'], name='tasks_appro_status_a3cc8d_idx'),
        ),
        migrations.AddConstraint(
            model_name='label',
            constraint=models.UniqueConstraint(fields=('company', 'handle'), name='one_label_per_name'),
        ),
        migrations.AddIndex(
            model_name='note',
            index=models.Index(fields=['company', 'status', 'number'], name='tasks_note_company_dbc5d8_idx'),
        ),
        migrations.AddIndex(
            model_name='note',
            index=models.Index(fields=['author', 'status', 'number'], name='tasks_note_author__684069_idx'),
        ),
        migrations.AddConstraint(
            model_name='note',
            constraint=models.UniqueConstraint(fields=('company', 'number'), name='one_note_per_number'),
        ),
        migrations.AddIndex(
            model_name='issue',
            index=models.Index(fields=['company', 'status', 'priority', 'number'], name='tasks_issue_company_edb650_idx'),
        ),
        migrations.AddIndex(
            model_name='issue',
            index=models.Index(fields=['company', 'status', 'number'], name='tasks_issue_company_d83e2a_idx'),
        ),
        migrations.AddIndex(
            model_name='issue',
            index=models.Index(fields=['assignee', 'status', 'priority', 'number'], name='tasks_issue_assigne_db152e_idx'),
        ),
        migrations.AddIndex(
            model_name='issue',
            index=models.Index(condition=models.Q(('ended_at__isnull', False)), fields=['company', 'status', 'ended_at'], name='by_ending'),
        ),
        migrations.AddIndex(
            model_name='issue',
            index=models.Index(fields=['goal', 'number'], name='tasks_issue_goal_id_9d9e4e_idx'),
        ),
        migrations.AddIndex(
            model_name='issue',
            index=models.Index(condition=models.Q(('parent', None)), fields=['goal', 'number'], name='top_level_by_goal'),
        ),
        migrations.AddIndex(
            model_name='issue',
            index=models.Index(condition=models.Q(('project__isnull', False)), fields=['project', 'number'], name='by_project'),
        ),
        migrations.AddIndex(
            model_name='issue',
            index=models.Index(condition=models.Q(('parent__isnull', False)), fields=['parent', 'number'], name='by_parent'),
        ),
        migrations.AddIndex(
            model_name='issue',
            index=models.Index(condition=models.Q(('origin_id__isnull', False)), fields=['origin_id'], name='by_origin'),
        ),
        migrations.AddIndex(
            model_name='issue',
            index=models.Index(condition=models.Q(('assignee', None), ('assignee_role', None), ('status', 'todo'), models.Q(('source', ''), _negated=True)), fields=['company'], name='unassigned_from_intake'),
        ),
        migrations.AddIndex(
            model_name='issue',
            index=models.Index(condition=models.Q(('holder__isnull', False)), fields=['holder'], name='by_holder'),
        ),
        migrations.AddIndex(
            model_name='issue',
            index=models.Index(condition=models.Q(('holder__isnull', False)), fields=['company', 'status', 'priority', 'number'], name='held'),
        ),
        migrations.AddIndex(
            model_name='issue',
            index=models.Index(condition=models.Q(('waits_on__isnull', False)), fields=['waits_on', 'status', 'priority', 'number'], name='by_needed_member'),
        ),
        migrations.AddIndex(
            model_name='issue',
            index=models.Index(condition=models.Q(('waits_on__isnull', False)), fields=['company', 'waits_for', 'priority', 'number'], name='by_need'),
        ),
        migrations.AddIndex(
            model_name='issue',
            index=models.Index(condition=models.Q(('assignee_role__isnull', False)), fields=['assignee_role', 'status', 'priority', 'number'], name='by_role'),
        ),
        migrations.AddConstraint(
            model_name='issue',
            constraint=models.UniqueConstraint(fields=('company', 'number'), name='one_issue_per_number'),
        ),
        migrations.AddConstraint(
            model_name='issue',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('holder', None), ('lease_expires_at', None)), models.Q(('holder__isnull', False), ('lease_expires_at__isnull', False), ('status', 'in_progress')), _connector='OR'), name='held_issue_is_in_progress'),
        ),
        migrations.AddConstraint(
            model_name='issue',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('status', 'in_review'), _negated=True), ('reviewer__isnull', False), ('waits_for', 'merge'), _connector='OR'), name='review_has_reviewer'),
        ),
        migrations.AddConstraint(
            model_name='issue',
            constraint=models.CheckConstraint(condition=models.Q(('status', 'blocked'), ('waits_for', ''), _negated=True), name='block_has_cause'),
        ),
        migrations.AddConstraint(
            model_name='source',
            constraint=models.UniqueConstraint(fields=('company', 'name'), name='one_source_per_name'),
        ),
        migrations.AddIndex(
            model_name='post',
            index=models.Index(fields=['source', 'key'], name='tasks_post_source__1fc486_idx'),
        ),
        migrations.AddIndex(
            model_name='post',
            index=models.Index(condition=models.Q(('due_at__isnull', False)), fields=['due_at'], name='due_posts'),
        ),
        migrations.AddIndex(
            model_name='event',
            index=models.Index(fields=['source', 'thread'], name='tasks_event_source__db5c00_idx'),
        ),
        migrations.AddIndex(
            model_name='event',
            index=models.Index(fields=['source', 'id'], name='tasks_event_source__0317ca_idx'),
        ),
        migrations.AddIndex(
            model_name='event',
            index=models.Index(fields=['company', 'id'], name='tasks_event_company_d423c8_idx'),
        ),
        migrations.AddIndex(
            model_name='event',
            index=models.Index(fields=['company', 'state', 'id'], name='tasks_event_company_49e4f9_idx'),
        ),
        migrations.AddIndex(
            model_name='event',
            index=models.Index(condition=models.Q(('due_at__isnull', False)), fields=['source', 'due_at'], name='due_events'),
        ),
        migrations.AddConstraint(
            model_name='event',
            constraint=models.UniqueConstraint(fields=('source', 'key'), name='one_event_per_key'),
        ),
        migrations.AddIndex(
            model_name='tally',
            index=models.Index(fields=['goal', 'project', 'status'], name='tasks_tally_goal_id_163b36_idx'),
        ),
    ]
