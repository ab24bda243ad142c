from django.db.models import QuerySet
from django.template import Library

from company.actor import Actor
from company.models import Member
from company.queries import memberships

register = Library()


@register.simple_tag
def other_memberships(actor: Actor) -> QuerySet[Member]:
    assert actor.member.user
    return memberships(actor.member.user).exclude(pk=actor.member.pk).order_by("company__name")[:20]
