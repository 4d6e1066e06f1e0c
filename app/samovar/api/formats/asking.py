"""What every format's request comes down to."""

import base64
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, TypeVar

import msgspec

from samovar.api.limits import LONGEST_STOP_STRING, MOST_PARTS, MOST_STOP_STRINGS
from samovar.api.refusals import quoted
from samovar.conversation.messages import Message, Role, question
from samovar.conversation.parts import Image, Part, Reasoning, Text, ToolCall, ToolResult, parts_of
from samovar.conversation.setup import ReplySetup, Sampling, Tool
from samovar.errors import RequestError

Json = dict[str, Any]
ToolChoice = Literal["auto", "required", "none"]
Content = str | bytes  # a text, or a picture's file
_Body = TypeVar("_Body")

# Claude Code's. Its values change with each request, so nothing after it could be reused.
_BILLING_LINE = re.compile(r"\Ax-anthropic-billing-header:(?: *[\w-]+=[^;\s]*;?)*\s*")


@dataclass(frozen=True)
class Asked:
    model: str
    setup: ReplySetup
    messages: tuple[Message, ...]
    streams: bool
    user: str  # if the client tells its users or its conversations apart

    def __post_init__(self) -> None:
        is_held = self.setup.schema or self.setup.tool_choice == "required"
        if is_held and self.prefill.parts:
            raise RequestError(
                "A last message from the assistant cannot be continued under a schema or with a "
                "required call. End with a message from the user."
            )

    @property
    def prefill(self) -> Message:
        """The start of the reply, which the client has already."""
        last = self.messages[-1]
        return last if last.role is Role.ASSISTANT else Message(Role.ASSISTANT)


class CommonFields(msgspec.Struct, kw_only=True):
    """Those that the formats spell alike, and the samplers that local clients add to any."""

    model: str
    stream: bool | None = None
    temperature: float | None = None
    top_p: float | None = None
    top_k: int | None = None
    min_p: float | None = None
    repeat_penalty: float | None = None
    presence_penalty: float | None = None
    frequency_penalty: Annotated[float, msgspec.Meta(ge=-100, le=100)] | None = None
    seed: int | None = None
    stop: str | list[str] | None = None

    def setup(
        self, system: str, max_tokens: int | None, more_stops: Iterable[str] = ()
    ) -> ReplySetup:
        given = [self.stop] if isinstance(self.stop, str) else self.stop or []
        stops = tuple(filter(None, [*given, *more_stops]))
        if len(stops) > MOST_STOP_STRINGS or any(len(s) > LONGEST_STOP_STRING for s in stops):
            raise RequestError(
                f"The limit is {MOST_STOP_STRINGS} stop strings "
                f"of {LONGEST_STOP_STRING:,} characters each."
            )
        # Local servers take -1 for "none", and OpenAI's seeds have 64 bits.
        sampling = Sampling(
            temperature=self.temperature,
            top_p=self.top_p,
            top_k=0 if self.top_k == -1 else self.top_k,
            min_p=self.min_p,
            repeat_penalty=self.repeat_penalty,
            presence_penalty=self.presence_penalty,
            max_tokens=None if max_tokens == -1 else max_tokens,
            seed=None if self.seed in (None, -1) else (self.seed or 0) % 2**32,
            stop=stops,
        )
        for fault in sampling.faults().values():
            raise RequestError(fault)
        penalty = self.frequency_penalty or 0.0
        return ReplySetup(system=system, sampling=sampling, frequency_penalty=penalty)


