"""Another program sends its history as text. This gives our replies in it their tokens back."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from hashlib import blake2b

from samovar.conversation.messages import Message, Role, SampledTokens
from samovar.conversation.parts import Image, ToolCall, ToolResult
from samovar.conversation.setup import ReplySetup
from samovar.inference.pages import alternating, plain_json, texts_of
from samovar.state.index import StateError
from samovar.state.store import StateStore


class Recall:
    def __init__(self, store: StateStore, vocabulary: str, setup: ReplySetup) -> None:
        self._store = store
        self._vocabulary = vocabulary
        self._start = [vocabulary, setup.thinking, *texts_of(setup, ())]

    def restore(self, messages: Sequence[Message]) -> tuple[Message, ...]:
        """With their reasoning too, which many clients drop."""
        messages = alternating(messages)
        keys, known = list(self._keys(messages)), {}
        with suppress(StateError):
            known = self._store.replies(keys)

        def restored(message: Message, key: bytes) -> Message:
            if message.sampled or message.role is not Role.ASSISTANT or key not in known:
                return message
            reasoning, tokens = known[key]
            if message.reasoning.strip() not in ("", reasoning.strip()):
                return message
            sampled = SampledTokens(self._vocabulary, tokens)
            return replace(message.saying(message.text, reasoning), sampled=sampled)

        return tuple(map(restored, messages, keys))

    def remember(self, owner: str, history: Sequence[Message], reply: Message) -> None:
        if reply.sampled and reply.parts:
            *_, key = self._keys(alternating([*history, reply]))
            with suppress(StateError):
                self._store.add_reply(owner, key, reply.reasoning, reply.sampled.ids)

    def _keys(self, messages: Sequence[Message]) -> Iterator[bytes]:
        """Each covers all before it, and nothing that clients rewrite: ids, spacing, key order."""
        digest = blake2b(json.dumps(self._start).encode(), digest_size=16)
        for message in messages:
            calls = [(c.name, plain_json(c.text, sort_keys=True)) for c in message.all(ToolCall)]
            results = [result.text for result in message.all(ToolResult)]
            digest.update(json.dumps([message.role, message.text.strip(), calls, results]).encode())
            for picture in message.all(Image):
                digest.update(picture.data)
            yield digest.digest()
