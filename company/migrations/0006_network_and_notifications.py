import company.models.alerts
import datetime
import django.db.models.deletion
import django.utils.timezone
import uuid
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('company', '0005_job_failures'),
    ]

    operations = [
        migrations.AddField(
            model_name='company',
            name='allowed_hosts',
            field=models.TextField(blank=True, help_text='What else commands may reach, one a line: host, host:port or *.domain.'),
        ),
        migrations.AddField(
            model_name='company',
            name='installs_packages',
            field=models.BooleanField(default=True, help_text="From the indexes that the server's pip, uv, npm, cargo, Go and Maven use.", verbose_name='commands may install packages'),
        ),
        migrations.AddField(
            model_name='company',
            name='private_hosts',
            field=models.TextField(blank=True, editable=False),
        ),
        migrations.AddField(
            model_name='company',
            name='variables',
            field=models.TextField(blank=True, help_text='For commands, one NAME=value a line. Every member can read them.'),
        ),
        migrations.CreateModel(
            name='BotMessage',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(max_length=100)),
                ('item_id', models.BigIntegerField(null=True)),
                ('text', models.TextField(blank=True)),
                ('has_buttons', models.BooleanField(default=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name='LinkCode',
            fields=[
                ('digest', models.CharField(max_length=64, primary_key=True, serialize=False)),
                ('expires_at', models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name='Preferences',
            fields=[
                ('member', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='+', serialize=False, to='company.member')),
                ('browser_topics', models.JSONField(default=company.models.alerts.personal_topics)),
                ('timezone', models.CharField(default='UTC', max_length=64)),
                ('digest_time', models.TimeField(default=datetime.time(8, 0))),
                ('digest_due_at', models.DateTimeField(db_index=True, null=True)),
                ('digest_since', models.DateTimeField(null=True)),
                ('seen_at', models.DateTimeField(null=True)),
                ('last_visit_at', models.DateTimeField(null=True)),
            ],
        ),
        migrations.AddField(
            model_name='alert',
            name='is_under_way',
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name='alert',
            name='is_whole',
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name='alert',
            name='item_id',
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name='channel',
            name='account',
            field=models.CharField(default='', editable=False, max_length=100),
        ),
        migrations.AddField(
            model_name='channel',
            name='chat',
            field=models.CharField(default='', editable=False, max_length=100),
        ),
        migrations.AddField(
            model_name='channel',
            name='heard_at',
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name='channel',
            name='member',
            field=models.ForeignKey(editable=False, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='channels', to='company.member'),
        ),
        migrations.AddField(
            model_name='channel',
            name='relays_since',
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name='channel',
            name='topics',
            field=models.JSONField(default=company.models.alerts.company_topics),
        ),
        migrations.AlterField(
            model_name='channel',
            name='url',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='company.secret'),
        ),
        migrations.CreateModel(
            name='Bot',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('kind', models.CharField(choices=[('telegram', 'Telegram'), ('slack', 'Slack')], max_length=8)),
                ('name', models.CharField(max_length=80)),
                ('identity', models.CharField(max_length=100, unique=True)),
                ('api_base', models.TextField(blank=True)),
                ('listener', models.UUIDField(null=True)),
                ('lease_expires_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('problem', models.TextField(blank=True)),
                ('app_token', models.ForeignKey(null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='company.secret')),
                ('company', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='bots', to='company.company')),
                ('token', models.ForeignKey(on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='company.secret')),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.AddField(
            model_name='channel',
            name='bot',
            field=models.ForeignKey(editable=False, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='channels', to='company.bot'),
        ),
        migrations.AddConstraint(
            model_name='channel',
            constraint=models.UniqueConstraint(condition=models.Q(('bot__isnull', False)), fields=('bot', 'account'), name='one_link_per_account'),
        ),
        migrations.AddField(
            model_name='botmessage',
            name='channel',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='messages', to='company.channel'),
        ),
        migrations.AddField(
            model_name='linkcode',
            name='bot',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='company.bot'),
        ),
        migrations.AddField(
            model_name='linkcode',
            name='member',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='company.member'),
        ),
        migrations.AddField(
            model_name='preferences',
            name='company',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='company.company'),
        ),
        migrations.AddIndex(
            model_name='botmessage',
            index=models.Index(condition=models.Q(('has_buttons', True)), fields=['channel'], name='with_buttons'),
        ),
        migrations.AddConstraint(
            model_name='botmessage',
            constraint=models.UniqueConstraint(fields=('channel', 'key'), name='one_message_per_key'),
        ),
        migrations.RemoveField(
            model_name='channel',
            name='relays_since',
        ),
        migrations.AddField(
            model_name='channel',
            name='relayed_chat',
            field=models.UUIDField(editable=False, null=True),
        ),
    ]
