import django.db.models.deletion
import django.utils.timezone
import uuid
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('company', '0001_initial'),
    ]

    operations = [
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
            ],
        ),
        migrations.CreateModel(
            name='Bookmark',
            fields=[
                ('company', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='+', serialize=False, to='company.company')),
                ('counted_activity', models.BigIntegerField(default=0)),
                ('counted_runs', models.DateTimeField(null=True)),
                ('emptied_runs', models.DateTimeField(null=True)),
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
            ],
        ),
    ]
