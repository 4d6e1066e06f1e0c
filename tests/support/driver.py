"""The real worker and engine process, driven a request at a time."""

import queue
from dataclasses import dataclass, field

import psutil

from samovar.conversation.setup import Sampling
from samovar.runtime import events
from samovar.runtime.requests import RunOptions, Send
from samovar.runtime.worker import Worker


def options(tokens=8, title=False, settings=(), **sampling):
    chosen = Sampling(**{"max_tokens": tokens, "seed": 1, **sampling})
    return RunOptions(chosen, ("threads=1", "device=cpu", *settings), make_title=title)


def engines(process=None):
    children = (process or psutil.Process()).children()
    return [child for child in children if "samovar.inference" in command_of(child)]


def command_of(process):
    """Empty while it starts or ends."""
    try:
        return process.cmdline()
    except (psutil.Error, OSError):
        return []


@dataclass
class Story:
    """The events of one request."""

    id: int
    events: list = field(default_factory=list)

    def all(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def last(self, kind):
        return self.all(kind)[-1]

    @property
    def chat(self):
        return self.last(events.TurnBegan).chat.id

    @property
    def branch(self):
        return self.last(events.TurnEnded).branch

    @property
    def value(self):
        assert not self.all(events.Failed), self.last(events.Failed)
        return self.last(events.Done).value


class Driver:
    def __init__(self, home):
        self._heard = queue.SimpleQueue()
        self.stories = {events.NO_REQUEST: Story(events.NO_REQUEST)}
        self.worker = Worker(home, lambda *event: self._heard.put(event))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.worker.close()
        while not self._heard.empty():
            self._hear()
        for story in list(self.stories.values())[1:]:
            assert len(story.all(events.Done | events.Failed)) == 1, story

    def start(self, request):
        story = Story(self.worker.submit(request))
        return self.stories.setdefault(story.id, story)

    def wait(self, story, kind=events.Done | events.Failed, count=1):
        while len(story.all(kind)) < count:
            assert not story.all(events.Done | events.Failed), story.events[-1]
            self._hear()
        return story

    def run(self, request):
        return self.wait(self.start(request))

    def send(self, chat, text, **chosen):
        return self.run(Send(chat, text, options=options(**chosen)))

    def _hear(self):
        request_id, event = self._heard.get(timeout=120)
        self.stories[request_id].events.append(event)
