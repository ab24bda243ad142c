from agents.models.routing import RoutingDecision
from company.admin.base import RecordAdmin, register


@register(RoutingDecision)
class RoutingDecisionAdmin(RecordAdmin):
    section, icon = "Records", "alt_route"
    about = "Where routing sent each issue, who decided and why. The rules are on the Routing page."
    fields = list_display = ("issue", "by", "assignee_name", "reason", "decided_at")
    list_filter = ("by",)
    list_select_related = ("issue",)
    ordering = ("-decided_at",)
