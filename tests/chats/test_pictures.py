"""Pictures in the store, in exports and in imports."""

import base64
import hashlib
import io
import json
import random
import tracemalloc
import zipfile
from dataclasses import dataclass

import PIL.Image
import pytest
from markdown_it import MarkdownIt

from chats.making import READERS, data_url, everything, files_holding, found, packed, talk
from samovar.chats import parts
from samovar.chats.backup import back_up_if_due, restore
from samovar.chats.exporting import export_chat, export_to_file
from samovar.chats.importing import import_file, json_stream
from samovar.chats.importing.attached import Readers
from samovar.chats.store import ChatStore
from samovar.conversation.messages import Message, Role, question
from samovar.conversation.parts import (
    Coverage,
    Document,
    Excerpts,
    Image,
    LeftOut,
    Place,
    Source,
    Text,
)
from samovar.runtime.importing import import_chats

AS_THEY_ARE = Readers(Image, READERS.document)


def ask(store, *attachments, chat=None):
    chat = chat or talk(store)
    store.messages.add(chat, store.chat(chat).leaf_id, question("What is it?", attachments))
    return chat


def count_blobs(store):
    return store.database.maintain("SELECT count(*) FROM blobs")[0][0]


def test_a_picture_is_stored_once_backed_up_and_erased_with_its_last_chat(home):
    data = b"PNG Zxqv " * 3000
    with ChatStore(home) as store:
        first, second = (ask(store, Image(name, data)) for name in "ab")
        assert count_blobs(store) == 1 and back_up_if_due(store)
    home.database.unlink()
    restore(home)
    with ChatStore(home) as store:
        store.erase(first)
        assert store.messages.branch(second)[0].attachments == (Image("b", data),)
        store.erase(second)
        assert files_holding(home, "Zxqv", hashlib.sha256(data).hexdigest()) == []


def test_pictures_are_read_and_hashed_once_while_held_and_never_for_a_search(store, monkeypatch):
    datas = [random.Random(n).randbytes(5000) for n in range(3)]
    chat = ask(store, *(Image("cat.png", bytes(bytearray(data))) for data in datas))
    hashed, sha256 = [], hashlib.sha256
    monkeypatch.setattr(hashlib, "sha256", lambda data: hashed.append(data) or sha256(data))
    assert found(store, "cat") == {chat} and not hashed

    [held] = store.messages.branch(chat)
    assert hashed == datas
    hashed.clear()
    store.drafts.set(chat, question("And", held.attachments))
    assert store.drafts.get(chat).attachments == held.attachments
    [again] = store.messages.branch(store.fork(held.id).id)
    assert again.attachments[0].data is held.attachments[0].data and not hashed

    del held, again
    assert [picture.data for picture in store.drafts.get(chat).attachments] == datas == hashed


@dataclass(frozen=True)
class Sticker:
    name: str
    sizes: tuple[int, ...] = ()


def test_json_carries_every_kind_of_part_in_its_place(store, home, tmp_path, monkeypatch):
    monkeypatch.setitem(parts.TYPES, "sticker", Sticker)
    monkeypatch.setitem(parts.TYPE_NAMES, Sticker, "sticker")
    cat = Image("cat.png", b"PNG cat")
    folder = Document("notes", "Oolong", (Place(0, 2, file="a.pdf"),), (LeftOut("b", "is empty"),))
    chat = ask(store, cat, folder, Image("again.png", cat.data))
    excerpts = Excerpts((Coverage("notes", 6, 6),), (Source("notes", "page 2", 2, "Oolong"),))
    reply = Message(Role.ASSISTANT, (excerpts, Text("A cat"), Sticker("star")))
    store.messages.add(chat, store.chat(chat).leaf_id, reply)
    store.set_archived(chat, True)
    for owner in (chat, None):
        store.drafts.set(owner, question("And", [Image("dog.png", b"PNG dog"), folder]))
    export_to_file(store, path := tmp_path / "all.json", "json")

    [record] = json.loads(path.read_text())
    assert record["samovar"] == 1 and len(record["blobs"]) == 2
    assert [each["text"] for each in record["messages"][0]["attachments"]] == ["Oolong"]
    for text in (path.read_text(), json.dumps([record], sort_keys=True, separators=(",", ":"))):
        path.write_text(text)
        with ChatStore(home, in_memory=True) as other:
            [there] = import_file(other, path, readers=AS_THEY_ARE).chat_ids
            said = [
                [m.parts for m in everything(*each)] for each in ((store, chat), (other, there))
            ]
            assert said[0] == said[1] and other.chat(there).archived
            assert other.drafts.get(there) == other.drafts.get(None) == store.drafts.get(None)
            assert import_file(other, path, readers=AS_THEY_ARE).unchanged == 1

    monkeypatch.delitem(parts.TYPES, "sticker")
    with ChatStore(home, in_memory=True) as older:
        assert "“sticker”" in import_file(older, path, readers=AS_THEY_ARE).summary


def test_a_chats_pictures_may_pass_the_limit_on_its_json(store, home, tmp_path, monkeypatch):
    monkeypatch.setattr(json_stream, "_WINDOW", 1 << 14)
    monkeypatch.setattr(json_stream, "LARGEST_RECORD", 200_000)
    pictures = tuple(Image(f"{n}.png", random.Random(n).randbytes(50_000)) for n in range(40))
    chat = ask(store, *pictures)
    tracemalloc.start()
    export_to_file(store, path := tmp_path / "chat.json", "json", [chat])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 4
    with ChatStore(home, in_memory=True) as other:
        [there] = import_file(other, path, readers=AS_THEY_ARE).chat_ids
        assert other.messages.branch(there)[0].attachments == pictures


