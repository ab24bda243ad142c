from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('tasks', '0011_search_by_issue'),
    ]

    operations = [
        migrations.AlterField(
            model_name='inboxitem',
            name='reason',
            field=models.CharField(choices=[('assigned', 'Assigned to you'), ('blockers_ended', 'Its blockers have ended'), ('sub_issues_ended', 'Its sub-issues have ended'), ('step_failed', 'A step of the plan was cancelled'), ('sent_back', 'Changes were requested'), ('unblocked', 'No longer blocked'), ('unassigned', 'Needs an assignee'), ('review', 'Ready for your review'), ('needed', 'Blocked until you act'), ('escalated', 'Escalated to you'), ('stalled', "Your team's work is stuck"), ('mention', 'You were mentioned'), ('comment', 'New comment'), ('approval', 'Waiting for your decision'), ('decided', 'Your request was answered'), ('alert', 'Alert'), ('ended', 'What you asked for has ended'), ('reply', 'Your comment was answered'), ('reminder', 'Still waiting for your answer')], max_length=20),
        ),
    ]
