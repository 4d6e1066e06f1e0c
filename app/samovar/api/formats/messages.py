"""Anthropic's /v1/messages."""

from dataclasses import replace
from typing import Literal

import msgspec
from msgspec import Struct

from samovar.api.formats.asking import (
    Asked,
    CommonFields,
    Content,
    Json,
    ToolChoice,
    Transcript,
    as_json,
    decode,
    picture_in,
    refuse_unsupported,
    tool,
    unreadable,
    with_tools,
)
from samovar.api.formats.writing import Block, Events, Kind, Writer, event, new_id
from samovar.api.refusals import ApiError
from samovar.conversation.messages import Role
from samovar.conversation.parts import Document, Reasoning, ToolCall
from samovar.conversation.replies import Finish
from samovar.conversation.setup import ReplySetup
from samovar.errors import RequestError
from samovar.inference.protocol import FinishedReply

PINGS_SUFFICE_SECONDS = 40
_SIGNATURE = "samovar"  # clients drop thinking that has none, in place of sending it back
_CHOICES: dict[str, ToolChoice] = {"any": "required", "tool": "required", "none": "none"}
_ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    500: "api_error",
    503: "api_error",
}


class _Source(Struct):
    type: str
    data: str = ""


class _Block(Struct):
    type: str
    text: str = ""
    thinking: str = ""
    id: str = ""
    name: str = ""
    input: Json | None = None
    tool_use_id: str = ""
    tool_name: str = ""
    content: "str | list[_Block] | None" = None
    is_error: bool | None = None
    source: _Source | str | None = None
    title: str | None = None


class _Message(Struct):
    role: Literal["system", "user", "assistant"]
    content: str | list[_Block]


class _Tool(Struct):
    name: str = ""
    type: str | None = None
    description: str | None = None
    input_schema: Json | None = None


class _ToolChoice(Struct):
    type: Literal["auto", "any", "tool", "none"] = "auto"
    name: str = ""
    disable_parallel_tool_use: bool | None = None


class _Thinking(Struct):
    type: str


class _OutputFormat(Struct):
    type: Literal["json_schema"]
    schema: Json


class _OutputConfig(Struct):
    effort: str | None = None
    format: _OutputFormat | None = None


class _Metadata(Struct):
    user_id: str | None = None


class _Body(CommonFields, kw_only=True):
    messages: list[_Message]
    system: str | list[_Block] | None = None
    max_tokens: int | None = None
    stop_sequences: list[str] | None = None
    tools: list[_Tool] | None = None
    tool_choice: _ToolChoice | None = None
    thinking: _Thinking | None = None
    output_config: _OutputConfig | None = None
    output_format: _OutputFormat | None = None
    metadata: _Metadata | None = None
    mcp_servers: object = None


def error_body(error: ApiError) -> Json:
    kind = _ERROR_TYPES.get(error.cause.status, "invalid_request_error")
    return {"type": "error", "error": {"type": kind, "message": str(error)}}


def read_request(data: bytes) -> Writer:
    body = decode(data, _Body)
    refuse_unsupported(mcp_servers=body.mcp_servers)
    if not body.messages:
        raise RequestError("The request has no messages.")
    transcript = Transcript()
    transcript.instruct(_all_said(body.system))
    for message in body.messages:
        if message.role == "system":
            transcript.instruct(_all_said(message.content))
        else:
            _add(transcript, Role(message.role), _blocks(message.content))
    system, messages = transcript.finish()
    user = body.metadata.user_id if body.metadata else None
    return _Reply(Asked(body.model, _setup(body, system), messages, bool(body.stream), user or ""))


def _blocks(content: str | list[_Block] | None) -> list[_Block]:
    return content if isinstance(content, list) else [_Block("text", content or "")]


def _all_said(content: str | list[_Block] | None) -> list[Content]:
    return list(map(_said, _blocks(content)))


def _said(block: _Block) -> Content:
    match block:
        case _Block(type="image", source=_Source(type="base64", data=encoded)):
            return picture_in(encoded)
        case _Block(type="image"):
            return picture_in(None)
    return _text(block)


def _text(block: _Block) -> str:
    match block:
        case _Block(type="text"):
            return block.text
        case _Block(type="tool_reference"):
            return block.tool_name
        case _Block(type="document", source=_Source(type="text", data=text)):
            return text
        case _Block(type="document"):
            raise RequestError("Samovar's API takes a document only as plain text.")
    raise unreadable(block.type)


def _add(transcript: Transcript, role: Role, blocks: list[_Block]) -> None:
    said = []
    for block in blocks:
        match role, block.type:
            case Role.ASSISTANT, "thinking" | "redacted_thinking":
                transcript.add(role, Reasoning(block.thinking))
            case Role.ASSISTANT, "tool_use":
                transcript.add(role, ToolCall(block.id, block.name, as_json(block.input or {})))
            case Role.USER, "tool_result":
                failure = ["The tool failed."] if block.is_error else []
                transcript.add_result(block.tool_use_id, [*failure, *_all_said(block.content)])
            case Role.USER, "document":
                transcript.add(role, Document(block.title or "", _text(block)))
            case _:
                said.append(_said(block))
    transcript.say(role, said)


