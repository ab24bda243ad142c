from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('company', '0008_new_tools_for_roles'),
    ]

    operations = [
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
