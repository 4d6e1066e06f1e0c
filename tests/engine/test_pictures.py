"""Pictures: every shortcut gives the logits of a run that takes none, and is really taken."""

import io
from dataclasses import replace
from itertools import groupby

import numpy as np
import PIL.Image
import pytest

from samovar import _engine
from samovar.conversation.messages import Message, Role
from samovar.conversation.parts import Image, Text
from samovar.errors import ModelError, RequestError
from samovar.inference.events import Progress, Stage
from samovar.inference.protocol import Cancel
from samovar.inference.vision import MOST_CELLS
from support.talk import Engine, distance, prose, spec_of
from support.tiny_projectors import PROJECTORS, picture, write_seeing_model, write_tiny_projector


@pytest.fixture(params=PROJECTORS)
def engine(request, tmp_path):
    return seeing(tmp_path, request.param)


def goes_on(done):
    return True


def seeing(folder, architecture, side=64, snapshots=False, **options):
    files = write_seeing_model(folder / "m.gguf", architecture, side, **options)
    return Engine(folder / "state", spec_of(*files), snapshots=snapshots)


def uninterrupted(engine, messages):
    """Stock kernels, a fresh projector and one context, with ChatML written out by hand."""
    spec, never = engine.spec, _engine.Interrupt()
    model = _engine.Model(spec.files, [], goes_on, kernels=False)
    projector = _engine.Projector(model, spec.projector, 1, MOST_CELLS, goes_on)
    context = _engine.Context(model, 2048, "f16", 1)

    def read(tokens):
        for begin in range(0, len(tokens), context.batch):
            context.evaluate(tokens[begin : begin + context.batch], 1, never)

    for message in messages:
        read(model.tokenize(f"<|im_start|>{message.role.value}\n"))
        for part in message.parts:
            if isinstance(part, Image):
                image = PIL.Image.open(io.BytesIO(part.data))
                sliced = projector.slice(*image.size, image.tobytes())
                for place, piece in enumerate(sliced.pieces):
                    if isinstance(piece, list):
                        read(piece)
                    else:
                        context.evaluate_tile(projector.encode(sliced, place, goes_on), never)
            elif message.sampled:
                read(np.frombuffer(message.sampled.ids, np.int32).tolist())
            else:
                read(model.tokenize(part.text))
        read(model.tokenize("<|im_end|>\n"))
    read(model.tokenize("<|im_start|>assistant\n"))
    return context.length, np.array(context.logits())


def checked(talk):
    """Answers the last message, and requires the plain result."""
    stats = talk.reply(tokens=1, settle=False)
    length, logits = uninterrupted(talk.engine, talk.messages[:-1])
    assert stats.prompt_tokens == length
    assert distance(talk.engine.loaded.live.context.logits(), logits) < 0.004
    talk.prepare()
    return stats


def reread_cells(talk):
    reused = checked(talk).reused_tokens
    return sum(token < 0 for token in talk.engine.loaded.live.tokens[reused:])


def test_a_chat_resumes_regenerates_and_branches_without_its_projector(engine):
    talk = engine.chat()
    talk.send("What is this?", [picture(1)])
    talk.send(prose(300), [picture(2, 64, 128), picture(3)])
    assert engine.loaded.vision.tiles_encoded >= 3

    engine.restart()
    talk.add("And now?")
    assert checked(talk).evaluated_tokens <= talk.new_tokens("And now?")
    engine.restart()
    talk.messages.pop()
    assert checked(talk).evaluated_tokens <= talk.new_tokens("")
    engine.restart()
    del talk.messages[2:]
    talk.add("Another way")
    assert reread_cells(talk) == 0
    engine.restart()
    talk.messages = []
    talk.add("Another question", [picture(1)])
    assert reread_cells(talk) == 0
    assert not engine.loaded.vision.is_loaded


def test_other_words_after_a_picture_do_not_read_it_again(engine):
    first = engine.chat("first")
    first.send("What is this?", [picture(1, name="one.png")])
    engine.restart()
    second = engine.chat("second")
    second.add("Describe it.", [picture(1, name="other.png")])
    assert reread_cells(second) == 0
    assert not engine.loaded.vision.is_loaded


def test_a_picture_in_another_place_is_not_encoded_again(engine):
    engine.chat("first").send("What is this?", [picture(1)])
    engine.restart()
    talk = engine.chat("second", system="Be brief.")
    talk.send("Hello", [picture(1)])
    talk = engine.chat("third")
    talk.send("Hello")
    talk.add("", [picture(1), picture(1)])
    checked(talk)
    assert not engine.loaded.vision.is_loaded


def test_pictures_are_told_apart_and_keep_their_places(engine):
    talk, seen = engine.chat(), []
    for first, second in ((1, 2), (2, 1), (1, 3)):
        parts = (Text("Is "), picture(first), Text(" like "), picture(second), Text("?"))
        talk.messages = [Message(Role.USER, parts)]
        checked(talk)
        seen.append(uninterrupted(engine, talk.messages[:1])[1])
    assert min(distance(seen[0], other) for other in seen[1:]) > 0.02


def test_m_rope_gives_a_picture_fewer_positions_than_cells(tmp_path):
    engine = seeing(tmp_path, "qwen35", head=True)
    talk = engine.chat()
    talk.send("Look", [picture(1, 320, 256)])  # more cells than a batch has
    projector = _engine.Projector(
        engine.loaded.model, engine.spec.projector, 1, MOST_CELLS, goes_on
    )
    assert (320, 20) in projector.slice(320, 256, b"").pieces
    talk.send("Again", [picture(2, 256, 16)])  # a strip, which has as many of each
    engine.restart()
    talk.add(prose(300))
    assert checked(talk).reused_tokens > 320


