"""Making a chat fit the context: measuring its turns for the rule in `cutting`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import compress, pairwise

from samovar.conversation.messages import Cut, Message
from samovar.conversation.setup import ReplySetup
from samovar.conversation.view import cut_of, in_view, recalling
from samovar.errors import TooLongError
from samovar.inference.cutting import Cutter, Limit, PastTurn
from samovar.inference.pages import texts_of
from samovar.inference.prompts import PLACEHOLDER, Prompt, Prompter

# For each token of the context. Few texts have more than the first, so longer ones are counted in
# pieces beforehand. Past the second, tokenizing one whole would take more memory than it is worth.
USUAL_CHARACTERS, MOST_CHARACTERS = 8, 32
_AROUND_A_SUMMARY = 32  # tokens

# From a history, the cut in force and the next one.
Summarize = Callable[[Sequence[Message], Cut, Cut, Limit], str]


class Fitter:
    """For the messages before a new question. It remembers what it has rendered of them."""

    def __init__(self, prompter: Prompter, setup: ReplySetup, history: tuple[Message, ...]) -> None:
        self.setup = setup
        self.history = history
        self.summarize: Summarize | None = None  # for as long as a job runs
        self._prompter = prompter
        self._bare = replace(setup, system="", tools=())
        self._characters = _length(setup, history)
        questions = [i for i, message in enumerate(history) if message.is_question]
        self._ends = dict(pairwise([*questions, len(history)]))
        self._turns = [
            PastTurn(i, bool(history[i].attachments), end > i + 1) for i, end in self._ends.items()
        ]
        self._no_history = Cut(len(history), len(history))
        self._sizes: dict[PastTurn, int] = {}
        self._awaiting: dict[Cut, Prompt] = {}

    @property
    def system(self) -> list[int]:
        """What the system prompt alone comes to."""
        return self._prompter.blank(self.setup).settled

    def awaiting(self, cut: Cut) -> Prompt:
        """With a placeholder for the question."""
        if cut not in self._awaiting:
            is_blank = cut == self._no_history
            blank = self._prompter.blank
            self._awaiting[cut] = (
                blank(self.setup) if is_blank else self._render(cut, [PLACEHOLDER])
            )
        return self._awaiting[cut]

    def settle(self, limit: Limit) -> list[int]:
        """The start of the next prompt, under the cut that it is bound to make."""
        return self._fit([PLACEHOLDER], limit, self.awaiting)[1].settled

    def fit(self, new: Sequence[Message], limit: Limit) -> tuple[Cut, Prompt]:
        """`new` is a question and all that follows. Raises TooLongError if it cannot fit alone."""
        return self._fit(new, limit, lambda cut: self._render(cut, new))

    def room(self, new: Sequence[Message], limit: Limit) -> int:
        """The tokens that this turn may still grow by, if all earlier ones make way."""
        return limit.longest_prompt - len(self._render(self._no_history, new).tokens)

    def whole(self, new: Sequence[Message], limit: Limit) -> Prompt:
        """With nothing left out. Raises TooLongError if that leaves no room for a reply."""
        _refuse_huge(self._prompter, [*texts_of(self.setup, [*self.history, *new])], limit)
        if (needed := len((prompt := self._render(Cut(), new)).tokens)) >= limit.tokens:
            text = f"The prompt is too long: it has {needed:,} tokens, and {_room(limit)}."
            raise TooLongError(text, needed, limit.tokens)
        return prompt

    def foresee(self, unsent: Message, limit: Limit) -> tuple[Cut, Prompt]:
        """As `fit`, at a cost that follows `unsent`. The prompt is for reading ahead only."""
        alone = cache(partial(self._prompter.prompt, self._bare, [unsent]))

        def spliced(cut: Cut) -> Prompt:
            before, frame = self.awaiting(cut), self._prompter.blank(self._bare)
            skipped, moved = frame.before_question, before.before_question - frame.before_question
            # Some templates write a question differently when others came before it.
            if not skipped or before.tokens[before.before_question :] != frame.tokens[skipped:]:
                return self._render(cut, [unsent])
            tokens = before.settled + alone().tokens[skipped:]
            return replace(before, tokens=tokens, before_reply=alone().before_reply + moved)

        return self._fit([unsent], limit, spliced)

    def _fit(
        self, new: Sequence[Message], limit: Limit, render: Callable[[Cut], Prompt]
    ) -> tuple[Cut, Prompt]:
        held, prompt = cut_of([*self.history, *new]), cache(render)
        characters = self._characters + _length(self._bare, new)
        may_fit = not held.first and characters <= USUAL_CHARACTERS * limit.tokens
        if may_fit and len(prompt(Cut()).tokens) <= limit.allowance(0):
            return Cut(), prompt(Cut())

        _refuse_huge(self._prompter, [*texts_of(self.setup, new)], limit)
        if (alone := len(prompt(self._no_history).tokens)) > limit.longest_prompt:
            raise _too_long(alone, limit)
        size, system = partial(self._size, limit), len(self.system)
        kept = system + (limit.summary + _AROUND_A_SUMMARY) * self.setup.carries_summary
        cutter = Cutter(self._turns, size, len(self.history), kept, alone - system, limit)
        # Under some templates, turns together are a little longer than apart.
        while (excess := len(prompt(cut := cutter.choose(held)).tokens) - limit.longest_prompt) > 0:
            cutter = replace(cutter, new=cutter.new + excess)
        summed_up = replace(cut, summary=self._summary(held, cut, limit))
        cut = summed_up if len(prompt(summed_up).tokens) <= limit.longest_prompt else cut
        return cut, prompt(cut)

    def _summary(self, held: Cut, cut: Cut, limit: Limit) -> str:
        if not (cut.first and self.setup.carries_summary):
            return ""
        if held.summary and cut.first == held.first:
            return held.summary
        # A summary tells of no message after its cut, or deleting that one would leave a trace.
        start = held if held.summary and cut.first > held.first else Cut()
        return self.summarize(self.history, start, cut, limit) if self.summarize else ""

    def _render(self, cut: Cut, new: Sequence[Message]) -> Prompt:
        seen = compress(self.history, in_view(self.history, cut))
        return self._prompter.prompt(self.setup, [*recalling(cut.summary), *seen, *new])

    def _size(self, limit: Limit, turn: PastTurn) -> int:
        if turn not in self._sizes:
            said = self.history[turn.position : self._ends[turn.position]]
            if _length(self._bare, said) > MOST_CHARACTERS * limit.tokens:
                return limit.tokens
            self._sizes[turn] = self._prompter.turn_size(self._bare, said)
        return self._sizes[turn]


def _length(setup: ReplySetup, messages: Sequence[Message]) -> int:
    return sum(map(len, texts_of(setup, messages)))


def _refuse_huge(prompter: Prompter, texts: Sequence[str], limit: Limit) -> None:
    if (length := sum(map(len, texts))) <= USUAL_CHARACTERS * limit.tokens:
        return
    if (count := prompter.count("".join(texts), enough=limit.tokens)) > limit.tokens:
        raise _too_long(count, limit, "about ")
    if length > (most := MOST_CHARACTERS * limit.tokens):
        raise TooLongError(
            f"This message is too long: it has {length:,} characters, and the limit for a context"
            f" of {limit.tokens:,} tokens is {most:,}.",
            count,
            limit.tokens,
        )


def _room(limit: Limit) -> str:
    source = "free memory allows" if limit.tokens < limit.nominal else "the context holds"
    return f"{source} {limit.tokens:,}"


def _too_long(needed: int, limit: Limit, about: str = "") -> TooLongError:
    return TooLongError(
        f"This message is too long: it needs {about}{needed:,} tokens, and {_room(limit)},"
        f" of which {limit.tokens - limit.longest_prompt:,} are kept for the reply.",
        needed,
        limit.tokens,
    )
