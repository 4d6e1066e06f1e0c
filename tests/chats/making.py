"""Ways to fill a store and to look into it."""

import base64
import io
import subprocess
import sys
import tempfile
import zipfile
from contextlib import contextmanager
from pathlib import Path

from samovar.chats import tree
from samovar.chats.importing.attached import Readers
from samovar.chats.records import ChatSetup
from samovar.chats.store import ChatStore
from samovar.conversation.messages import Message, Role
from samovar.conversation.parts import Document, Image, parts_of
from samovar.errors import SamovarError
from samovar.paths import Home

PRELUDE = """
import os, sys
from samovar.chats.records import *
from samovar.chats.store import ChatStore
from samovar.conversation.messages import *
from samovar.errors import *
from samovar.paths import Home
home = Home.locate()
"""


def talk(store, *texts, title="A chat"):
    """A new chat in which the user and the model take turns. Returns its id."""
    with store.transaction():
        chat_id = store.create_chat(ChatSetup(), title).id
        parent = None
        for turn, text in enumerate(texts):
            role = Role.ASSISTANT if turn % 2 else Role.USER
            parent = store.messages.add(chat_id, parent, Message(role, parts_of(text))).id
    return chat_id


def texts(store, chat_id):
    return [message.text for message in store.messages.branch(chat_id)]


def found(store, query):
    return {hit.chat_id for hit in store.search(query)}


def places(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def packed(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(data := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def everything(store, chat):
    with store.database.reading() as db:
        return tree.everything(db, chat)


def data_url(data):
    return f"data:image/png;base64,{base64.b64encode(data).decode()}"


def _cleaned(name, data):
    if not data.startswith(b"PNG"):
        raise SamovarError(f"{name} is not a picture.")
    return Image(name, b"clean " + data)


READERS = Readers(_cleaned, lambda name, data: [Document(name, data.decode())])


def files_holding(home, *needles):
    """Read by another process, since closing a file here would drop SQLite's locks on it."""
    script = (
        "for path in home.root.rglob('*'):\n"
        "    if path.is_file() and any(n.encode() in path.read_bytes() for n in sys.argv[1:]):\n"
        "        print(path.name)"
    )
    result = subprocess.run(python(script, *needles), capture_output=True, text=True, check=True)
    return sorted(result.stdout.split())


def python(script, *arguments):
    return [sys.executable, "-c", PRELUDE + script, *arguments]


@contextmanager
def fresh_store():
    with tempfile.TemporaryDirectory() as folder, ChatStore(Home(Path(folder))) as store:
        store.database.maintain("PRAGMA synchronous = OFF")
        yield store
