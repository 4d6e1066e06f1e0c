"""OpenAI's /v1/responses: the request."""

from collections.abc import Iterator, Sequence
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
    words,
)
from samovar.api.formats.openai import output_schema, with_effort
from samovar.api.formats.responses_output import Declared, Response
from samovar.api.formats.writing import Writer
from samovar.conversation.messages import Role
from samovar.conversation.parts import Reasoning, ToolCall
from samovar.conversation.setup import ReplySetup, Tool
from samovar.errors import RequestError

_TEXTS = ("input_text", "output_text", "text", "refusal", "reasoning_text", "summary_text")
# A custom tool takes free text, and templates know only functions.
_FREE_TEXT = {"type": "object", "properties": {"input": {"type": "string"}}, "required": ["input"]}
_NOT_KEPT = "Samovar keeps no responses, so send the whole conversation in `input`, without {}."
_ECHOED = ("instructions", "max_output_tokens", "metadata", "temperature", "top_p", "user")


class _Content(Struct):
    type: str
    text: str = ""
    refusal: str = ""
    image_url: str | None = None


class _Item(Struct):
    type: str = "message"
    role: Literal["system", "developer", "user", "assistant"] | None = None
    content: str | list[_Content] | None = None
    summary: list[_Content] | None = None
    call_id: str | None = None
    name: str | None = None
    namespace: str | None = None
    arguments: str | Json = ""
    input: str = ""
    output: str | list[_Content] | None = None
    tools: "list[_Tool] | None" = None


class _Grammar(Struct):
    definition: str = ""


class _Tool(Struct):
    type: str
    name: str = ""
    description: str | None = None
    parameters: Json | None = None
    format: _Grammar | None = None
    tools: "list[_Tool] | None" = None


class _NamedChoice(Struct):
    type: Literal["function", "custom"]
    name: str


class _Reasoning(Struct):
    effort: str | None = None
    summary: str | None = None


class _Format(Struct):
    type: Literal["text", "json_object", "json_schema"]
    schema: Json | None = None


class _TextOptions(Struct):
    format: _Format | None = None


class _Body(CommonFields, kw_only=True):
    input: str | list[_Item]
    instructions: str | None = None
    max_output_tokens: int | None = None
    tools: list[_Tool] | None = None
    tool_choice: ToolChoice | _NamedChoice | None = None
    parallel_tool_calls: bool | None = None
    reasoning: _Reasoning | None = None
    text: _TextOptions | None = None
    metadata: Json | None = None
    user: str | None = None
    prompt_cache_key: str | None = None
    previous_response_id: object = None
    conversation: object = None
    prompt: object = None
    background: object = None
    top_logprobs: object = None


class _AsSent(Struct):
    """What a response repeats of its request, with the fields that `_Body` has no use for."""

    tools: list[Json] | None = None
    text: Json | None = None


def read_request(data: bytes) -> Writer:
    body = decode(data, _Body)
    if body.previous_response_id or body.conversation:
        raise RequestError(_NOT_KEPT.format("`previous_response_id` or `conversation`"))
    refuse_unsupported(
        prompt=body.prompt, background=body.background, top_logprobs=body.top_logprobs
    )
    transcript = Transcript()
    transcript.instruct([body.instructions or ""])
    items = [_Item(role="user", content=body.input)] if isinstance(body.input, str) else body.input
    tools = list(_tools(body.tools or ()))
    for item in items:
        if item.type == "additional_tools":
            tools += _tools(item.tools or ())
        else:
            _add(transcript, item)
    system, messages = transcript.finish()

    setup = _setup(body, system, [each for each, _ in tools])
    user = body.user or body.prompt_cache_key or ""
    asked = Asked(body.model, setup, messages, bool(body.stream), user)
    sent = decode(data, _AsSent)
    echo = {name: getattr(body, name) for name in _ECHOED} | {
        "tools": sent.tools or [],
        "text": sent.text or {"format": {"type": "text"}},
        "tool_choice": body.tool_choice or "auto",
        "parallel_tool_calls": setup.parallel_calls,
        "reasoning": body.reasoning,
    }
    wants_summary = bool(body.reasoning and body.reasoning.summary)
    return Response(asked, echo, {each.name: declared for each, declared in tools}, wants_summary)


def _content(content: str | list[_Content] | None) -> list[Content]:
    return list(map(_said, content)) if isinstance(content, list) else [content or ""]


def _said(part: _Content) -> Content:
    if part.type == "input_image":
        return picture_at(part.image_url)
    if part.type not in _TEXTS:
        raise unreadable(part.type)
    return part.text or part.refusal


def _qualified(namespace: str | None, name: str) -> str:
    return f"{namespace}__{name}" if namespace else name


def _add(transcript: Transcript, item: _Item) -> None:
    match item.type:
        case "message" if item.role is None:
            raise RequestError("A message in `input` has no role.")
        case "message" if item.role in ("system", "developer"):
            transcript.instruct(_content(item.content))
        case "message":
            transcript.say(Role(str(item.role)), _content(item.content))
        case "reasoning":
            thoughts = words(_content(item.content or item.summary))
            transcript.add(Role.ASSISTANT, *map(Reasoning, thoughts))
        case "function_call" | "custom_tool_call":
            given = item.arguments or {} if item.type == "function_call" else {"input": item.input}
            text = given if isinstance(given, str) else as_json(given)
            name = _qualified(item.namespace, item.name or "")
            transcript.add(Role.ASSISTANT, ToolCall(item.call_id or "", name, text))
        case "function_call_output" | "custom_tool_call_output":
            transcript.add_result(item.call_id or "", _content(item.output))
        case "item_reference":
            raise RequestError(_NOT_KEPT.format("references to items"))
        case _:
            raise unreadable(item.type)


def _tools(given: Sequence[_Tool], namespace: str = "") -> Iterator[tuple[Tool, Declared]]:
    """Tools that OpenAI's servers would run are left out: Codex always offers web search."""
    for each in given:
        name = _qualified(namespace, each.name)
        if each.type == "namespace":
            yield from _tools(each.tools or (), name)
        elif each.type == "function":
            yield tool(name, each.description, each.parameters), Declared(each.name, namespace)
        elif each.type == "custom":
            about = [each.description, each.format.definition if each.format else ""]
            declared = Declared(each.name, namespace, is_custom=True)
            yield tool(name, "\n\n".join(filter(None, about)), _FREE_TEXT), declared


def _setup(body: _Body, system: str, tools: Sequence[Tool]) -> ReplySetup:
    setup = body.setup(system, body.max_output_tokens)
    setup = with_effort(setup, body.reasoning.effort if body.reasoning else None)
    if body.text and (form := body.text.format):
        setup = replace(setup, schema=output_schema(form.type, form.schema))
    choice, parallel = body.tool_choice, body.parallel_tool_calls
    if isinstance(choice, _NamedChoice):
        return with_tools(setup, tools, "required", choice.name, parallel)
    return with_tools(setup, tools, choice or "auto", "", parallel)