def _setup(body: _Body, system: str) -> ReplySetup:
    output = body.output_config or _OutputConfig()
    form = output.format or body.output_format
    setup = replace(
        body.setup(system, body.max_tokens, body.stop_sequences or ()),
        thinking=body.thinking is not None and body.thinking.type != "disabled",
        effort=output.effort or "",
        schema=as_json(form.schema) if form else "",
    )
    own = (each for each in body.tools or () if each.type in (None, "custom"))
    tools = [tool(each.name, each.description, each.input_schema) for each in own]
    choice = body.tool_choice or _ToolChoice()
    if choice.type == "tool" and not choice.name:
        raise RequestError("A tool_choice of type tool needs a `name`.")
    only, parallel = choice.name if choice.type == "tool" else "", choice.disable_parallel_tool_use
    return with_tools(setup, tools, _CHOICES.get(choice.type, "auto"), only, not parallel)


def _event(kind: str, **fields: object) -> bytes:
    return event({"type": kind, **fields}, kind)


class _Reply(Writer):
    def __init__(self, asked: Asked) -> None:
        super().__init__(asked)
        self._head = {
            "id": new_id("msg_"),
            "type": "message",
            "role": "assistant",
            "model": asked.model,
        }

    def begin(self, prompt_tokens: int) -> Events:
        unfinished: Json = {"content": [], "stop_reason": None, "stop_sequence": None}
        usage = {"usage": _usage(prompt_tokens, 0, 0)}
        yield _event("message_start", message=self._head | unfinished | usage)

    def keep_alive(self, silent_seconds: float) -> Events:
        yield _event("ping")
        # The SDK drops pings before Claude Code's idle timer sees them. An empty delta gets there.
        if silent_seconds >= PINGS_SUFFICE_SECONDS:
            if not self._blocks:
                yield from self._open(Block(Kind.TEXT, 0))
            yield from self._add("")

    def fail(self, error: ApiError) -> Events:
        yield event(error_body(error), "error")

    def _opened(self, block: Block) -> Events:
        yield _event("content_block_start", index=block.index, content_block=_content(block, ""))

    def _added(self, block: Block, text: str) -> Events:
        delta = {
            Kind.REASONING: {"type": "thinking_delta", "thinking": text},
            Kind.TEXT: {"type": "text_delta", "text": text},
            Kind.CALL: {"type": "input_json_delta", "partial_json": text},
        }
        yield _event("content_block_delta", index=block.index, delta=delta[block.kind])

    def _closed(self, block: Block) -> Events:
        if block.kind is Kind.REASONING:
            delta = {"type": "signature_delta", "signature": _SIGNATURE}
            yield _event("content_block_delta", index=block.index, delta=delta)
        yield _event("content_block_stop", index=block.index)

    def _ended(self, reply: FinishedReply) -> Events:
        yield _event("message_delta", delta=self._stop(reply), usage=_final_usage(reply))
        yield _event("message_stop")

    def _body(self, reply: FinishedReply) -> Json:
        content = [_content(block, _SIGNATURE) for block in self._blocks]
        return self._head | {"content": content, "usage": _final_usage(reply)} | self._stop(reply)

    def _stop(self, reply: FinishedReply) -> Json:
        if reply.finish is Finish.LENGTH:
            at_limit = reply.stats.generated_tokens == self.asked.setup.sampling.max_tokens
            reason = "max_tokens" if at_limit else "model_context_window_exceeded"
        elif self._has_calls:
            reason = "tool_use"
        elif reply.stop_string:
            return {"stop_reason": "stop_sequence", "stop_sequence": reply.stop_string}
        else:
            reason = "end_turn"
        return {"stop_reason": reason, "stop_sequence": None}


def _content(block: Block, signature: str) -> Json:
    if block.kind is Kind.REASONING:
        return {"type": "thinking", "thinking": block.text, "signature": signature}
    if block.kind is Kind.TEXT:
        return {"type": "text", "text": block.text}
    try:
        arguments = msgspec.json.decode(block.text, type=Json)
    except msgspec.DecodeError:  # not begun, or cut off
        arguments = {}
    return {"type": "tool_use", "id": block.call_id, "name": block.name, "input": arguments}


def _usage(read: int, reused: int, written: int) -> Json:
    """In this format the three counts of input add up to the prompt."""
    return {
        "input_tokens": read,
        "cache_read_input_tokens": reused,
        "cache_creation_input_tokens": 0,
        "output_tokens": written,
    }


def _final_usage(reply: FinishedReply) -> Json:
    stats = reply.stats
    return _usage(stats.evaluated_tokens, stats.reused_tokens, stats.generated_tokens)
