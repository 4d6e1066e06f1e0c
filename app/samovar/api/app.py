"""The routes: from an HTTP request to the worker, and its reply back."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from functools import partial

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from samovar.api.access import Access
from samovar.api.exchange import Exchange, Submit
from samovar.api.formats import chat_completions, messages, openai, responses
from samovar.api.formats.asking import Json
from samovar.api.formats.writing import ReadRequest, Writer
from samovar.api.history import Served
from samovar.api.limits import LARGEST_BODY, MOST_REQUESTS, MOST_REQUESTS_OF_A_PROGRAM
from samovar.api.listing import listed_model, model_entries, no_such_model
from samovar.api.pictures import with_clean_pictures
from samovar.api.refusals import ApiError, Cause, as_api_error, quoted
from samovar.documents.reading import PictureReader
from samovar.paths import Home
from samovar.runtime.requests import Complete, CountPrompt
from samovar.text import one_line

log = logging.getLogger(__name__)

KEEP_ALIVE_SECONDS = 5.0
# A stream holds back its status until the prompt is accepted, but for no longer than this.
STATUS_SECONDS = 15.0
_LEFT = "The client left"
_COUNTING = "/v1/messages/count_tokens"
_FORMATS: dict[str, ReadRequest] = {
    "/v1/chat/completions": chat_completions.read_request,
    "/v1/responses": responses.read_request,
    "/v1/messages": messages.read_request,
    _COUNTING: messages.read_request,
}


def _json(value: Json, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(value), status, headers, "application/json")


def _refusal(request: Request, error: ApiError) -> Response:
    is_anthropic = request.scope["path"].startswith("/v1/messages") or (
        request.scope["path"] not in _FORMATS and "anthropic-version" in request.headers
    )
    headers = {
        Cause.NO_KEY: {"www-authenticate": "Bearer"},
        Cause.QUEUE_FULL: {"retry-after": "5"},
    }
    body = (messages if is_anthropic else openai).error_body(error)
    return _json(body, error.cause.status, headers.get(error.cause))


def _served(request: Request, problem: str = "") -> Served:
    program = request.headers.get("user-agent", "").partition("/")[0]
    return Served(request.scope["path"], one_line(program[:40]), problem=problem)


async def _read_body(request: Request) -> bytes:
    too_large = ApiError(Cause.TOO_LARGE, f"The body is over the limit of {LARGEST_BODY:,} bytes.")
    if int(request.headers.get("content-length", 0)) > LARGEST_BODY:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > LARGEST_BODY:
            raise too_large
    return bytes(body)


class App:
    """For the event loop's thread, on which `on_served` is called too."""

    def __init__(
        self, home: Home, submit: Submit, access: Access, on_served: Callable[[Served], None]
    ) -> None:
        self._home = home
        self._submit = submit
        self._access = access
        self._on_served = on_served
        self._admitted: Counter[str] = Counter()  # by program
        self._exchanges: set[Exchange] = set()
        self._pictures = PictureReader()
        self._is_closing = False
        self._router = Router(
            [
                Route("/v1/models", self._models),
                Route("/v1/models/{name:path}", self._model),
                *(Route(path, self._ask, methods=["POST"]) for path in _FORMATS),
            ],
            redirect_slashes=False,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        scope["app"] = self  # the router then raises what it would answer in plain text
        try:
            self._access.check(request.headers)
            await self._router(scope, receive, send)
        except HTTPException as error:
            cause = Cause.NO_ROUTE if error.status_code == 404 else Cause.WRONG_METHOD
            text = f"There is no route {request.method} {quoted(scope['path'])}."
            await _refusal(request, ApiError(cause, text))(scope, receive, send)
        except Exception as error:
            refusal = as_api_error(error)
            if refusal.cause in (Cause.NO_KEY, Cause.FOREIGN) and scope["path"] in _FORMATS:
                self._on_served(_served(request, refusal.cause.words))
            await _refusal(request, refusal)(scope, receive, send)

    def close(self) -> None:
        self._is_closing = True
        for exchange in self._exchanges:
            exchange.stop()
        self._pictures.close()

    def _models(self, request: Request) -> Response:
        entries = model_entries(self._home)
        first, last = (entries[0]["id"], entries[-1]["id"]) if entries else (None, None)
        page = {"has_more": False, "first_id": first, "last_id": last}
        return _json({"object": "list", "data": entries, **page})

    def _model(self, request: Request) -> Response:
        name = request.path_params["name"]
        for entry in model_entries(self._home):
            if entry["id"].casefold() == name.casefold():
                return _json(entry)
        raise no_such_model(name)

    async def _ask(self, request: Request) -> ASGIApp:
        """One app does it all, so that a place in the queue is held until the stream has ended."""
        return partial(self._serve, request)

    async def _serve(self, request: Request, scope: Scope, receive: Receive, send: Send) -> None:
        agent = request.headers.get("user-agent", "")
        program = f"{request.client.host if request.client else ''} {agent}"
        served = _served(request)
        try:
            with self._place_in_queue(program):
                body = await _read_body(request)
                writer, job = await run_in_threadpool(self._read, served.route, body, program)
                served.model = job.model.name
                with self._exchange(job, receive, served) as exchange:
                    if isinstance(job, CountPrompt):
                        count = {"input_tokens": await exchange.outcome()}
                        await _json(count)(scope, receive, send)
                    elif writer.asked.streams:
                        await _stream(exchange, writer, served, send)
                    else:
                        reply = await exchange.reply()
                        served.stats = reply.stats
                        await _json(writer.whole(reply))(scope, receive, send)
        except ClientDisconnect:
            served.problem = _LEFT
        except Exception as error:
            refusal = as_api_error(error)
            served.problem = served.problem or refusal.cause.words
            raise refusal from None
        finally:
            log.info("API %s: %s", served.route, served.result)
            self._on_served(served)

    def _read(self, route: str, body: bytes, program: str) -> tuple[Writer, Complete | CountPrompt]:
        writer = _FORMATS[route](body)
        asked = writer.asked
        model = listed_model(self._home, asked.model)
        said = with_clean_pictures(asked.messages, self._pictures)
        if route == _COUNTING:
            return writer, CountPrompt(model, asked.setup, said)
        return writer, Complete(model, asked.setup, said, f"{program} {asked.user}")

    @contextmanager
    def _place_in_queue(self, program: str) -> Iterator[None]:
        waiting = self._admitted
        if waiting.total() >= MOST_REQUESTS or waiting[program] >= MOST_REQUESTS_OF_A_PROGRAM:
            limits = f"{MOST_REQUESTS} requests, and {MOST_REQUESTS_OF_A_PROGRAM} from one program"
            raise ApiError(Cause.QUEUE_FULL, f"The queue is full. It holds {limits}.")
        self._admitted += Counter([program])
        try:
            yield
        finally:
            self._admitted -= Counter([program])

    @contextmanager
    def _exchange(
        self, job: Complete | CountPrompt, receive: Receive, served: Served
    ) -> Iterator[Exchange]:
        async def stop_if_the_client_leaves() -> None:
            await receive()  # after the body, nothing else can come
            if not exchange.is_over:
                served.problem = _LEFT
                exchange.stop()

        if self._is_closing:
            raise ApiError(Cause.STOPPED, "The server is closing.")
        self._exchanges.add(exchange := Exchange(self._submit, job))
        watching = asyncio.create_task(stop_if_the_client_leaves())
        try:
            yield exchange
        finally:
            watching.cancel()
            exchange.stop()
            self._exchanges.remove(exchange)


async def _stream(exchange: Exchange, writer: Writer, served: Served, send: Send) -> None:
    deadline = time.monotonic() + STATUS_SECONDS
    while exchange.prompt_tokens is None and (left := deadline - time.monotonic()) > 0:
        if exchange.is_over:
            await exchange.outcome()  # a refusal, which can still have its own status
            break
        await exchange.change(left)
    headers = {"cache-control": "no-cache", "x-accel-buffering": "no"}
    events = _events(exchange, writer, served)
    await StreamingResponse(events, 200, headers, "text/event-stream").stream_response(send)


async def _events(exchange: Exchange, writer: Writer, served: Served) -> AsyncIterator[bytes]:
    try:
        yield b"".join(writer.begin(exchange.prompt_tokens or 0))
        grew = sent = time.monotonic()
        while not exchange.is_over:
            now, grown = time.monotonic(), exchange.grown
            if grown and (added := b"".join(writer.grow(grown.text, grown.reasoning, grown.calls))):
                grew = sent = now
                yield added
            elif now - sent >= KEEP_ALIVE_SECONDS:
                sent = now
                yield b"".join(writer.keep_alive(now - grew))
            else:
                await exchange.change(sent + KEEP_ALIVE_SECONDS - now)
        reply = await exchange.reply()
        served.stats = reply.stats
        yield b"".join(writer.end(reply))
    except Exception as error:
        failure = as_api_error(error)
        served.problem = served.problem or failure.cause.words
        yield b"".join(writer.fail(failure))
