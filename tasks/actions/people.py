"""Changing what a person may do in a company, and removing them from it."""

from django.utils import timezone

from company.access import policy
from company.access.actor import Actor, action
from company.access.queries import owners
from company.actions.activity import record
from company.actions.channels import delete_channel
from company.actions.invitations import clean_access
from company.actions.keys import revoke_keys_made_by
from company.core.errors import AgainstRule, NotFound
from company.db.rows import store
from company.models import Invitation, LinkCode, Member
from company.models.lock import company_transaction
from tasks.actions.inbox import alert
from tasks.actions.offboarding import hand_over_all
from tasks.models import Issue, Wait


@action
def set_access(actor: Actor, *, person: Member, access: str) -> None:
    """A person who becomes a viewer can no longer work, so an owner gets what they had."""
    _require_person(person)
    actor.require_owner("change people's access")
    if clean_access(access) == person.access:
        return
    if access != Member.Access.OWNER:
        heir = _step_down(actor, person)
        if access == Member.Access.VIEWER:
            hand_over_all(person, heir)
        else:
            Issue.objects.filter(waits_on=person, waits_for__in=[Wait.BUDGET, Wait.MODEL]).update(
                waits_on=heir
            )
    record(actor, "person.access_changed", f"changed {person} from {person.access} to {access}")
    store(person, access=access)


def remove_person(actor: Actor, *, person: Member) -> Member:
    """An owner removes anybody; anybody, even a viewer, may leave. Returns the owner who has their work."""
    with company_transaction(actor.company_id):
        # Two owners could otherwise remove each other at the same moment.
        policy.reload(actor.member)
        person.refresh_from_db()
        _require_person(person)
        if person != actor.member:
            actor.require_owner("remove people")
        heir = _step_down(actor, person)
        store(person, is_active=False, access=Member.Access.VIEWER, removed_at=timezone.now())
        hand_over_all(person, heir)
        for channel in person.channels.all():
            delete_channel(channel)
        LinkCode.objects.filter(member=person).delete()
        summary = "left" if person == actor.member else f"removed {person}"
        record(actor, "person.removed", f"{summary}; {heir} has their work")
    return heir


def _require_person(person: Member) -> None:
    if not (person.is_person and person.is_active):
        raise NotFound("There is no such person.", field="person")


def _step_down(actor: Actor, person: Member) -> Member:
    """Withdraw their invitations, agents' keys and chat links. Returns the owner who takes over."""
    others = list(owners(actor.company_id).exclude(pk=person.pk))
    if not others:
        raise AgainstRule(
            f"{person} is the last owner of {actor.company}. Make somebody else an owner first."
        )
    Invitation.objects.filter(invited_by=person).delete()
    for source in actor.company.sources.all():
        if str(person.id) in source.linked_owners.values():
            others_links = {sender: id for sender, id in source.linked_owners.items() if id != str(person.id)}
            store(source, linked_owners=others_links)
    for key in revoke_keys_made_by(actor, person):
        text = f"{key.member} needs a new key: “{key.name}” was revoked, as {person} is no longer an owner."
        alert(actor.company_id, text, key=f"revoked:{key.id}")
    return actor.member if actor.member in others else others[0]
