"""From messages to tokens. A prompt depends on the chat alone, never on saved state."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import xxhash

from samovar import _engine
from samovar._engine import Ending
from samovar.conversation.messages import Message, Role, answer, question
from samovar.conversation.parts import Image, ToolCall
from samovar.conversation.setup import ReplySetup, Sampling
from samovar.inference.markers import Markers
from samovar.inference.pages import Page, alternating, render_page, spelled
from samovar.inference.sampled import Span, span_of, span_of_calls
from samovar.inference.template import Template
from samovar.state.names import common_length, unpack

PLACEHOLDER = question("x")
_COUNTED_AT_ONCE = 1 << 16  # characters; tokenizing takes a hundred bytes for each


@dataclass(frozen=True)
class Prompt:
    tokens: list[int]
    before_reply: int  # where the generation prompt starts
    rendering: _engine.Rendering
    begun: list[int] | None  # the reply's tokens so far, if they are known
    before_question: int = 0  # of one that ends in PLACEHOLDER: the tokens that any question has

    @property
    def settled(self) -> list[int]:
        return self.tokens[: self.before_question]


class Prompter:
    def __init__(self, model: _engine.Model, template_source: str) -> None:
        self._model = model
        self.template = Template(model, template_source)
        self.vocabulary = xxhash.xxh3_128_hexdigest(model.vocabulary())
        self._markers = Markers(model.special_tokens(), template_source)
        # SentencePiece puts a space before all it is given. A character that joins nothing
        # takes that space in place of a text that only continues another.
        adds_space = model.spell(model.tokenize("a"))[0] != "a"
        self._guard = "\ufdd0" if adds_space else ""
        self._guard_length = len(model.tokenize(self._guard))
        self.see: Callable[[Image], list[int]] | None = None  # a picture's tokens, if it can
        self._turn_sizes: dict[int, int] = {}
        self._blanks: dict[ReplySetup, Prompt] = {}
        self.end_of_turn = self._find_end_of_turn()
        ending = (t for t in self._markers.tokens if model.is_end(t) or t in self.end_of_turn)
        self._ends = [model.spell([token])[0] for token in ending]

    def blank(self, setup: ReplySetup) -> Prompt:
        """Of a placeholder alone. The last few are kept, as a list of tools can be long."""
        setup = replace(setup, sampling=Sampling())
        prompt = self._blanks.pop(setup, None) or self.prompt(setup, [PLACEHOLDER])
        self._blanks = dict([*self._blanks.items(), (setup, prompt)][-4:])
        return prompt

    def count(self, text: str, enough: float = math.inf) -> int:
        """A long text is counted in pieces. Past `enough` tokens, the rest is estimated."""
        tokens = 0
        for begin in range(0, len(text), _COUNTED_AT_ONCE):
            if tokens > enough:
                return tokens * len(text) // begin
            tokens += len(self._model.tokenize(text[begin : begin + _COUNTED_AT_ONCE]))
        return tokens

    def turn_size(self, setup: ReplySetup, turn: tuple[Message, ...]) -> int:
        """The tokens that a question and its reply add to later prompts."""
        if (key := hash((setup, turn))) not in self._turn_sizes:
            with_it, without = self.prompt(setup, [*turn, PLACEHOLDER]), self.blank(setup)
            self._turn_sizes[key] = len(with_it.tokens) - len(without.tokens)
        return self._turn_sizes[key]

    def prompt(self, setup: ReplySetup, messages: Sequence[Message]) -> Prompt:
        """For answering the last message or, if that is a reply, for going on with it."""
        if messages[-1].role is Role.ASSISTANT:
            return self._open_reply(setup, messages)
        page = self._render(setup, turns := alternating(messages, bool(self.see)), Ending.NEW_REPLY)
        tokens = self._tokenize(page.text, self._spans(setup, turns, page))
        opening = max(1, self.count(page.rendering.generation_prompt))
        prompt = Prompt(tokens, max(0, len(tokens) - opening), page.rendering, begun=[])
        if messages[-1] is not PLACEHOLDER or len(turns) - 1 not in page.anchors:
            return prompt
        asked = len(spelled(turns[-1], "x").lstrip()) - len(turns[-1].all(Image))
        end = page.anchors[len(turns) - 1] + asked - len(PLACEHOLDER.text)
        # The last tokens before a question may merge with its first characters.
        start = max([0, end - 32, *(at for at, _ in page.pictures if at <= end)])
        tail, tokenize = page.text[start:end], self._model.tokenize
        stable = min(common_length(tokenize(tail), tokenize(tail + c)) for c in "A\n")
        unsettled = len(tokenize(tail + page.text[end:])) - stable
        return replace(prompt, before_question=len(tokens) - unsettled)

    def _open_reply(self, setup: ReplySetup, messages: Sequence[Message]) -> Prompt:
        reply = messages[-1]
        asking = self.prompt(setup, messages[:-1])
        if not reply.parts:
            must_call = setup.tools and (setup.only_tool or setup.tool_choice == "required")
            begun = self._call_opening(setup, asking) if must_call else []
            return replace(asking, tokens=asking.tokens + begun, begun=begun)
        if begun := self._sampled(reply):
            reading = _engine.Reply(self._model, asking.rendering, [], [], begun).read(True)
            if reading[:2] == (reply.text, reply.reasoning):
                return replace(asking, tokens=asking.tokens + begun, begun=begun)
        page = self._render(
            setup, turns := alternating(messages, bool(self.see)), Ending.OPEN_REPLY
        )
        tokens = self._tokenize(page.text, self._spans(setup, turns, page))
        shared = common_length(tokens, asking.tokens)
        return Prompt(tokens, min(asking.before_reply, shared), page.rendering, begun=None)

    def _call_opening(self, setup: ReplySetup, asking: Prompt) -> list[int]:
        """llama.cpp lets any text come before a required call, and a small model may never stop."""
        is_switched_off = self.template.can_think and not self.template.thinks(setup.thinking)
        if asking.rendering.may_reason_next and not is_switched_off:
            return []
        call = Message(Role.ASSISTANT, (ToolCall("a" * 9, setup.tools[0].name, "{}"),))
        page = self._render(setup, [PLACEHOLDER, call], Ending.NOTHING)
        lead = page.text[page.anchors.get(0, 0) : page.call_anchors.get(1, 0)]
        tags = re.findall(r"<[^<>/\s]*call[^<>\s]*>\s*|\[\w*call\w*\]", lead, re.IGNORECASE)
        return self._continuing(tags[0]) if tags else []

    def _continuing(self, text: str) -> list[int]:
        return self._model.tokenize(self._guard + text)[self._guard_length :]

    def _render(self, setup: ReplySetup, messages: Sequence[Message], ending: Ending) -> Page:
        return render_page(self.template, self._markers, setup, messages, ending)

    def _spans(self, setup: ReplySetup, messages: Sequence[Message], page: Page) -> list[Span]:
        """In order. An empty one keeps the tokenizer from joining across it."""
        spans = [Span(position, position, []) for position in page.breaks]
        spans += [Span(at, at, self.see(picture)) for at, picture in page.pictures if self.see]
        for index, reply in enumerate(messages):
            tokens, span = self._sampled(reply), None
            if tokens and index in page.call_anchors:
                opening = self.blank(setup).rendering.generation_prompt
                span = span_of_calls(self._model, reply, tokens, page, index, opening, self._ends)
            if tokens and not span and index in page.anchors:
                span = span_of(self._model, reply, tokens, page.text, page.anchors[index])
            spans += [span] if span else []
        return sorted(spans, key=lambda span: (span.begin, span.end))

    def _sampled(self, message: Message) -> list[int]:
        if message.sampled and message.sampled.vocabulary == self.vocabulary:
            return unpack(message.sampled.ids)
        return []

    def _tokenize(self, text: str, spans: Sequence[Span]) -> list[int]:
        tokens = self._model.opening
        done = 0
        for span in [*spans, Span(len(text), len(text), [])]:
            if span.begin < done:
                continue
            if done == 0:
                tokens += self._model.tokenize(text[: span.begin])
            else:
                tokens += self._continuing(text[done : span.begin])
            tokens += span.tokens
            done = span.end
        return tokens

    def _find_end_of_turn(self) -> list[int]:
        """The marker that the template ends a reply with, which the file may not name."""
        setup = ReplySetup(date="2001-02-03")
        exchange = [PLACEHOLDER, answer(PLACEHOLDER.text)]
        for messages in (exchange, [*exchange, PLACEHOLDER]):
            page = self._render(setup, messages, Ending.NOTHING)
            if 1 not in page.anchors:
                break
            if after := page.text[page.anchors[1] + len(PLACEHOLDER.text) :].strip():
                return [t for t in self._model.tokenize(after)[:1] if t in self._markers.tokens]
        return []
