import django.db.models.deletion
import django.utils.timezone
import uuid
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('company', '0001_initial'),
        ('tasks', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='CommentSummary',
            fields=[
                ('issue', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='+', serialize=False, to='tasks.issue')),
                ('text', models.TextField()),
                ('through', models.PositiveIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name='Process',
            fields=[
                ('name', models.CharField(max_length=200, primary_key=True, serialize=False)),
                ('seen_at', models.DateTimeField()),
            ],
            options={
                'verbose_name_plural': 'processes',
            },
        ),
        migrations.CreateModel(
            name='ModelProfile',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('name', models.CharField(max_length=80)),
                ('model', models.CharField(help_text='A LiteLLM name, such as anthropic/claude-sonnet-4-5.', max_length=200)),
                ('api_base', models.TextField(blank=True, help_text='Only for a local or custom server.', verbose_name='API address')),
                ('uses_host', models.BooleanField(default=False, editable=False)),
                ('input_price', models.BigIntegerField(blank=True, help_text='Per million tokens.', null=True)),
                ('output_price', models.BigIntegerField(blank=True, help_text='Per million tokens.', null=True)),
                ('max_output_tokens', models.PositiveIntegerField(default=8192)),
                ('context_window', models.PositiveIntegerField(blank=True, help_text='If LiteLLM does not know it.', null=True)),
                ('timeout_seconds', models.PositiveIntegerField(default=300)),
                ('failures', models.PositiveIntegerField(default=0, editable=False)),
                ('open_until', models.DateTimeField(editable=False, null=True)),
                ('incident', models.TextField(blank=True, editable=False)),
                ('company', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='model_profiles', to='company.company')),
                ('fallback', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='agents.modelprofile')),
                ('key', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='company.secret')),
            ],
            options={
                'verbose_name': 'model',
            },
        ),
        migrations.CreateModel(
            name='Agent',
            fields=[
                ('member', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='+', serialize=False, to='company.member')),
                ('title', models.CharField(blank=True, max_length=200)),
                ('instructions', models.TextField(blank=True, help_text='Added to those of its role.')),
                ('version', models.PositiveIntegerField(default=0, editable=False)),
                ('gated_tools', models.JSONField(blank=True, default=list, help_text='A person approves each use of these.')),
                ('adapter', models.CharField(choices=[('llm', 'Built-in loop'), ('process', 'Program'), ('http', 'Web service'), ('external', 'Polls by itself')], default='llm', max_length=10)),
                ('adapter_config', models.JSONField(blank=True, default=dict)),
                ('heartbeat_seconds', models.PositiveIntegerField(default=300, help_text='A heartbeat with no work is free.')),
                ('next_heartbeat_at', models.DateTimeField(db_index=True, editable=False)),
                ('run_cap', models.BigIntegerField(default=20000000000, help_text='The most that one run may cost.')),
                ('max_model_calls', models.PositiveIntegerField(default=150, help_text='In one run.')),
                ('max_run_seconds', models.PositiveIntegerField(default=3600, help_text='Time spent parked does not count.')),
                ('company', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='company.company')),
                ('model', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='agents', to='agents.modelprofile')),
            ],
        ),
        migrations.CreateModel(
            name='Run',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('kind', models.CharField(choices=[('work', 'Work'), ('reply', 'Reply')], max_length=8)),
                ('wake_reason', models.CharField(blank=True, choices=[('assigned', 'Assigned to you'), ('blockers_ended', 'Its blockers have ended'), ('sub_issues_ended', 'Its sub-issues have ended'), ('step_failed', 'A step of the plan was cancelled'), ('sent_back', 'Changes were requested'), ('unblocked', 'No longer blocked'), ('unassigned', 'Needs an assignee'), ('review', 'Ready for your review'), ('needed', 'Blocked until you act'), ('escalated', 'Escalated to you'), ('stalled', "Your team's work is stuck"), ('mention', 'You were mentioned'), ('comment', 'New comment'), ('approval', 'Waiting for your decision'), ('decided', 'Your request was answered'), ('alert', 'Alert')], max_length=20)),
                ('woken_at', models.DateTimeField(null=True)),
                ('status', models.CharField(choices=[('running', 'Running'), ('parked', 'Parked'), ('succeeded', 'Succeeded'), ('failed', 'Failed'), ('cancelled', 'Cancelled')], default='running', max_length=10)),
                ('outcome', models.CharField(blank=True, max_length=80)),
                ('reason', models.TextField(blank=True)),
                ('finished_at', models.DateTimeField(null=True)),
                ('lease_token', models.UUIDField(null=True)),
                ('lease_expires_at', models.DateTimeField(null=True)),
                ('parked_for', models.CharField(blank=True, choices=[('', 'Nothing'), ('sub_issues', 'Sub Issues'), ('blockers', 'Blockers'), ('answer', 'Answer'), ('rescue', 'Rescue'), ('plan', 'Plan'), ('approval', 'Approval'), ('budget', 'Budget'), ('model', 'Model'), ('retry', 'Retry'), ('merge', 'Merge')], max_length=12)),
                ('resume_at', models.DateTimeField(null=True)),
                ('put_offs', models.PositiveIntegerField(default=0)),
                ('crashes', models.PositiveIntegerField(default=0)),
                ('tainted', models.BooleanField(default=False)),
                ('model_name', models.CharField(blank=True, max_length=200)),
                ('role_version', models.PositiveIntegerField(default=0)),
                ('agent_version', models.PositiveIntegerField(default=0)),
                ('step_count', models.PositiveIntegerField(default=0)),
                ('model_calls', models.PositiveIntegerField(default=0)),
                ('fallback_calls', models.PositiveIntegerField(default=0)),
                ('seconds', models.FloatField(default=0)),
                ('input_tokens', models.BigIntegerField(default=0)),
                ('output_tokens', models.BigIntegerField(default=0)),
                ('cost', models.BigIntegerField(default=0)),
                ('agent', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.RESTRICT, related_name='runs', to='agents.agent')),
                ('approval', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='tasks.approval')),
                ('company', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='company.company')),
                ('issue', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='tasks.issue')),
            ],
        ),
        migrations.CreateModel(
            name='Charge',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('model_name', models.CharField(max_length=200)),
                ('state', models.CharField(choices=[('reserved', 'Reserved'), ('settled', 'Settled'), ('estimate', 'Estimate'), ('reported', 'Reported')], default='reserved', max_length=10)),
                ('budget_ids', models.JSONField(default=list)),
                ('reserved', models.BigIntegerField(default=0)),
                ('expires_at', models.DateTimeField(null=True)),
                ('amount', models.BigIntegerField(default=0)),
                ('input_tokens', models.BigIntegerField(default=0)),
                ('output_tokens', models.BigIntegerField(default=0)),
                ('agent', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='agents.agent')),
                ('company', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='company.company')),
                ('issue', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='tasks.issue')),
                ('run', models.ForeignKey(null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='charges', to='agents.run')),
            ],
        ),
        migrations.CreateModel(
            name='Step',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.PositiveIntegerField()),
                ('kind', models.CharField(choices=[('briefing', 'Briefing'), ('model', 'Model'), ('tool', 'Tool'), ('message', 'Message'), ('summary', 'Summary'), ('note', 'Note')], max_length=10)),
                ('state', models.CharField(choices=[('ok', 'Ok'), ('error', 'Error'), ('started', 'Started')], default='ok', max_length=8)),
                ('name', models.CharField(blank=True, max_length=200)),
                ('text', models.TextField(blank=True)),
                ('data', models.JSONField(default=dict)),
                ('input_tokens', models.PositiveIntegerField(default=0)),
                ('output_tokens', models.PositiveIntegerField(default=0)),
                ('cost', models.BigIntegerField(default=0)),
                ('seconds', models.FloatField(default=0)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('run', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='steps', to='agents.run')),
            ],
        ),
        migrations.CreateModel(
            name='DailySpend',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('day', models.DateField()),
                ('model_name', models.CharField(max_length=200)),
                ('amount', models.BigIntegerField(default=0)),
                ('estimated', models.BigIntegerField(default=0)),
                ('agent', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='agents.agent')),
                ('company', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='company.company')),
                ('project', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='tasks.project')),
            ],
            options={
                'indexes': [models.Index(fields=['company', 'day', 'agent'], name='agents_dail_company_4ce9fe_idx')],
            },
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(fields=['company', 'created_at'], name='agents_run_company_c2ab60_idx'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(fields=['agent', 'created_at'], name='agents_run_agent_i_ba789d_idx'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(fields=['issue', 'created_at'], name='agents_run_issue_i_a8d714_idx'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(fields=['status', 'company'], name='agents_run_status_172fae_idx'),
        ),
        migrations.AddConstraint(
            model_name='run',
            constraint=models.UniqueConstraint(condition=models.Q(('status', 'running')), fields=('agent',), name='one_live_run'),
        ),
        migrations.AddConstraint(
            model_name='run',
            constraint=models.UniqueConstraint(condition=models.Q(('finished_at', None)), fields=('agent', 'issue'), name='one_open_run_per_issue'),
        ),
        migrations.AddIndex(
            model_name='charge',
            index=models.Index(fields=['company', 'created_at'], name='agents_char_company_e23e26_idx'),
        ),
        migrations.AddIndex(
            model_name='charge',
            index=models.Index(condition=models.Q(('expires_at__isnull', False)), fields=['expires_at'], name='open_reservations'),
        ),
        migrations.AddConstraint(
            model_name='step',
            constraint=models.UniqueConstraint(fields=('run', 'number'), name='one_step_per_place'),
        ),
    ]
