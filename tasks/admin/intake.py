from company.admin.base import RecordAdmin, register
from tasks.models.intake import Event


@register(Event)
class EventAdmin(RecordAdmin):
    icon = "move_to_inbox"
    about = "What each source has delivered, and what came of it. Sources are set up on the Intake page."
    fields = list_display = ("title", "source", "state", "note", "issue", "received_at")
    list_filter = ("state", "source")
    list_select_related = ("source", "issue")
    ordering = ("-id",)
