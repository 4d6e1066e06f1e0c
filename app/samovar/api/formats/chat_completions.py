"""OpenAI's /v1/chat/completions."""

import time
from dataclasses import replace
from typing import Literal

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
    picture_at,
    refuse_unsupported,
    tool,
    unreadable,
    with_tools,
)
from samovar.api.formats.openai import error_body, output_schema, with_effort
from samovar.api.formats.writing import Block, Events, Kind, Writer, event, new_id
from samovar.api.refusals import ApiError
from samovar.conversation.messages import Role
from samovar.conversation.parts import Reasoning, ToolCall
from samovar.conversation.replies import Finish
from samovar.conversation.setup import ReplySetup
from samovar.inference.protocol import FinishedReply


class _Address(Struct):
    url: str


class _Content(Struct):
    type: str
    text: str = ""
    refusal: str = ""
    image_url: _Address | str | None = None

    def said(self) -> Content:
        if self.type == "image_url":
            given = self.image_url
            return picture_at(given.url if isinstance(given, _Address) else given)
        if self.type not in ("text", "refusal"):
            raise unreadable(self.type)
        return self.text or self.refusal


class _Function(Struct):
    name: str
    description: str | None = None
    parameters: Json | None = None
    arguments: str | Json | None = None


class _Tool(Struct):
    """A tool, a call of one or a choice of one: all three wrap a function."""

    function: _Function
    id: str = ""


class _Message(Struct):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[_Content] | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    tool_calls: list[_Tool] | None = None
    tool_call_id: str | None = None

    def said(self) -> list[Content]:
        if not isinstance(self.content, list):
            return [self.content or ""]
        return [part.said() for part in self.content]


class _NamedSchema(Struct):
    schema: Json | None = None


class _ResponseFormat(Struct):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: _NamedSchema | None = None
    schema: Json | None = None


class _StreamOptions(Struct):
    include_usage: bool | None = None


class _TemplateOptions(Struct):
    enable_thinking: bool | None = None
    reasoning_effort: str | None = None


class _Body(CommonFields, kw_only=True):
    messages: list[_Message]
    max_tokens: int | None = None
    max_completion_tokens: int | None = None
    tools: list[_Tool] | None = None
    tool_choice: ToolChoice | _Tool | None = None
    parallel_tool_calls: bool | None = None
    response_format: _ResponseFormat | None = None
    reasoning_effort: str | None = None
    chat_template_kwargs: _TemplateOptions | None = None
    stream_options: _StreamOptions | None = None
    user: str | None = None
    n: int | None = None
    logprobs: object = None
    logit_bias: object = None
    audio: object = None
    functions: object = None
    grammar: object = None
    json_schema: object = None


def read_request(data: bytes) -> Writer:
    body = decode(data, _Body)
    refuse_unsupported(
        n=body.n not in (None, 1),
        logprobs=body.logprobs,
        logit_bias=body.logit_bias,
        audio=body.audio,
        functions=body.functions,
        grammar=body.grammar,
        json_schema=body.json_schema,
    )
    transcript = Transcript()
    for message in body.messages:
        _add(transcript, message)
    system, messages = transcript.finish()
    setup = _setup(body, system)
    asked = Asked(body.model, setup, messages, bool(body.stream), body.user or "")
    return _Completion(asked, bool(body.stream_options and body.stream_options.include_usage))


def _add(transcript: Transcript, message: _Message) -> None:
    if message.role in ("system", "developer"):
        transcript.instruct(message.said())
    elif message.role == "tool":
        transcript.add_result(message.tool_call_id or "", message.said())
    else:
        transcript.say(Role(message.role), message.said())
    if message.role == "assistant":
        reasoning = Reasoning(message.reasoning_content or message.reasoning or "")
        transcript.add(Role.ASSISTANT, reasoning, *map(_call, message.tool_calls or ()))


def _call(call: _Tool) -> ToolCall:
    arguments = call.function.arguments or {}
    text = arguments if isinstance(arguments, str) else as_json(arguments)
    return ToolCall(call.id, call.function.name, text)


