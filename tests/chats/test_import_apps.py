"""Claude's and Open WebUI's exports, and the folders of LM Studio and Jan."""

import copy
import json
import random
import shutil
import sys
from contextlib import suppress

import pytest

from chats.making import READERS, data_url, everything, places, texts
from samovar.chats import other_apps
from samovar.chats.importing import import_file
from samovar.chats.store import ChatStore
from samovar.conversation.parts import Document, Image
from samovar.errors import SamovarError

ROOT = "00000000-0000-4000-8000-000000000000"
CAT = Image("cat.png", b"clean PNG cat")


def write(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    return path


def imported(store, path):
    [chat_id] = import_file(store, path, readers=READERS).chat_ids
    assert import_file(store, path, readers=READERS).unchanged == 1
    return store.chat(chat_id), store.messages.branch(chat_id)


def claude():
    def message(id, parent, sender, *content, **more):
        when = f"2025-03-01T10:00:0{id}.500000Z"
        fields = {"uuid": id, "parent_message_uuid": parent, "sender": sender, "created_at": when}
        return fields | {"text": "not supported", "content": list(content), **more}

    def text(words, **more):
        return {"type": "text", "text": words, **more}

    def artifact(command, **more):
        call = {"id": "x", "command": command, **more}
        return {"type": "tool_use", "name": "artifacts", "input": call}

    source = {"end_index": 3, "details": {"url": "https://tea.example/a"}}
    files = {
        "attachments": [{"file_name": "menu.txt", "extracted_content": "Oolong"}],
        "files": [{"file_name": "menu.txt"}, {"file_name": "cat.png"}],
    }
    first = (
        {"type": "thinking", "thinking": "Hm"},
        {"type": "tool_use", "name": "web_search", "input": {"query": "tea"}},
        {"type": "tool_result", "name": "web_search", "content": [text("ten results")]},
        text("Hot water.\nThen:", citations=[source]),
        artifact("create", title="Brew", language="python", content="brew(80)"),
        artifact("update", old_str="80", new_str="85"),
    )
    messages = [
        message("1", ROOT, "human", text("How?"), **files),
        message("2", "1", "assistant", *first),
        message("3", "2", "human", text("Hotter")),
        message("4", "3", "assistant", artifact("update", old_str="85", new_str="99")),
        message("5", "3", "assistant", artifact("update", old_str="85", new_str="90")),
    ]
    return {"uuid": "c", "name": "Tea", "chat_messages": messages}


def test_claude_with_artifacts_redone_on_each_branch(store, tmp_path):
    deleted = {"uuid": "d", "name": "", "chat_messages": [{"sender": "human", "text": ""}]}
    path = write(tmp_path / "conversations.json", [claude(), deleted])
    chat, (asked, reply, _, last) = imported(store, path)
    assert (chat.title, asked.created) == ("Tea", 1740823201.5)
    assert asked.text == "[Image: cat.png]\n\nHow?"
    assert asked.attachments == (Document("menu.txt", "Oolong"),)
    assert (reply.reasoning, reply.text) == (
        "Hm",
        "Hot water. ([tea.example](https://tea.example/a))\nThen:\n\n"
        "**Artifact: Brew**\n\n```python\nbrew(85)\n```",
    )
    versions = [store.messages.get(id).text.split("\n")[-2] for id in last.versions]
    assert versions == ["brew(99)", "brew(90)"] and last.id == last.versions[1]


def test_claudes_first_exports_had_no_parents_and_tagged_artifacts(store, tmp_path):
    tagged = (
        '<antThinking>A poem</antThinking>Here:\n<antArtifact type="text/markdown" title="Ode">\n'
        "O tea\n</antArtifact>"
    )
    said = [{"sender": "human", "text": "Ode?"}, {"sender": "assistant", "text": tagged}]
    _, (_, reply) = imported(store, write(tmp_path / "a.json", {"chat_messages": said}))
    assert (reply.reasoning, reply.text) == ("A poem", "Here:\n\n**Artifact: Ode**\n\nO tea")


def open_webui():
    files = [
        {"type": "image", "name": "cat.png", "url": data_url(b"PNG cat")},
        {"type": "file", "name": "dog.png", "content_type": "image/png", "url": "1234"},
        {"type": "file", "name": "menu.pdf", "file": {"data": {"content": "Oolong"}}},
    ]
    folded = (
        '<details type="reasoning" done="true">\n<summary>Thought for 2 seconds</summary>\n'
        "&gt; 1 &lt; 2\n&gt; So\n</details>\n"
        '<details type="tool_calls" name="clock" arguments="&quot;a>b&quot;">\n'
        "<summary>Tool Executed</summary>\n</details>\nGreen"
    )
    output = [
        {"type": "reasoning", "content": [{"type": "output_text", "text": "Hm"}]},
        {"type": "message", "content": [{"type": "output_text", "text": "Black"}]},
    ]
    messages = {
        "q": {"parentId": None, "role": "user", "content": "Which?", "files": files},
        "a": {"parentId": "q", "role": "assistant", "content": folded, "timestamp": 1700000001},
        "b": {"parentId": "q", "role": "assistant", "output": output, "timestamp": 1700000002},
    }
    inner = {"params": {"system": "Be kind"}, "history": {"messages": messages, "currentId": "a"}}
    return {"id": "w", "title": "Tea", "chat": inner, "archived": True, "updated_at": 1700000009}


def test_open_webui_with_both_forms_of_reply(store, tmp_path):
    chat, (asked, reply) = imported(store, write(tmp_path / "chat-export.json", [open_webui()]))
    assert (chat.title, chat.setup.system, chat.archived) == ("Tea", "Be kind", True)
    assert chat.updated == 1700000009 and asked.text == "[Image: dog.png]\n\nWhich?"
    assert asked.attachments == (Document("menu.pdf", "Oolong"), CAT)
    versions = [(m.reasoning, m.text) for m in map(store.messages.get, reply.versions)]
    assert versions == [("1 < 2\nSo", "[Tool: clock]\n\nGreen"), ("Hm", "Black")]
    assert reply.id == reply.versions[0]
    bare = write(tmp_path / "old.json", [open_webui()["chat"]])
    assert imported(store, bare)[1][1].text == reply.text


def lm_studio(selected=0):
    def asked(text, *files):
        content = [{"type": "text", "text": text}, *files]
        return {"versions": [{"type": "singleStep", "role": "user", "content": content}]}

    def block(text, **more):
        content = [
            {"type": "text", "text": text},
            {"type": "text", "text": "<e>", "isStructural": True},
        ]
        return {
            "type": "contentBlock",
            "stepIdentifier": "1700000005000-0.1",
            "content": content,
            **more,
        }

    def reply(*steps):
        return {"type": "multiStep", "role": "assistant", "steps": list(steps)}

    def file(identifier, kind):
        return {"type": "file", "fileIdentifier": identifier, "fileType": kind}

    files = (file("1 - 2.png", "image"), file("3.txt", "text/plain"), file("../own.txt", "text"))
    thinking = block("Hm\n", style={"type": "thinking"})
    versions = [
        reply(thinking, block("\n\nGreen"), {"type": "debugInfoBlock"}),
        reply(block("Black")),
    ]
    system = {"key": "llm.prediction.systemPrompt", "value": "Be kind"}
    messages = [asked("Which?", *files), {"versions": versions, "currentlySelected": selected}]
    return {
        "name": "Tea",
        "pinned": True,
        "createdAt": 1700000000000,
        "messages": [*messages, asked("Thanks")],
        "perChatPredictionConfig": {"fields": [system]},
        "clientInput": "And cake",
    }


def install_lm_studio(root):
    write(root / "conversations/Home/Kitchen/17.conversation.json", lm_studio())
    write(
        root / "conversations/18.conversation.json", {"messages": [], "perChatPredictionConfig": {}}
    )
    write(root / "user-files/1 - 2.png.metadata.json", {"originalName": "cat.png"})
    write(root / "settings.json", {})
    (root / "user-files/1 - 2.png").write_bytes(b"PNG cat")
    (root / "user-files/3.txt").write_text("Oolong")
    (root / "own.txt").write_text("not an attachment")


@pytest.mark.parametrize(
    "given", ["", "conversations", "conversations/Home/Kitchen/17.conversation.json", "zip"]
)
def test_lm_studio_from_any_level_of_its_folder(store, tmp_path, given):
    install_lm_studio(root := tmp_path / ".lmstudio")
    shutil.make_archive(str(tmp_path / "all"), "zip", root)
    chat, (asked, reply, last) = imported(
        store, tmp_path / "all.zip" if given == "zip" else root / given
    )
    assert (chat.title, chat.folder, chat.pinned) == ("Tea", "Home / Kitchen", True)
    assert (chat.setup.system, chat.created, asked.created) == ("Be kind", 1700000000, 1700000005)
    assert asked.attachments == (CAT, Document("3.txt", "Oolong"))
    assert asked.text == "[File: ../own.txt]\n\nWhich?"
    assert (reply.reasoning, reply.text, len(reply.versions)) == ("Hm", "Green", 2)
    assert (last.text, store.drafts.get(chat.id).text) == ("Thanks", "And cake")


def test_a_broken_file_in_a_folder_costs_only_itself(store, tmp_path):
    install_lm_studio(tmp_path / "lm")
    (tmp_path / "lm/conversations/1.conversation.json").write_text('{"messages": [')
    report = import_file(store, tmp_path / "lm")
    assert report.added == 1 and "1.conversation.json in lm: it is cut short" in report.summary


def jan():
    def message(id, role, *content, **about):
        fields = {"id": id, "thread_id": "t", "role": role, "created_at": 1700000000000 + int(id)}
        return fields | {"content": list(content), "metadata": about}

    def text(value, kind="text"):
        return {"type": kind, "text": {"value": value, "annotations": []}}

    listed = "- file_id: 1, name: menu.txt, size: 6\n- file_id: 2, name: a, b.pdf, chunks: 9"
    asked = text(f"Which?\n\n[ATTACHED_FILES]\n{listed}\n[/ATTACHED_FILES]")
    picture = {"type": "image_url", "image_url": {"url": data_url(b"PNG cat")}}
    inline = [{"name": "menu.txt", "content": "Oolong"}]
    return [
        message(
            "1",
            "user",
            asked,
            picture,
            parentId=None,
            activeChildId="2",
            inline_file_contents=inline,
        ),
        message("2", "assistant", text("<think>Hm</think>Green"), parentId="1"),
        message("3", "assistant", text("So", "reasoning"), text("Black"), parentId=None),
        message("4", "user", text("Thanks"), parentId="2"),
    ]


def install_jan(data):
    write(data / "threads/t/messages.jsonl", *jan())
    write(data / "threads/unused/messages.jsonl")
    about = {"is_favorite": True, "project": {"name": "Kitchen"}}
    assistants = [{"instructions": "Be kind\n\nCurrent date: {{current_date}}"}]
    thread = {"id": "t", "title": "Tea", "assistants": assistants, "metadata": about}
    write(data / "threads/t/thread.json", thread)


@pytest.mark.parametrize("given", ["", "data", "data/threads", "data/threads/t/thread.json"])
def test_jan_from_any_level_of_its_folder(store, tmp_path, given):
    install_jan(tmp_path / "Jan/data")
    chat, (asked, reply, last) = imported(store, tmp_path / "Jan" / given)
    assert (chat.title, chat.folder, chat.pinned) == ("Tea", "Kitchen", True)
    assert (chat.setup.system, last.text) == ("Be kind", "Thanks")
    assert asked.text == "[File: a, b.pdf]\n\nWhich?" and asked.created == 1700000000.001
    assert asked.attachments == (Document("menu.txt", "Oolong"), Image("Image", CAT.data))
    versions = [(m.reasoning, m.text) for m in map(store.messages.get, reply.versions)]
    assert versions == [("Hm", "Green"), ("So", "Black")]


def test_a_jan_thread_survives_a_broken_line_and_a_broken_title(store, tmp_path):
    lines = [json.dumps({"role": role, "content": role}) for role in ("user", "assistant")]
    (tmp_path / "messages.jsonl").write_text('\n{"role": "us\n'.join(lines))
    (tmp_path / "thread.json").write_text("{")
    report = import_file(store, tmp_path / "messages.jsonl")
    assert texts(store, report.chat_ids[0]) == ["user", "assistant"]
    assert set(report.dropped) == {"thread.json", "a line of messages.jsonl"}


@pytest.mark.skipif(sys.platform != "linux", reason="it moves the home by Linux's variables")
def test_the_two_apps_are_found_wherever_they_keep_their_chats(store, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(user := tmp_path / "user"))
    for name in ("XDG_DATA_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    assert other_apps.find(store) == []
    install_lm_studio(user / ".lmstudio")
    install_jan(tmp_path / "moved")
    write(user / ".local/share/Jan/settings.json", {"data_folder": str(tmp_path / "moved")})
    found = other_apps.find(store)
    assert [(f.app, f.count, f.is_imported) for f in found] == [
        ("LM Studio", 1, False),
        ("Jan", 1, False),
    ]
    assert import_file(store, found[1].folder).added == 1
    assert [each.is_imported for each in other_apps.find(store)] == [False, True]


@pytest.mark.parametrize(
    ("name", "records"),
    [
        ("a.json", [claude()]),
        ("a.json", [open_webui()]),
        ("1.conversation.json", [lm_studio()]),
        ("messages.jsonl", jan()),
    ],
)
def test_any_field_may_be_odd(home, tmp_path, name, records):
    draw, kept = random.Random(0), 0
    odd = [None, "", "\ud800", "q", "1", -1, 1e999, 10**30, True, [], [[]], {}]
    for _ in range(60):
        spots = list(places(changed := copy.deepcopy(records)))
        for container, key in draw.sample(spots, 4):
            container[key] = draw.choice(odd)
        path = write(tmp_path / name, *changed)
        with ChatStore(home, in_memory=True) as store, suppress(SamovarError):
            for chat in import_file(store, path, readers=READERS).chat_ids:
                before = everything(store, chat)
                assert not import_file(store, path, readers=READERS).chat_ids
                assert everything(store, chat) == before
                kept += 1
    assert kept > 30
