"""The engine's side of a chat, in the test's own process, where logits can be seen."""

from dataclasses import replace
from types import SimpleNamespace
from unittest import mock

import numpy as np

from samovar import _engine
from samovar.conversation.messages import Role, question
from samovar.conversation.setup import ReplySetup, Sampling
from samovar.inference.control import Control
from samovar.inference.host import Host
from samovar.inference.loaded import LoadedModel
from samovar.inference.placing import plan_devices
from samovar.inference.protocol import Conversation, Finished, PrepareJob, ReplyJob, TitleJob
from samovar.models.spec import ModelSettings, ModelSpec

TODAY = "2026-03-14"

# Like Qwen's: the reply opens inside a think block, and earlier reasoning is dropped.
THINKING = (
    "{% for m in messages %}{{ '<|im_start|>' + m.role + '\\n' }}"
    "{% if m.role == 'assistant' and loop.last %}"
    "{{ '<think>\\n' + (m.reasoning_content or '') + '\\n</think>\\n\\n' }}{% endif %}"
    "{{ m.content.split('</think>')[-1] | trim }}{{ '<|im_end|>\\n' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n<think>\\n' }}"
    "{% if enable_thinking is false %}{{ '\\n</think>\\n\\n' }}{% endif %}{% endif %}"
)
TRIMMING = (
    "{% for m in messages %}"
    "{{ '<|im_start|>' + m.role + '\\n' + m.content | trim + '<|im_end|>\\n' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"
)


def spec_of(path, projector=None, **settings):
    settings = ModelSettings(**{"threads": 1, "devices": ("CPU",), **settings})
    return ModelSpec(path.stem, (str(path),), settings, projector=projector and str(projector))


def recomputed(loaded, tokens, model=None):
    """The logits after `tokens`, with no shortcut at all."""
    context = _engine.Context(model or loaded.model, len(tokens), loaded.spec.settings.kv_type, 1)
    for begin in range(0, len(tokens), context.batch):
        context.evaluate(tokens[begin : begin + context.batch], True, _engine.Interrupt())
    return np.array(context.logits())


def distance(logits, reference):
    return np.linalg.norm(np.subtract(logits, reference)) / np.linalg.norm(reference)


def sampling(tokens):
    """Within this, the model happens to sample exactly these tokens. All else is real."""
    script = iter(tokens)
    sampler = SimpleNamespace(best=0, sample=lambda *_: next(script))
    return mock.patch.object(_engine, "Sampler", lambda *_, **__: sampler)


class Engine:
    """What one engine process is, and the worker's way of driving it."""

    def __init__(self, state_folder, spec, *, snapshots=False, budget=None):
        self.folder, self.spec, self.snapshots, self.budget = state_folder, spec, snapshots, budget
        self.events = []
        self.restart()

    def restart(self):
        self.host = Host(self.folder)
        plan = plan_devices(self.spec, {}, lambda _: None)
        self.host.loaded = LoadedModel(
            self.spec, self.folder, Control(lambda _: None), plan, self.snapshots
        )

    @property
    def loaded(self):
        return self.host.loaded

    def run(self, job, on_event=lambda control, event: None):
        self.events = []

        def report(event):
            self.events.append(event)
            on_event(control, event)

        control = Control(report)
        outcome = self.host.run(job, control)
        if not isinstance(outcome, Finished):
            raise outcome.error
        return outcome.value

    def heard(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def chat(self, owner="chat", persona=None, **setup):
        return Talk(self, owner, persona, ReplySetup(**{"date": TODAY, **setup}))


class Talk:
    def __init__(self, engine, owner, persona, setup):
        self.engine, self.owner, self.persona, self.setup = engine, owner, persona, setup
        self.messages = []
        self.replies = []  # as the engine finished them

    def conversation(self, sampling=None):
        setup = replace(self.setup, sampling=sampling or self.setup.sampling)
        messages = tuple(self.messages)
        return Conversation(setup, messages, self.owner, self.persona, self.engine.budget)

    def add(self, text, attachments=()):
        self.messages.append(question(text, attachments))

    def send(self, text, attachments=(), **options):
        self.add(text, attachments)
        return self.reply(**options)

    def regenerate(self, **options):
        self.messages.pop()
        return self.reply(**options)

    def reply(self, tokens=12, seed=1, settle=True, temperature=1.0, sampler=None, **options):
        sampling = Sampling(max_tokens=tokens, seed=seed, temperature=temperature, **sampler or {})
        job = ReplyJob(self.engine.spec, self.conversation(sampling), 0.0)
        written = self.engine.run(job, **options)
        if self.messages[-1].role is Role.ASSISTANT:
            self.messages.pop()
        self.messages.append(written.message)
        self.replies.append(written)
        if settle:
            self.prepare()
        return written.stats

    def dictate(self, text, reply_tokens):
        with sampling([*reply_tokens, *self.engine.loaded.model.tokenize("<|im_end|>")]):
            return self.send(text, tokens=None)

    def prepare(self, draft="", attachments=(), **options):
        message = question(draft, attachments)
        job = PrepareJob(self.engine.spec, self.conversation(), message if message.parts else None)
        self.engine.run(job, **options)

    def title(self):
        return self.engine.run(TitleJob(self.engine.spec, self.conversation()))

    def check(self, text=None, tolerance=0.004):
        """Send, or else regenerate, and require the logits that recomputing gives."""
        self.add(text) if text else self.messages.pop()
        stats = self.reply(tokens=1, settle=False)
        live = self.engine.loaded.live
        assert len(live.tokens) == stats.prompt_tokens
        reference = recomputed(self.engine.loaded, live.tokens)
        assert distance(live.context.logits(), reference) < tolerance
        self.prepare()
        return stats

    def new_tokens(self, text):
        """A message with its ChatML closing and the reply's opening.

        The newline before it counts too, as it could have joined the message's first character.
        """
        opening = "<|im_start|>assistant\n"
        return len(self.engine.loaded.model.tokenize(f"\n{text}<|im_end|>\n{opening}"))


def prose(length, seed=0):
    """About `length` tokens for a tiny model."""
    letters = np.random.default_rng(seed).choice(list("abcdfgijklmnop  "), length - 2)
    return "A" + "".join(letters) + "."
