"""One conversation of a ChatGPT data export. It has no published schema, so any field may lack."""

import re
from dataclasses import replace
from typing import Any

from samovar.chats.importing.foreign import (
    Node,
    as_dict,
    as_list,
    as_text,
    as_time,
    assemble,
    chat_key,
    paragraphs,
)
from samovar.chats.portable import PortableChat
from samovar.chats.records import Role

# Citations and other widgets stand in a reply between characters of the private use area.
_WIDGET = re.compile("\ue200[^\ue200\ue201]*\ue201|[\ue203\ue204\ue206]")
_ENTITY = re.compile('\ue200entity\ue202\\["[^"]*", ?"([^"]*)"')


def convert(record: dict[str, Any]) -> PortableChat:
    if not isinstance(record["mapping"], dict):
        raise ValueError("its `mapping` holds no messages")
    mapping = {name: as_dict(entry) for name, entry in record["mapping"].items()}
    listed_under = {
        as_text(child): name
        for name, entry in mapping.items()
        for child in as_list(entry.get("children"))
    }
    nodes = {
        name: _node(as_text(entry.get("parent")) or listed_under.get(name), entry.get("message"))
        for name, entry in mapping.items()
    }
    chat = assemble(
        chat_key("chatgpt", as_text(record.get("conversation_id") or record.get("id")), record),
        nodes,
        as_text(record.get("current_node")),
        as_time(record.get("create_time")),
        as_time(record.get("update_time")),
    )
    return replace(chat, title=as_text(record.get("title")))


def _node(parent: str | None, entry: Any) -> Node:
    message = as_dict(entry)
    content, metadata = as_dict(message.get("content")), as_dict(message.get("metadata"))
    author = as_dict(message.get("author")).get("role")
    kind = content.get("content_type")
    node = Node(parent, as_time(message.get("create_time")))
    if kind == "user_editable_context" or metadata.get("is_user_system_message") is True:
        context = as_dict(metadata.get("user_context_message_data"))
        node.system = paragraphs(
            as_text(context.get("about_user_message") or content.get("user_profile")),
            as_text(context.get("about_model_message") or content.get("user_instructions")),
        )
    elif metadata.get("is_visually_hidden_from_conversation") is True:
        pass
    elif author == "system":
        node.system = _text(content)
    elif author == "user":
        # The export names attached files, but does not hold their text.
        names = (
            as_text(as_dict(file).get("name")) for file in as_list(metadata.get("attachments"))
        )
        node.role = Role.USER
        node.text = paragraphs(*(f"[File: {name}]" for name in names if name), _text(content))
    elif author == "assistant" and kind == "thoughts":
        thoughts = (as_dict(thought) for thought in as_list(content.get("thoughts")))
        node.role = Role.ASSISTANT
        node.reasoning = paragraphs(*(as_text(thought.get("content")) for thought in thoughts))
    elif author == "assistant":
        node.role = Role.ASSISTANT
        if kind == "code" and message.get("recipient") in (None, "all", "python"):
            code = as_text(content.get("text"))
            node.text = code and f"````\n{code}\n````"
        elif message.get("recipient") in (None, "all"):
            node.text = _without_widgets(_text(content), metadata)
    elif author == "tool" and any(map(_is_image, as_list(content.get("parts")))):
        node.role, node.text = Role.ASSISTANT, "[Image]"
    return node


def _text(content: dict[str, Any]) -> str:
    parts = content.get("parts") or [content.get("text")]
    return paragraphs(*map(_part_text, parts if isinstance(parts, list) else [parts]))


def _part_text(part: Any) -> str:
    if _is_image(part):
        return "[Image]"
    return as_text(part.get("text") if isinstance(part, dict) else part)


def _is_image(part: Any) -> bool:
    return as_dict(part).get("content_type") == "image_asset_pointer"


def _without_widgets(text: str, metadata: dict[str, Any]) -> str:
    references = map(as_dict, as_list(metadata.get("content_references")))
    plain = {as_text(r.get("matched_text")): as_text(r.get("alt")) for r in references}

    def replacement(widget: re.Match[str]) -> str:
        entity = _ENTITY.match(widget[0])
        return plain.get(widget[0]) or (entity[1] if entity else "")

    return _WIDGET.sub(replacement, text)
