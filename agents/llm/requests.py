"""What is put to a model: by the built-in loop, here, or by a program through `agents.gateway`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol
from uuid import UUID

from agents.core.image_messages import MOST_IMAGES, images_in, images_shown, with_images
from agents.llm.client import Completion, Message, complete, connection_of
from agents.llm.errors import NO_IMAGES, CallError
from agents.llm.options import reasoning_options, size_options
from agents.llm.pricing import Pricing, most_image_tokens, most_images, pricing_of
from agents.llm.reply import Reply
from agents.models import ModelProfile
from agents.runs.images import data_urls
from company.db.rows import load

#: Stores the completion as a step with these fields, in the transaction that settles its cost.
Save = Callable[[Completion, dict[str, Any]], object]
Watcher = Callable[[Reply], None]


@dataclass(frozen=True)
class Attempt:
    pricing: Pricing
    #: The most input tokens that it can be billed as.
    size: int
    send: Callable[[Watcher], Completion]
    save: Save


class ModelRequest(Protocol):
    @property
    def handles_refusals(self) -> bool:
        """Its sender can do something about a refusal, which otherwise fails the run."""

    def for_model(self, profile_id: UUID) -> "ModelRequest":
        """Does what takes time, with no lock held."""

    def attempt(self, profile: ModelProfile) -> Attempt:
        """Runs under the company's lock."""

    def after_refusal(self, error: CallError) -> "ModelRequest | None":
        """Another form of it that the same model may take."""


@dataclass(frozen=True)
class Request:
    messages: list[Message]
    tools: list[Message]
    #: Of the messages and tools, in UTF-8.
    size: int
    save: Save
    #: The last reply was cut off, so this one may take all the room that the window has left.
    needs_room: bool = False
    #: Lowered for a server that has refused the pictures.
    most_images: int = MOST_IMAGES
    handles_refusals = False

    def for_model(self, profile_id: UUID) -> "Request":
        """The pictures that this model takes go into the messages, and their most tokens into the size."""
        if not images_in(self.messages):
            return self
        profile = load(ModelProfile, profile_id)
        most = min(most_images(profile), self.most_images)
        shown = images_shown(self.messages, most)
        messages = with_images(self.messages, profile.model, most, data_urls(shown).__getitem__)
        tokens = sum(most_image_tokens(profile.model, image["size"]) for image in shown)

        def save(completion: Completion, fields: dict[str, Any]) -> None:
            # From this the run's page knows which pictures the model saw.
            self.save(replace(completion, data=completion.data | {"most_images": most}), fields)

        return replace(self, messages=messages, size=self.size + tokens, save=save)

    def attempt(self, profile: ModelProfile) -> Attempt:
        pricing = pricing_of(profile, self.size if self.needs_room else None)
        options: dict[str, Any] = connection_of(profile) | size_options(pricing)
        options |= reasoning_options(profile, self.messages)

        def send(watch: Watcher) -> Completion:
            return complete(profile, self.messages, self.tools, watch=watch, **options)

        return Attempt(pricing, self.size, send, self.save)

    def after_refusal(self, error: CallError) -> "Request | None":
        """A server may take fewer pictures than it was thought to: then the latest alone, and then none."""
        count = min(len(images_in(self.messages)), self.most_images)
        return replace(self, most_images=int(count > 1)) if count and NO_IMAGES.search(str(error)) else None
