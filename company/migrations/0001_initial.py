import company.models.budget
import django.contrib.auth.models
import django.contrib.auth.validators
import django.core.serializers.json
import django.db.models.deletion
import django.utils.timezone
import uuid
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('auth', '0012_alter_user_first_name_max_length'),
    ]

    operations = [
        migrations.CreateModel(
            name='Channel',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('name', models.CharField(max_length=80)),
                ('quiet_until', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('failures', models.PositiveIntegerField(default=0, editable=False)),
            ],
            options={
                'verbose_name': 'alert channel',
            },
        ),
        migrations.CreateModel(
            name='Company',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('name', models.CharField(max_length=80)),
                ('description', models.TextField(blank=True)),
                ('issue_prefix', models.CharField(editable=False, max_length=12, unique=True)),
                ('paused', models.BooleanField(default=False, help_text='No agent starts a model call or a command.')),
                ('draft_mode', models.BooleanField(default=False, help_text='A person approves each write by an agent.')),
                ('approves_plans', models.BooleanField(default=False, help_text="A person approves the CEO's plan before its issues start.")),
                ('routes_issues', models.BooleanField(default=False, help_text='Unassigned issues are routed by rules.')),
                ('tree_cap', models.BigIntegerField(default=50000000000, help_text='The most that a new issue may cost, with its sub-issues.')),
                ('retention_days', models.PositiveIntegerField(default=90, help_text='How long the contents of steps are kept. Totals stay.')),
                ('secrets_version', models.PositiveIntegerField(default=0, editable=False)),
            ],
            options={
                'verbose_name_plural': 'companies',
            },
        ),
        migrations.CreateModel(
            name='PasswordGuess',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('username', models.CharField(db_index=True, max_length=150)),
                ('address', models.CharField(db_index=True, max_length=64)),
                ('created_at', models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name='Replay',
            fields=[
                ('id', models.CharField(max_length=64, primary_key=True, serialize=False)),
                ('request_digest', models.CharField(max_length=64)),
                ('sealed_reply', models.TextField()),
                ('created_at', models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name='User',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('password', models.CharField(max_length=128, verbose_name='password')),
                ('last_login', models.DateTimeField(blank=True, null=True, verbose_name='last login')),
                ('is_superuser', models.BooleanField(default=False, help_text='Designates that this user has all permissions without explicitly assigning them.', verbose_name='superuser status')),
                ('username', models.CharField(error_messages={'unique': 'A user with that username already exists.'}, help_text='Required. 150 characters or fewer. Letters, digits and @/./+/-/_ only.', max_length=150, unique=True, validators=[django.contrib.auth.validators.UnicodeUsernameValidator()], verbose_name='username')),
                ('first_name', models.CharField(blank=True, max_length=150, verbose_name='first name')),
                ('last_name', models.CharField(blank=True, max_length=150, verbose_name='last name')),
                ('email', models.EmailField(blank=True, max_length=254, verbose_name='email address')),
                ('is_staff', models.BooleanField(default=False, help_text='Designates whether the user can log into this admin site.', verbose_name='staff status')),
                ('is_active', models.BooleanField(default=True, help_text='Designates whether this user should be treated as active. Unselect this instead of deleting accounts.', verbose_name='active')),
                ('date_joined', models.DateTimeField(default=django.utils.timezone.now, verbose_name='date joined')),
                ('groups', models.ManyToManyField(blank=True, help_text='The groups this user belongs to. A user will get all permissions granted to each of their groups.', related_name='user_set', related_query_name='user', to='auth.group', verbose_name='groups')),
                ('user_permissions', models.ManyToManyField(blank=True, help_text='Specific permissions for this user.', related_name='user_set', related_query_name='user', to='auth.permission', verbose_name='user permissions')),
            ],
            options={
                'verbose_name': 'user',
                'verbose_name_plural': 'users',
                'abstract': False,
            },
            managers=[
                ('objects', django.contrib.auth.models.UserManager()),
            ],
        ),
        migrations.CreateModel(
            name='Alert',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('text', models.TextField()),
                ('channel', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='outbox', to='company.channel')),
            ],
        ),
        migrations.CreateModel(
            name='Revision',
            fields=[
                ('company', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, serialize=False, to='company.company')),
                ('number', models.BigIntegerField(default=0)),
            ],
        ),
        migrations.AddField(
            model_name='channel',
            name='company',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='channels', to='company.company'),
        ),
        migrations.CreateModel(
            name='Member',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('kind', models.CharField(choices=[('person', 'Person'), ('agent', 'Agent'), ('system', 'System')], max_length=8)),
                ('name', models.CharField(max_length=80)),
                ('handle', models.TextField(editable=False)),
                ('access', models.CharField(choices=[('owner', 'Owner'), ('member', 'Member'), ('viewer', 'Viewer')], default='member', max_length=8)),
                ('is_active', models.BooleanField(default=True)),
                ('paused', models.BooleanField(default=False)),
                ('draft_mode', models.BooleanField(default=False)),
                ('wakes_at_once', models.BooleanField(default=False)),
                ('wake_at', models.DateTimeField(blank=True, null=True)),
                ('standstill', models.TextField(blank=True)),
                ('company', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='members', to='company.company')),
                ('manager', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='reports', to='company.member')),
                ('user', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='memberships', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Invitation',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('digest', models.CharField(max_length=64, unique=True)),
                ('name', models.CharField(blank=True, max_length=80)),
                ('access', models.CharField(choices=[('owner', 'Owner'), ('member', 'Member'), ('viewer', 'Viewer')], max_length=8)),
                ('expires_at', models.DateTimeField()),
                ('company', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='invitations', to='company.company')),
                ('invited_by', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='company.member')),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Role',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('slug', models.SlugField(allow_unicode=True, db_index=False, max_length=80)),
                ('name', models.CharField(max_length=80)),
                ('instructions', models.TextField(blank=True, help_text='What every agent in this role is told.')),
                ('version', models.PositiveIntegerField(default=0, editable=False)),
                ('tools', models.JSONField(blank=True, default=list, help_text='Tools beyond those that every agent has.')),
                ('gated_tools', models.JSONField(blank=True, default=list, help_text='A person approves each use of these.')),
                ('creates_top_level', models.BooleanField(default=False, help_text='Others create only sub-issues.', verbose_name='may create top-level issues and projects')),
                ('company', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='roles', to='company.company')),
            ],
        ),
        migrations.AddField(
            model_name='member',
            name='role',
            field=models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='members', to='company.role'),
        ),
        migrations.CreateModel(
            name='Secret',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('name', models.CharField(max_length=80)),
                ('ciphertext', models.TextField(blank=True, editable=False)),
                ('env_var', models.CharField(blank=True, max_length=80)),
                ('is_managed', models.BooleanField(default=False, editable=False)),
                ('company', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='secrets', to='company.company')),
            ],
        ),
        migrations.AddField(
            model_name='channel',
            name='url',
            field=models.ForeignKey(on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='company.secret'),
        ),
        migrations.CreateModel(
            name='SignInLink',
            fields=[
                ('digest', models.CharField(max_length=64, primary_key=True, serialize=False)),
                ('expires_at', models.DateTimeField()),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Budget',
            fields=[
                ('id', models.UUIDField(editable=False, primary_key=True, serialize=False)),
                ('scope', models.CharField(choices=[('company', 'Company'), ('agent', 'Agent'), ('project', 'Project'), ('tree', 'Issue tree')], max_length=8)),
                ('name', models.TextField()),
                ('limit', models.BigIntegerField()),
                ('reserved', models.BigIntegerField(default=0)),
                ('month', models.DateField(default=company.models.budget.this_month)),
                ('booked', models.BigIntegerField(default=0)),
                ('free_tokens_booked', models.BigIntegerField(default=0)),
                ('free_tokens_limit', models.BigIntegerField(default=100000000, help_text='Bounds models that cost nothing, over the same period.')),
                ('company', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='budgets', to='company.company')),
            ],
            options={
                'indexes': [models.Index(fields=['company', 'scope'], name='company_bud_company_ea3c41_idx')],
                'constraints': [models.CheckConstraint(condition=models.Q(('reserved__gte', 0)), name='reserved_in_range')],
            },
        ),
        migrations.CreateModel(
            name='InstructionVersion',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('subject_id', models.UUIDField()),
                ('number', models.PositiveIntegerField()),
                ('text', models.TextField()),
                ('company', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='company.company')),
                ('author', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='company.member')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('subject_id', 'number'), name='one_text_per_version')],
            },
        ),
        migrations.CreateModel(
            name='ApiKey',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('name', models.CharField(max_length=80)),
                ('digest', models.CharField(max_length=64, unique=True)),
                ('run_id', models.UUIDField(db_index=True, null=True)),
                ('last_used_at', models.DateTimeField(null=True)),
                ('revoked_at', models.DateTimeField(null=True)),
                ('user', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='keys', to=settings.AUTH_USER_MODEL)),
                ('member', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='keys', to='company.member')),
            ],
            options={
                'constraints': [models.CheckConstraint(condition=models.Q(('user__isnull', True), ('member__isnull', True), _connector='XOR'), name='key_has_one_bearer')],
            },
        ),
        migrations.CreateModel(
            name='Activity',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('verb', models.CharField(max_length=40)),
                ('summary', models.TextField()),
                ('details', models.JSONField(default=dict, encoder=django.core.serializers.json.DjangoJSONEncoder)),
                ('issue_id', models.UUIDField(null=True)),
                ('run_id', models.UUIDField(null=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('company', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='company.company')),
                ('actor', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='company.member')),
            ],
            options={
                'verbose_name_plural': 'activity',
                'indexes': [models.Index(fields=['company', 'id'], name='company_act_company_5a0d48_idx'), models.Index(fields=['issue_id', 'id'], name='company_act_issue_i_2228d1_idx')],
            },
        ),
        migrations.AddConstraint(
            model_name='role',
            constraint=models.UniqueConstraint(fields=('company', 'slug'), name='one_role_per_slug'),
        ),
        migrations.AddIndex(
            model_name='member',
            index=models.Index(fields=['company', 'kind'], name='company_mem_company_b2c045_idx'),
        ),
        migrations.AddIndex(
            model_name='member',
            index=models.Index(fields=['wake_at'], name='company_mem_wake_at_c10bd9_idx'),
        ),
        migrations.AddConstraint(
            model_name='member',
            constraint=models.UniqueConstraint(condition=models.Q(('is_active', True)), fields=('company', 'handle'), name='one_member_per_name'),
        ),
        migrations.AddConstraint(
            model_name='member',
            constraint=models.UniqueConstraint(fields=('user', 'company'), name='one_membership_per_company'),
        ),
        migrations.AddConstraint(
            model_name='member',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('kind', 'agent'), _negated=True), models.Q(('manager__isnull', False), ('role__isnull', False)), _connector='OR'), name='agent_has_role_and_manager'),
        ),
        migrations.AddConstraint(
            model_name='secret',
            constraint=models.UniqueConstraint(fields=('company', 'is_managed', 'name'), name='one_secret_per_name'),
        ),
    ]
