"""What a run does while its model answers: it shows the reply so far, and looks out for a stop."""

import string
import time
from datetime import timedelta

from django.utils import timezone

from agents.llm.errors import CallError, ErrorKind
from agents.llm.reply import Reply
from agents.models import Charge, Run
from agents.runs.payer import Payer
from company.db.transactions import atomically, release_connection

LOOK_EVERY_SECONDS = 1
#: A call that is broken off is paid for and made again, so a pause lets one that is nearly done end.
PAUSE_GRACE_SECONDS = 2
PREVIEW_LENGTH = 2000
_WORD_CHARACTERS = string.ascii_letters + string.digits + string.punctuation
#: A reservation outlasts the time that its call may take by this much.
RESERVATION_MARGIN_SECONDS = 60


class Watch:
    def __init__(self, payer: Payer, charge: Charge, timeout: float) -> None:
        self.payer, self.charge, self.timeout = payer, charge, timeout
        self._is_chat = bool(payer.run and payer.run.kind == Run.Kind.CHAT)
        self._heard_at = 0.0
        self._looked_at = time.monotonic()
        self._deadline = (
            self._looked_at + payer.agent.max_run_seconds - (payer.run.seconds if payer.run else 0)
        )
        self._paused_at: float | None = None

    def __call__(self, reply: Reply) -> None:
        now = time.monotonic()
        if now > self._deadline:
            raise CallError(ErrorKind.STOPPED, "The run's time ran out during the call.")
        # In a chat, a person reads along.
        if self._is_chat or now - self._looked_at >= LOOK_EVERY_SECONDS:
            self._looked_at = now
            self._obey_stop(now)
            if reply.pieces and reply.heard_at != self._heard_at:
                self._heard_at = reply.heard_at
                self._note_progress(reply)

    def _note_progress(self, reply: Reply) -> None:
        """Without the company's lock, which would make all its open pages reload every second."""
        scrub = self.payer.scrub
        text = scrub(reply.text) if self._is_chat else scrub(reply.preview)[-PREVIEW_LENGTH:]
        # The last word may be the start of a secret, which can be masked only once it is whole.
        preview = text.rstrip(_WORD_CHARACTERS).rstrip()
        expires_at = timezone.now() + timedelta(seconds=self.timeout + RESERVATION_MARGIN_SECONDS)
        with atomically():
            reserved = Charge.objects.filter(pk=self.charge.id, state=Charge.State.RESERVED)
            reserved.update(preview=preview, expires_at=expires_at)
        release_connection()

    def _obey_stop(self, now: float) -> None:
        payer = self.payer
        if not payer.should_stop():
            self._paused_at = None
            return
        self._paused_at = self._paused_at or now
        if not (payer.company.paused or payer.member.paused) or now - self._paused_at >= PAUSE_GRACE_SECONDS:
            raise CallError(ErrorKind.STOPPED, "The call was broken off, as the run was paused or stopped.")
