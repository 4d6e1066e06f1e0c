"""Work for idle time: settling, reading ahead, and naming a chat."""

from contextlib import suppress

from samovar import _engine
from samovar.conversation.messages import Cut, answer, question
from samovar.conversation.setup import Sampling
from samovar.errors import TooLongError
from samovar.inference.control import Control
from samovar.inference.events import ContextUse, Notice
from samovar.inference.loaded import LoadedModel
from samovar.inference.protocol import Conversation, PrepareJob
from samovar.inference.reading import PromptReader
from samovar.inference.replying import start_reply
from samovar.state.names import common_length

# From the end of a message, this reaches back past the closing marker and the last word.
UNFINISHED_TOKENS = 8

# With its answer begun, a small model cannot chatter, nor a reasoning model think.
TITLE_EXCHANGE = (
    question("Write a title of two to five words for this conversation."),
    answer('Title: "'),
)
TITLE_TOKENS = 16
TITLE_WORDS = 8


def _settle_foreign(loaded: LoadedModel, conversation: Conversation, control: Control) -> None:
    """The reply's own state is saved already, and serves unless the template rewrites replies."""
    messages = loaded.recall(conversation.setup).restore(conversation.messages)
    fitter, held = loaded.fitter(conversation.setup, messages), loaded.live.tokens
    settled = fitter.awaiting(Cut()).settled
    if common_length(held, settled) < len(held) and len(settled) < loaded.limit().tokens:
        loaded.reader(fitter, conversation, control).settle(settled, settled)


def prepare(loaded: LoadedModel, job: PrepareJob, control: Control, passages: int = 0) -> None:
    """`passages` is the tokens that will be added to the unsent message."""
    if job.conversation.is_foreign:
        if not control.cancelled:
            _settle_foreign(loaded, job.conversation, control)
        return
    conversation, limit = job.conversation, loaded.limit()
    fitter = loaded.fitter(conversation.setup, conversation.messages)
    settled = fitter.settle(limit)
    reader = loaded.reader(fitter, conversation, control)
    prompt, use = None, ContextUse(len(settled), limit.tokens)
    if job.unsent:
        try:
            cut, prompt = fitter.foresee(job.unsent, limit)
            leaving = max(0, len(settled) - fitter.awaiting(cut).before_question)
            use = ContextUse(len(prompt.tokens) + passages + leaving, limit.tokens, cut)
        except TooLongError as error:
            control.report(Notice(str(error)))
            use = ContextUse(error.needed, limit.tokens)
    control.report(use)

    reader.settle(settled, prompt.tokens if prompt else settled)
    if prompt and not control.cancelled:
        marks = [prompt.before_reply - UNFINISHED_TOKENS, prompt.before_reply]
        reader.read(prompt.tokens[:-1], marks, durable=0)
    if (draft := loaded.draft) and not control.cancelled:  # it reads last, and unseen
        typed = draft.readable(prompt.tokens[: prompt.before_reply] if prompt else settled)
        reader = PromptReader(draft.archive, [], conversation, control.unheard())
        with suppress(_engine.EngineError):
            reader.settle(draft.readable(settled), typed)
            reader.read(typed, (), durable=0)
    if job.then_make_room and not control.cancelled and not loaded.model.layers_on_devices:
        import psutil

        loaded.live.anticipate(loaded.archive.longest(), psutil.virtual_memory().available)


def make_title(loaded: LoadedModel, conversation: Conversation, control: Control) -> str | None:
    """Asks on a branch of the chat that is never saved, and that the next job rewinds."""
    live, limit = loaded.live, loaded.limit()
    fitter = loaded.fitter(conversation.setup, conversation.messages)
    settled = fitter.settle(limit)
    prompt = loaded.prompter.prompt(conversation.setup, [*conversation.messages, *TITLE_EXCHANGE])
    on_a_branch = common_length(prompt.tokens, settled) == len(settled)
    if not on_a_branch or len(prompt.tokens) + TITLE_TOKENS > limit.tokens:
        return None
    reader = loaded.reader(fitter, conversation, control)
    reader.read(prompt.tokens, [len(settled)], durable=0, for_reply=True)
    sampler, reply = start_reply(loaded, prompt, Sampling(temperature=0.0, stop=("\n", '"', "”")))
    echo = reply.read(True)[0]
    for _ in range(TITLE_TOKENS):
        if control.cancelled:
            break
        if not reply.push(token := sampler.sample(live.context)):
            title = reply.read(True)[0].removeprefix(echo).strip(" *.:")
            return title if 0 < len(title.split()) <= TITLE_WORDS else None
        live.evaluate([token], 1, control.abort)
    return None