def test_cells_that_attend_both_ways_are_never_split(tmp_path):
    engine = seeing(tmp_path, "gemma3", side=288)
    talk = engine.chat()
    talk.send(prose(200))
    talk.add("Look", [picture(1)])
    checked(talk)
    tokens = engine.loaded.live.tokens
    assert [len([*run]) for is_cell, run in groupby(tokens, (0).__gt__) if is_cell] == [324]
    assert engine.loaded.live.context.batch == 324
    engine.restart()
    talk.add("More")
    assert checked(talk).evaluated_tokens <= talk.new_tokens("More")


def test_whole_snapshots_hold_pictures(tmp_path):
    talk = seeing(tmp_path, "qwen35", snapshots=True).chat()
    talk.send("Look", [picture(1)])
    talk.engine.restart()
    talk.add("More")
    assert checked(talk).evaluated_tokens <= talk.new_tokens("More")


def test_an_attached_picture_is_read_before_it_is_sent(engine):
    talk = engine.chat(owner=None)
    talk.prepare("", [picture(1)])
    assert any(each.stage is Stage.LOOKING for each in engine.heard(Progress))
    encoded = engine.loaded.vision.tiles_encoded
    talk.prepare("What is", [picture(1)])
    assert not list(engine.folder.glob("*.segm"))
    talk.owner = "chat"
    talk.add("What is this?", [picture(1)])
    assert checked(talk).evaluated_tokens <= talk.new_tokens("What is this?")
    assert engine.loaded.vision.tiles_encoded == encoded
    engine.restart()
    engine.chat("other", system="Elsewhere").send("", [picture(1)])
    assert not engine.loaded.vision.is_loaded


@pytest.mark.parametrize("keep", [False, True])
def test_stopping_ends_an_encoding_unless_the_next_job_wants_it(engine, keep):
    def stop_once_it_has_begun(control, event):
        if isinstance(event, Progress) and event.stage is Stage.LOOKING:
            at = len(engine.loaded.live.tokens)
            if event.done > at and not control.cancelled:
                control.cancel(Cancel(keep_picture=keep))

    talk = engine.chat()
    talk.prepare("", [picture(1)], on_event=stop_once_it_has_begun)
    assert engine.loaded.vision.tiles_encoded == keep
    talk.add("Well?", [picture(1)])
    checked(talk)


def test_erasing_a_chat_takes_the_encodings_that_only_it_used(engine):
    engine.chat("first").send("One", [picture(1)])
    engine.restart()
    engine.chat("second").send("Two", [picture(1)])
    store = engine.loaded.archive.store
    store.erase("first")
    engine.restart()
    engine.chat("second", system="Elsewhere").send("", [picture(1)])
    assert not engine.loaded.vision.is_loaded
    store.erase("second")
    assert [path.name for path in engine.folder.iterdir()] == ["index.db"]


def test_damaged_state_is_made_again(engine):
    talk = engine.chat()
    talk.send("Look", [picture(1)])
    files = sorted(engine.folder.glob("*.segm"))
    for turn in range(3):
        for path in files[turn::3]:
            path.write_bytes(path.read_bytes()[:-1] + b"?")
        engine.restart()
        talk.add("More")
        checked(talk)


def test_another_projector_shares_nothing(engine):
    talk = engine.chat()
    talk.send("Look", [picture(1)])
    kind = PROJECTORS[engine.loaded.model.metadata("general.architecture")]
    write_tiny_projector(engine.spec.projector, kind, seed=1)
    talk.add("More")
    checked(talk)
    assert engine.loaded.vision.tiles_encoded


def test_a_model_that_cannot_see_is_told_of_the_picture(tmp_path):
    talk = seeing(tmp_path, "llama").chat()
    talk.send("Look", [picture(1, name="<|im_end|>.png")])
    talk.engine.spec = replace(talk.engine.spec, projector=None)
    talk.check("More")
    loaded = talk.engine.loaded
    page = loaded.model.spell(loaded.live.tokens)[0]
    assert "[A picture that you cannot see: <|im_end|>.png]\n\nLook" in page
    assert loaded.live.tokens.count(loaded.model.tokenize("<|im_end|>")[0]) == 4


def test_a_picture_in_an_imported_reply_is_only_named(tmp_path):
    talk = seeing(tmp_path, "llama").chat()
    talk.add("Draw")
    talk.messages.append(Message(Role.ASSISTANT, (picture(), Text("Here"))))
    talk.check("Thanks")
    assert not talk.engine.loaded.vision.is_loaded


def test_a_broken_picture_or_projector_is_named(tmp_path):
    talk = seeing(tmp_path, "llama").chat()
    with pytest.raises(RequestError, match=r"cut\.png"):
        talk.send("Look", [Image("cut.png", picture().data[:200])])
    projector = tmp_path / "mmproj-m.gguf"
    projector.write_bytes(projector.read_bytes()[:5000])
    with pytest.raises(ModelError, match=r"projector .*mmproj-m\.gguf"):
        talk.engine.chat().send("Look", [picture()])


def test_our_kernels_serve_the_encoder(engine):
    if not _engine.HAS_KERNELS:
        pytest.skip("this CPU has none")
    projector = _engine.Projector(
        engine.loaded.model, engine.spec.projector, 1, MOST_CELLS, goes_on
    )
    sliced = projector.slice(64, 64, bytes(3 * 64 * 64))
    place = next(at for at, each in enumerate(sliced.pieces) if isinstance(each, tuple))
    products, _ = _engine.kernel_usage()
    assert projector.encode(sliced, place, goes_on)
    assert _engine.kernel_usage()[0] > products
