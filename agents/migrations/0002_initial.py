import django.db.models.deletion
import django.utils.timezone
import uuid
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('agents', '0001_initial'),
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
            name='TaintedKey',
            fields=[
                ('key', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='+', serialize=False, to='company.apikey')),
                ('until', models.DateTimeField()),
            ],
        ),
        migrations.AddField(
            model_name='agent',
            name='company',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='company.company'),
        ),
        migrations.AddField(
            model_name='charge',
            name='agent',
            field=models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='agents.agent'),
        ),
        migrations.AddField(
            model_name='charge',
            name='company',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='company.company'),
        ),
        migrations.AddField(
            model_name='charge',
            name='issue',
            field=models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='tasks.issue'),
        ),
        migrations.CreateModel(
            name='McpServer',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('name', models.CharField(max_length=24)),
                ('config', models.JSONField(default=dict)),
                ('listing_asked_at', models.DateTimeField(null=True)),
                ('fault', models.TextField(blank=True)),
                ('company', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='company.company')),
            ],
            options={
                'verbose_name': 'MCP server',
            },
        ),
        migrations.CreateModel(
            name='McpTool',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('name', models.CharField(max_length=64)),
                ('remote_name', models.TextField()),
                ('description', models.TextField(blank=True)),
                ('parameters', models.JSONField(default=dict)),
                ('reads_only', models.BooleanField(default=False, help_text='Its server says that it changes nothing.')),
                ('needs_approval', models.BooleanField(default=True, help_text='A person approves each call.')),
                ('company', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='company.company')),
                ('roles', models.ManyToManyField(blank=True, help_text='These may use it.', related_name='+', to='company.role')),
                ('server', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='tools', to='agents.mcpserver')),
            ],
            options={
                'verbose_name': 'MCP tool',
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
                ('last_failure', models.TextField(blank=True, editable=False)),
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
        migrations.AddField(
            model_name='agent',
            name='model',
            field=models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='agents', to='agents.modelprofile'),
        ),
        migrations.CreateModel(
            name='PackageEntry',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(max_length=10)),
                ('slug', models.CharField(max_length=200)),
                ('subject_id', models.UUIDField()),
                ('kept', models.JSONField(default=dict)),
                ('company', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='package_entries', to='company.company')),
            ],
        ),
        migrations.CreateModel(
            name='Router',
            fields=[
                ('company', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='+', serialize=False, to='company.company')),
                ('asks_model', models.BooleanField(default=True)),
                ('model', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='agents.modelprofile')),
            ],
        ),
        migrations.CreateModel(
            name='RoutingDecision',
            fields=[
                ('issue', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='+', serialize=False, to='tasks.issue')),
                ('by', models.CharField(choices=[('rule', 'A rule'), ('model', 'The model'), ('person', 'Left to a person')], default='person', max_length=8)),
                ('assignee_name', models.CharField(blank=True, max_length=80)),
                ('reason', models.TextField(blank=True)),
                ('asking_until', models.DateTimeField(null=True)),
                ('decided_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('decided_after', models.BigIntegerField(default=0)),
                ('seen_through', models.BigIntegerField(default=0)),
                ('company', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='company.company')),
            ],
        ),
        migrations.CreateModel(
            name='RoutingRule',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('position', models.PositiveIntegerField()),
                ('label', models.CharField(blank=True, max_length=80)),
                ('source', models.CharField(blank=True, max_length=80)),
                ('words', models.JSONField(blank=True, default=list)),
                ('assignee', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='company.member')),
                ('assignee_role', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='company.role')),
                ('company', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='routing_rules', to='company.company')),
                ('project', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='tasks.project')),
            ],
            options={
                'ordering': ['position'],
            },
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
        migrations.AddField(
            model_name='charge',
            name='run',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='charges', to='agents.run'),
        ),
        migrations.CreateModel(
            name='Skill',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('name', models.CharField(max_length=80)),
                ('slug', models.CharField(editable=False, max_length=200)),
                ('description', models.TextField(blank=True, help_text='When to use it. Its agents always see this.')),
                ('body', models.TextField(blank=True, help_text='What an agent reads when it uses the skill.')),
                ('files', models.JSONField(default=dict, editable=False)),
                ('agents', models.ManyToManyField(blank=True, related_name='%(class)ss', to='agents.agent')),
                ('company', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='skills', to='company.company')),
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
            name='Stint',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('day', models.DateField()),
                ('taken', models.IntegerField(default=0)),
                ('finished', models.IntegerField(default=0)),
                ('handed', models.IntegerField(default=0)),
                ('reopened', models.IntegerField(default=0)),
                ('seconds_to_done', models.BigIntegerField(default=0)),
                ('steps', models.BigIntegerField(default=0)),
                ('model_calls', models.BigIntegerField(default=0)),
                ('fallback_calls', models.BigIntegerField(default=0)),
                ('agent', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='agents.agent')),
                ('issue', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='tasks.issue')),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Team',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('name', models.CharField(max_length=80)),
                ('description', models.TextField(blank=True)),
                ('agents', models.ManyToManyField(blank=True, related_name='%(class)ss', to='agents.agent')),
                ('company', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='teams', to='company.company')),
                ('manager', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='agents.agent')),
                ('skills', models.ManyToManyField(related_name='teams', to='agents.skill')),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Workspace',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('branch', models.CharField(max_length=60)),
                ('is_on_disk', models.BooleanField(default=False)),
                ('caught_up_for', models.CharField(blank=True, max_length=60)),
                ('head', models.CharField(blank=True, max_length=64)),
                ('diff', models.TextField(blank=True)),
                ('files', models.JSONField(default=list)),
                ('merged_as', models.CharField(blank=True, max_length=64)),
                ('checked_head', models.CharField(blank=True, max_length=64)),
                ('check_command', models.TextField(blank=True)),
                ('check_passed', models.BooleanField(null=True)),
                ('check_output', models.TextField(blank=True)),
                ('checked_at', models.DateTimeField(null=True)),
                ('issue', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='workspaces', to='tasks.issue')),
                ('project', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='tasks.project')),
            ],
        ),
        migrations.CreateModel(
            name='DailyCounts',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('day', models.DateField()),
                ('taken', models.IntegerField(default=0)),
                ('finished', models.IntegerField(default=0)),
                ('handed', models.IntegerField(default=0)),
                ('reopened', models.IntegerField(default=0)),
                ('seconds_to_done', models.BigIntegerField(default=0)),
                ('steps', models.BigIntegerField(default=0)),
                ('model_calls', models.BigIntegerField(default=0)),
                ('fallback_calls', models.BigIntegerField(default=0)),
                ('agent', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='agents.agent')),
                ('company', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='company.company')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('company', 'day', 'agent'), name='one_count_per_day')],
            },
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
        migrations.AddConstraint(
            model_name='mcpserver',
            constraint=models.UniqueConstraint(fields=('company', 'name'), name='one_mcp_server_per_name'),
        ),
        migrations.AddConstraint(
            model_name='mcptool',
            constraint=models.UniqueConstraint(fields=('company', 'name'), name='one_mcp_tool_per_name'),
        ),
        migrations.AddConstraint(
            model_name='packageentry',
            constraint=models.UniqueConstraint(fields=('company', 'kind', 'slug'), name='one_entry_per_slug'),
        ),
        migrations.AddIndex(
            model_name='routingdecision',
            index=models.Index(fields=['company', 'decided_at'], name='agents_rout_company_e7a448_idx'),
        ),
        migrations.AddIndex(
            model_name='routingdecision',
            index=models.Index(condition=models.Q(('asking_until__isnull', False)), fields=['company'], name='being_routed'),
        ),
        migrations.AddConstraint(
            model_name='routingrule',
            constraint=models.CheckConstraint(condition=models.Q(('assignee__isnull', True), ('assignee_role__isnull', True), _connector='XOR'), name='rule_has_one_target'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(fields=['company', 'created_at'], name='agents_run_company_c2ab60_idx'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(fields=['company', 'finished_at'], name='agents_run_company_42d860_idx'),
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
            model_name='skill',
            constraint=models.UniqueConstraint(fields=('company', 'slug'), name='one_skill_per_slug'),
        ),
        migrations.AddConstraint(
            model_name='step',
            constraint=models.UniqueConstraint(fields=('run', 'number'), name='one_step_per_place'),
        ),
        migrations.AddIndex(
            model_name='workspace',
            index=models.Index(condition=models.Q(('is_on_disk', True)), fields=['issue'], name='on_disk'),
        ),
        migrations.AddConstraint(
            model_name='workspace',
            constraint=models.UniqueConstraint(fields=('issue', 'project'), name='one_workspace_per_project'),
        ),
        migrations.AddConstraint(
            model_name='workspace',
            constraint=models.UniqueConstraint(condition=models.Q(('project', None)), fields=('issue',), name='one_plain_workspace'),
        ),
    ]
