"""Making a chat fit the context: old turns leave the model's view, in large steps."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

from samovar.chats.records import ChatSetup, Cut, Message, Role
from samovar.chats.view import cut_of, in_view
from samovar.errors import SamovarError
from samovar.runtime.engine.prompts import Prompt, Prompter, content_of

# Few texts have more, so this much of a huge one is enough to refuse it.
_CHARACTERS_PER_TOKEN = 8


class TooLongError(SamovarError):
    pass


@dataclass(frozen=True)
class Limit:
    tokens: int  # now, given the free memory
    nominal: int  # the model's or the user's

    @property
    def comfortable(self) -> int:
        """A longer prompt leaves too little for a good reply."""
        return self.tokens - min(self.tokens // 4, 2048)

    @property
    def longest_prompt(self) -> int:
        return self.tokens - min(self.tokens // 8, 256)


def viewed(messages: Sequence[Message], cut: Cut) -> list[Message]:
    return list(compress(messages, in_view(messages, cut)))


def fit(
    prompter: Prompter, setup: ChatSetup, messages: Sequence[Message], limit: Limit
) -> tuple[Cut, Prompt]:
    """Raises TooLongError if the last turn does not fit even alone."""
    questions = [i for i, message in enumerate(messages) if message.role is Role.USER]
    last = questions[-1]
    _refuse_huge(prompter, content_of(messages[last]), limit)
    cut = cut_of(messages)
    if cut.limit < limit.nominal:
        cut = Cut()

    def prompt(cut: Cut) -> Prompt:
        return prompter.prompt(setup, viewed(messages, cut))

    def history(cut: Cut) -> int:
        return len(prompter.settled(setup, viewed(messages[:last], cut)))

    if len((whole := prompt(cut)).tokens) <= limit.comfortable:
        return cut, whole

    # The step is measured without the new message, so that it can be prepared before that exists.
    steps = [Cut(i, cut.first_document, limit.nominal) for i in questions if i > cut.first]
    if steps:
        half_free = (history(steps[-1]) + limit.comfortable) // 2

        def is_enough(step: Cut) -> bool:
            return history(step) <= half_free and len(prompt(step).tokens) <= limit.comfortable

        # Without turns to drop, a step would only move the divider.
        step = steps[bisect_left(steps, True, hi=len(steps) - 1, key=is_enough)]
        if in_view(messages, step) != in_view(messages, cut):
            cut = step

    documents = [i for i in questions[:-1] if messages[i].attachments and i >= cut.first_document]
    without_documents = [Cut(last, i + 1, limit.nominal) for i in documents]
    for candidate in [cut, *without_documents]:
        if len((fitted := prompt(candidate)).tokens) <= limit.longest_prompt:
            return candidate, fitted
    raise _too_long(f"{len(fitted.tokens):,}", limit)


def _refuse_huge(prompter: Prompter, text: str, limit: Limit) -> None:
    sample = text[: limit.tokens * _CHARACTERS_PER_TOKEN]
    if len(sample) < len(text) and (count := prompter.count(sample)) > limit.tokens:
        raise _too_long(f"about {count * len(text) // len(sample):,}", limit)


def _too_long(needed: str, limit: Limit) -> TooLongError:
    source = "free memory allows" if limit.tokens < limit.nominal else "the context holds"
    return TooLongError(
        f"This message is too long: it needs {needed} tokens, and {source} {limit.tokens:,},"
        f" of which {limit.tokens - limit.longest_prompt:,} are kept for the reply."
    )
