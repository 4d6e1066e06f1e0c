"""The three formats through their makers' SDKs, behind one way of asking."""

import json
from dataclasses import dataclass

import anthropic
import httpx2
import openai

KEY = "a-key-for-the-tests"
# Strictly, so that a reply which lacks a field that the SDK's types require is an error.
_CLIENT = {"api_key": KEY, "max_retries": 0, "timeout": 120, "_strict_response_validation": True}


@dataclass
class Reply:
    text: str
    reasoning: str
    calls: list  # of (id, name, arguments)
    finish: str
    prompt: int
    reused: int
    written: int
    history: list  # as the client would send it back


def user(text):
    return {"role": "user", "content": text}


def _given(**fields):
    return {name: value for name, value in fields.items() if value is not None}


class Dialect:
    """`choice` is "auto", "required", "none" or a name, and `tools` are schemas by name."""

    def __init__(self, address, model):
        self.model = model
        self.client = self._connect(address)

    def ask(self, history, *, stream=False, tokens=8, model=None, extra=None, **options):
        history = [user(history)] if isinstance(history, str) else history
        common = {"model": model or self.model, "extra_body": {"seed": 1} | (extra or {})}
        return self._ask(history, stream, tokens, common, **options)

    def _connect(self, address):
        return openai.OpenAI(base_url=f"{address}/v1", **_CLIENT)


class Chat(Dialect):
    route, errors = "/v1/chat/completions", openai
    cut_off, stopped, called = "length", "stop", "tool_calls"

    def _ask(self, history, stream, tokens, common, system=None, tools=None, choice=None, **more):
        if choice not in (None, "auto", "required", "none"):
            choice = {"type": "function", "function": {"name": choice}}
        schema, thinking = more.get("schema"), more.get("thinking")
        request = common | _given(
            messages=[{"role": "system", "content": system}] * bool(system) + history,
            max_completion_tokens=tokens,
            stop=more.get("stop"),
            tools=tools
            and [
                {"type": "function", "function": {"name": name, "parameters": parameters}}
                for name, parameters in tools.items()
            ],
            tool_choice=choice,
            parallel_tool_calls=more.get("parallel"),
            reasoning_effort={None: None, True: "high", False: "none"}[thinking],
            response_format=schema
            and {"type": "json_schema", "json_schema": {"name": "it", "schema": schema}},
        )
        if stream:
            state = openai.lib.streaming.chat.ChatCompletionStreamState()
            options = {"stream": True, "stream_options": {"include_usage": True}}
            for chunk in self.client.chat.completions.create(**request, **options):
                state.handle_chunk(chunk)
            done = state.current_completion_snapshot
        else:
            done = self.client.chat.completions.create(**request)
        message, usage = done.choices[0].message, done.usage
        return Reply(
            message.content or "",
            getattr(message, "reasoning_content", ""),
            [(c.id, c.function.name, c.function.arguments) for c in message.tool_calls or ()],
            done.choices[0].finish_reason,
            usage.prompt_tokens,
            usage.prompt_tokens_details.cached_tokens,
            usage.completion_tokens,
            [message.model_dump(exclude_none=True)],
        )

    def results(self, texts):
        return [{"role": "tool", "tool_call_id": id, "content": t} for id, t in texts.items()]


class Responses(Dialect):
    route, errors = "/v1/responses", openai
    cut_off, stopped, called = "incomplete", "completed", "completed"

    def _ask(self, history, stream, tokens, common, system=None, tools=None, choice=None, **more):
        if choice not in (None, "auto", "required", "none"):
            choice = {"type": "function", "name": choice}
        schema, thinking = more.get("schema"), more.get("thinking")
        common["extra_body"] |= _given(stop=more.get("stop"))
        request = common | _given(
            input=history,
            instructions=system,
            max_output_tokens=tokens,
            tools=tools
            and [{"type": "function", "name": name, "parameters": p} for name, p in tools.items()],
            tool_choice=choice,
            parallel_tool_calls=more.get("parallel"),
            reasoning={None: None, True: {"effort": "high"}, False: {"effort": "none"}}[thinking],
            text=schema and {"format": {"type": "json_schema", "name": "it", "schema": schema}},
        )
        if stream:
            with self.client.responses.stream(**request) as events:
                heard = list(events)
            done = heard[-1].response
            assert [each.sequence_number for each in heard] == list(range(len(heard)))
        else:
            done = self.client.responses.create(**request)
        thoughts = [item for item in done.output if item.type == "reasoning"]
        calls = [item for item in done.output if item.type == "function_call"]
        reply = Reply(
            done.output_text,
            "".join(part.text for item in thoughts for part in item.content),
            [(call.call_id, call.name, call.arguments) for call in calls],
            done.status,
            done.usage.input_tokens,
            done.usage.input_tokens_details.cached_tokens,
            done.usage.output_tokens,
            [item.model_dump(exclude_none=True, warnings=False) for item in done.output],
        )
        if stream:
            for kind, whole in {
                "output_text": reply.text,
                "reasoning_text": reply.reasoning,
                "function_call_arguments": "".join(call.arguments for call in calls),
            }.items():
                assert "".join(e.delta for e in heard if e.type.endswith(f"{kind}.delta")) == whole
        return reply

    def results(self, texts):
        kind = "function_call_output"
        return [{"type": kind, "call_id": id, "output": text} for id, text in texts.items()]


class Messages(Dialect):
    route, errors = "/v1/messages", anthropic
    cut_off, stopped, called = "max_tokens", "stop_sequence", "tool_use"

    def _connect(self, address):
        plain = httpx2.Client()  # the SDK's own sets an option of sockets that Wine lacks
        return anthropic.Anthropic(base_url=address, http_client=plain, **_CLIENT)

    def _ask(self, history, stream, tokens, common, system=None, tools=None, choice=None, **more):
        kinds = {None: "auto", "auto": "auto", "required": "any", "none": "none"}
        choice = {"type": kinds[choice]} if choice in kinds else {"type": "tool", "name": choice}
        schema = more.get("schema")
        request = common | _given(
            messages=history,
            system=system,
            max_tokens=tokens,
            stop_sequences=more.get("stop"),
            tools=tools and [{"name": name, "input_schema": p} for name, p in tools.items()],
            tool_choice=choice | {"disable_parallel_tool_use": more.get("parallel") is False},
            thinking={"type": "adaptive"} if more.get("thinking") else None,
            output_config=schema and {"format": {"type": "json_schema", "schema": schema}},
        )
        if stream:
            with self.client.messages.stream(**request) as events:
                done = events.get_final_message()
        else:
            done = self.client.messages.create(**request)
        blocks, usage = done.content, done.usage
        content = [block.model_dump(exclude_none=True) for block in blocks]
        return Reply(
            "".join(block.text for block in blocks if block.type == "text"),
            "".join(block.thinking for block in blocks if block.type == "thinking"),
            [(b.id, b.name, json.dumps(b.input)) for b in blocks if b.type == "tool_use"],
            done.stop_reason,
            usage.input_tokens + usage.cache_read_input_tokens,
            usage.cache_read_input_tokens,
            usage.output_tokens,
            [{"role": "assistant", "content": content}],
        )

    def results(self, texts):
        kind = "tool_result"
        return [user([{"type": kind, "tool_use_id": id, "content": t} for id, t in texts.items()])]


DIALECTS = (Chat, Responses, Messages)