def test_markdown_shows_its_pictures_and_has_each_once(store):
    cat = Image("a]cat.png", b"\x89PNG cat")
    chat = ask(store, cat, chat=ask(store, cat))
    text = export_chat(store, chat, "md")
    assert text.count(base64.b64encode(cat.data).decode()) == 1
    assert MarkdownIt().render(text).count(f'<img src="{data_url(cat.data)}"') == 2
    assert "base64" not in export_chat(store, chat, "md", with_pictures=False)


def chatgpt():
    def node(parent, role, *said, **about):
        content = {"content_type": "multimodal_text", "parts": list(said)}
        message = {"author": {"role": role}, "content": content, "metadata": about}
        return {"parent": parent, "message": message}

    def pointer(address):
        return {"content_type": "image_asset_pointer", "asset_pointer": address}

    files = [
        {"id": "file-Cat", "name": "cat.png", "mime_type": "image/png"},
        {"id": "file_0a", "name": "menu.txt", "mime_type": "text/plain"},
    ]
    pictures = map(pointer, ("file-service://file-Cat", "sediment://file_0b", "sediment://file_0c"))
    mapping = {
        "q": node(None, "user", *pictures, "Draw it", attachments=files),
        "a": node("q", "tool", pointer("sediment://file_0d")),
    }
    return json.dumps([{"id": "c", "mapping": mapping}])


UPLOADS = {
    "file-Cat-cat.png": b"PNG cat",
    "file-Cats-other.png": b"PNG other",
    "file_0a.dat": b"Oolong",
    "file_0b-sanitized.png": b"broken",
    "user-1/file_0d-1f.png": b"PNG drawn",
}


@pytest.mark.parametrize("form", ["zip", "portal", "folder", "beside"])
def test_chatgpts_files_join_chats_that_came_without_them(store, tmp_path, form):
    (bare := tmp_path / "bare.json").write_text(chatgpt())
    [chat] = import_file(store, bare, readers=READERS).chat_ids
    whole = packed({"conversations.json": chatgpt(), **UPLOADS})
    inner = {"conversations-1.zip": packed({"conversations.json": chatgpt()})}
    portal = packed(inner | {"Files__1.zip": packed(UPLOADS)})
    (path := tmp_path / "a.zip").write_bytes(portal if form == "portal" else whole)
    if form in ("folder", "beside"):
        zipfile.ZipFile(io.BytesIO(whole)).extractall(path := tmp_path / "unpacked")
        path /= "conversations.json" if form == "beside" else ""

    report = import_file(store, path, readers=READERS)
    assert report.extended == 1 and report.left_out == {"image": 2}
    asked, reply = everything(store, chat)
    assert asked.text == "[Image]\n\n[Image]\n\nDraw it"
    assert asked.attachments == (Document("menu.txt", "Oolong"), Image("cat.png", b"clean PNG cat"))
    assert (reply.text, reply.attachments) == ("[Image]", (Image("Image", b"clean PNG drawn"),))
    never = Readers(pytest.fail, pytest.fail)
    assert import_file(store, path, readers=never).unchanged == 1
    assert import_file(store, bare, readers=never).unchanged == 1


def test_no_import_stores_a_location_and_a_broken_picture_leaves_a_mark(store, home, tmp_path):
    exif = PIL.Image.Exif()
    exif.get_ifd(0x8825)[27] = b"Zxqv Street"
    PIL.Image.new("RGB", (8, 6), "red").save(photo := io.BytesIO(), "JPEG", exif=exif)
    assert b"Zxqv" in photo.getvalue()
    files = {"good.jpg": photo.getvalue(), "cut.jpg": photo.getvalue()[:40]}
    with ChatStore(home, in_memory=True) as other:
        ours = export_chat(other, ask(other, *(Image(*each) for each in files.items())), "json")
    extra = [{"type": "IMAGE", "name": n, "base64Url": data_url(data)} for n, data in files.items()]
    llama = {"conv": {"id": "l"}, "messages": [{"role": "user", "content": "", "extra": extra}]}
    (path := tmp_path / "a.json").write_text(ours + json.dumps(llama))

    report = import_chats(store, path)
    assert report.added == 2 and "Could not bring 2 images" in report.summary
    for chat in report.chat_ids:
        [asked] = store.messages.branch(chat)
        [picture] = asked.attachments
        assert "cut.jpg]" in asked.text and PIL.Image.open(io.BytesIO(picture.data)).size == (8, 6)
    assert files_holding(home, "Zxqv") == [] and count_blobs(store) == 1
    assert import_chats(store, path).unchanged == 2


def test_a_document_whose_places_are_lost_is_kept(home):
    with ChatStore(home) as store:
        chat = ask(store, Document("a.pdf", "Oolong", (Place(0, 1),)))
        store.database.maintain("UPDATE blobs SET data = x'00' WHERE NOT length(words)")
    restore(home)
    with ChatStore(home) as store:
        assert store.messages.branch(chat)[0].attachments == (Document("a.pdf", "Oolong"),)