def decode(body: bytes, kind: type[_Body]) -> _Body:
    try:
        return msgspec.json.decode(body, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise RequestError(f"The request's body is not valid: {error}.") from error
    except RecursionError as error:
        raise RequestError("The request's body is nested too deeply.") from error


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def refuse_unsupported(**fields: object) -> None:
    """For what would change the reply. To pass over it would give a wrong one."""
    for name, is_set in fields.items():
        if is_set:
            raise RequestError(f"Samovar does not support `{name}`. Send the request without it.")


def unreadable(kind: str) -> RequestError:
    return RequestError(
        f"Samovar's API does not take content of type {quoted(kind)}, only text and pictures."
    )


def picture_at(url: str | None) -> bytes:
    head, _, encoded = (url or "").partition(",")
    is_inline = head.lower().startswith("data:") and head.lower().endswith(";base64")
    return picture_in(encoded if is_inline else None)


def picture_in(encoded: str | None) -> bytes:
    if encoded is None:
        raise RequestError("Samovar fetches nothing. Send a picture inline, as base64 data.")
    try:
        return base64.b64decode(encoded)
    except ValueError as error:
        raise RequestError("A picture's data is not valid base64.") from error


def words(content: Sequence[Content]) -> list[str]:
    if any(isinstance(each, bytes) for each in content):
        raise RequestError("Only a user's message or a tool's result can have pictures.")
    return list(map(str, content))


def tool(name: str, description: str | None, parameters: Json | None) -> Tool:
    if not name:
        raise RequestError("A tool has no name.")
    schema = parameters or {"type": "object", "properties": {}}
    return Tool(name, description or "", as_json(schema))


def with_tools(
    setup: ReplySetup, tools: Sequence[Tool], choice: ToolChoice, only: str, parallel: bool | None
) -> ReplySetup:
    names = {each.name for each in tools}
    if len(names) < len(tools):
        raise RequestError("Two tools have the same name.")
    if only and only not in names:
        raise RequestError(f"tool_choice names {quoted(only)}, which is not among the functions.")
    if choice == "required" and not tools:
        raise RequestError("tool_choice requires a call, but the request has no functions.")
    return replace(
        setup,
        tools=tuple(tools),
        tool_choice=choice,
        only_tool=only,
        parallel_calls=parallel is not False,
    )


class Transcript:
    """Gathers a request's items into a system prompt and turns, in the order given."""

    def __init__(self) -> None:
        self._system: list[str] = []
        self._turns: list[tuple[Role, list[Part]]] = []
        self._called: dict[str, str] = {}  # names, by the id of the call
        self._pictures = 0

    def instruct(self, content: Sequence[Content]) -> None:
        """A later instruction stays where it is. At the top, it would have all be read again."""
        text = "\n\n".join(filter(None, (_BILLING_LINE.sub("", each) for each in words(content))))
        if text and self._turns:
            self.add(Role.USER, Text(f"<system>\n{text}\n</system>"))
        elif text:
            self._system.append(text)

    def add(self, role: Role, *parts: Part) -> None:
        if not self._turns or self._turns[-1][0] is not role:
            self._turns.append((role, []))
        self._turns[-1][1].extend(parts)
        self._called |= {part.id: part.name for part in parts if isinstance(part, ToolCall)}

    def say(self, role: Role, content: Sequence[Content]) -> None:
        if role is Role.USER:
            self.add(role, *map(self._part, content))
        else:  # a stream may have split the text of one reply, so nothing goes between its pieces
            self.add(role, Text("".join(words(content))))

    def add_result(self, call_id: str, content: Sequence[Content]) -> None:
        """Templates give a result only text, so its pictures follow the results."""
        if call_id not in self._called:
            raise RequestError(
                f"A tool's result is for {quoted(call_id)}, but no call has that id."
            )
        text = "\n\n".join(each for each in content if isinstance(each, str))
        self.add(Role.USER, ToolResult(call_id, self._called[call_id], text))
        self.say(Role.USER, [each for each in content if isinstance(each, bytes)])

    def _part(self, content: Content) -> Text | Image:
        if isinstance(content, str):
            return Text(content)
        self._pictures += 1
        return Image(f"picture {self._pictures}", content)

    def finish(self) -> tuple[str, tuple[Message, ...]]:
        system = "\n\n".join(self._system)
        messages = [_message(role, parts) for role, parts in self._turns]
        if not any(message.parts for message in messages):
            if not system:
                raise RequestError("The request has no message with any text.")
            return "", (question(system),)
        if sum(len(message.parts) or 1 for message in messages) > MOST_PARTS:
            raise RequestError(f"The limit is {MOST_PARTS:,} messages, calls and results.")
        if messages[-1].all(ToolCall):
            raise RequestError("The last message has tool calls. Send their results after it.")
        return system, tuple(messages)


def _message(role: Role, parts: Sequence[Part]) -> Message:
    def joined(kind: type[Text | Reasoning]) -> str:
        return "\n\n".join(part.text for part in parts if isinstance(part, kind) and part.text)

    if any(isinstance(part, Image) for part in parts):  # each stays between its words
        return Message(role, tuple(part for part in parts if part != Text("")))
    others = (part for part in parts if not isinstance(part, Text | Reasoning))
    return Message(role, parts_of(joined(Text), joined(Reasoning), others))