def _setup(body: _Body, system: str) -> ReplySetup:
    limit = body.max_tokens if body.max_completion_tokens is None else body.max_completion_tokens
    options = body.chat_template_kwargs or _TemplateOptions()
    setup = body.setup(system, limit)
    setup = with_effort(setup, body.reasoning_effort or options.reasoning_effort)
    if options.enable_thinking is not None:
        setup = replace(setup, thinking=options.enable_thinking)
    if form := body.response_format:
        setup = replace(setup, schema=output_schema(form.type, (form.json_schema or form).schema))
    functions = [each.function for each in body.tools or ()]
    tools = [tool(each.name, each.description, each.parameters) for each in functions]
    choice, parallel = body.tool_choice, body.parallel_tool_calls
    if isinstance(choice, _Tool):
        return with_tools(setup, tools, "required", choice.function.name, parallel)
    return with_tools(setup, tools, choice or "auto", "", parallel)


class _Completion(Writer):
    def __init__(self, asked: Asked, has_usage_chunk: bool) -> None:
        super().__init__(asked)
        self._has_usage_chunk = has_usage_chunk
        self._head = {"id": new_id("chatcmpl-"), "created": int(time.time()), "model": asked.model}

    def begin(self, prompt_tokens: int) -> Events:
        yield self._chunk({"role": "assistant", "content": None})

    def keep_alive(self, silent_seconds: float) -> Events:
        yield self._chunk({})  # libraries drop comments before a client's idle timer sees them

    def fail(self, error: ApiError) -> Events:
        yield event(error_body(error))

    def _opened(self, block: Block) -> Events:
        if block.kind is Kind.CALL:
            yield self._chunk({"tool_calls": [{"index": block.call_index, **_call_json(block)}]})

    def _added(self, block: Block, text: str) -> Events:
        if block.kind is Kind.CALL:
            call = {"index": block.call_index, "function": {"arguments": text}}
            yield self._chunk({"tool_calls": [call]})
        else:
            yield self._chunk({"content" if block.kind is Kind.TEXT else "reasoning_content": text})

    def _closed(self, block: Block) -> Events:
        yield from ()

    def _ended(self, reply: FinishedReply) -> Events:
        # Unasked, a chunk with no choices would break clients that take the first.
        usage = {"usage": _usage(reply)}
        yield self._chunk({}, self._reason(reply), {} if self._has_usage_chunk else usage)
        if self._has_usage_chunk:
            yield self._chunk({}, None, usage | {"choices": []})
        yield b"data: [DONE]\n\n"

    def _body(self, reply: FinishedReply) -> Json:
        def joined(kind: Kind) -> str:
            return "".join(block.text for block in self._blocks if block.kind is kind)

        message: Json = {"role": "assistant", "content": joined(Kind.TEXT), "refusal": None}
        if reasoning := joined(Kind.REASONING):
            message["reasoning_content"] = reasoning
        if calls := [_call_json(block) for block in self._blocks if block.kind is Kind.CALL]:
            message |= {"content": message["content"] or None, "tool_calls": calls}
        choice = _choice(self._reason(reply), message=message)
        body = {"object": "chat.completion", "choices": [choice], "usage": _usage(reply)}
        return self._head | body

    def _chunk(self, delta: Json, reason: str | None = None, more: Json | None = None) -> bytes:
        chunk = {"object": "chat.completion.chunk", "choices": [_choice(reason, delta=delta)]}
        return event(self._head | chunk | (more or {}))

    def _reason(self, reply: FinishedReply) -> str:
        if reply.finish is Finish.LENGTH:
            return "length"
        return "tool_calls" if self._has_calls else "stop"


def _choice(reason: str | None, **content: Json) -> Json:
    return {"index": 0, **content, "logprobs": None, "finish_reason": reason}


def _call_json(block: Block) -> Json:
    function = {"name": block.name, "arguments": block.text}
    return {"id": block.call_id, "type": "function", "function": function}


def _usage(reply: FinishedReply) -> Json:
    stats = reply.stats
    return {
        "prompt_tokens": stats.prompt_tokens,
        "completion_tokens": stats.generated_tokens,
        "total_tokens": stats.prompt_tokens + stats.generated_tokens,
        "prompt_tokens_details": {"cached_tokens": stats.reused_tokens},
    }
