"""What the user saw of one ChatGPT message. What cannot come along leaves a mark."""

from typing import Any

from samovar.chats.importing.chatgpt.inline import plain_markdown
from samovar.chats.importing.foreign import (
    Node,
    as_dict,
    as_list,
    as_text,
    embedded_json,
    paragraphs,
)
from samovar.chats.markup import fenced
from samovar.conversation.messages import Role

_WIDGET_STATE = "The latest state of the widget is:"
_CODE_TOOLS = {"python", "python_user_visible", "container"}
# What these read was for the model. The user saw it as the reply's citations.
_READING_TOOLS = {"web", "browser", "myfiles_browser", "file_search", "mtbrowser"}
_READ_PAGES = {"tether_quote", "tether_browsing_display", "tether_browsing_code", "sonic_webpage"}
_IMAGE_TOOLS = {"dalle", "image_gen", "t2uay3k"}
_REASONING_TOOL = "a8km123"  # the author of o1's summaries
_LONGEST_STATUS = 80  # such as "Thought for 12 seconds"
_TEXTS = {"", "text", "multimodal_text", "audio_transcription"}


def fill(node: Node, message: dict[str, Any]) -> None:
    content, metadata = as_dict(message.get("content")), as_dict(message.get("metadata"))
    author = as_dict(message.get("author"))
    role, kind = as_text(author.get("role")).strip().lower(), as_text(content.get("content_type"))
    if kind == "user_editable_context" or metadata.get("is_user_system_message") is True:
        context = as_dict(metadata.get("user_context_message_data"))
        node.system = paragraphs(
            as_text(context.get("about_user_message") or content.get("user_profile")),
            as_text(context.get("about_model_message") or content.get("user_instructions")),
        )
    elif metadata.get("is_visually_hidden_from_conversation") or kind == "model_editable_context":
        pass
    elif role == "system":
        node.system = raw_text(content)
    elif role == "user":
        node.role, node.text = Role.USER, _question(node, content, metadata)
    elif role == "tool":
        node.role = Role.ASSISTANT
        _fill_result(node, _tool(author.get("name")), content, metadata)
    elif message:
        node.role = Role.ASSISTANT
        _fill_reply(node, as_text(message.get("recipient")) or "all", content, metadata)
        if role != "assistant" and node.text:
            node.text = paragraphs(f"[From: {role or 'an unknown author'}]", node.text)


def report_in(message: dict[str, Any]) -> dict[str, Any]:
    """The Deep Research report that a message carries in a widget's state, as a message."""
    metadata = as_dict(message.get("metadata"))
    is_question = as_dict(message.get("author")).get("role") == "user"
    if is_question and not metadata.get("is_visually_hidden_from_conversation"):
        return {}
    app = as_dict(metadata.get("chatgpt_sdk"))
    states = [
        holder.get(name)
        for holder in (app, as_dict(app.get("tool_response_metadata")), metadata)
        for name in ("widget_state", "venus_widget_state")
    ]
    if (text := raw_text(as_dict(message.get("content")))).startswith(_WIDGET_STATE):
        states.append(text.removeprefix(_WIDGET_STATE))
    for state in filter(None, states):
        report = as_dict(embedded_json(state).get("report_message"))
        if raw_text(as_dict(report.get("content"))):
            shown = {"is_visually_hidden_from_conversation": False}
            return {
                "author": {"role": "assistant"},
                "content": report["content"],
                "metadata": as_dict(report.get("metadata")) | shown,
            }
    return {}


def raw_text(content: dict[str, Any]) -> str:
    return paragraphs(*map(as_text, _parts(content)))


def _question(node: Node, content: dict[str, Any], metadata: dict[str, Any]) -> str:
    blocks, pictures = [], {}
    for file in map(as_dict, as_list(metadata.get("attachments"))):
        id, name = as_text(file.get("id")), as_text(file.get("name"))
        if name and as_text(file.get("mime_type")).startswith("image/"):  # it is a part too
            pictures[id] = name
            blocks.append(f"[File: {name}]")
        elif name:
            blocks.append(node.document(id, name))
    quoted = as_text(metadata.get("targeted_reply")).splitlines()
    text = _text(node, content)
    for position, marked in enumerate(node.files):
        if name := pictures.get(marked.reference.rpartition("/")[2], ""):
            marks = (*marked.marks, f"[File: {name}]")
            node.files[position] = marked._replace(name=name, marks=marks)
    return paragraphs(*blocks, "\n".join(f"> {line}" for line in quoted), text)


def _fill_reply(
    node: Node, recipient: str, content: dict[str, Any], metadata: dict[str, Any]
) -> None:
    kind, tool = as_text(content.get("content_type")), _tool(recipient)
    if kind == "thoughts":
        node.reasoning = paragraphs(*map(_thought, as_list(content.get("thoughts"))))
    elif kind == "reasoning_recap":
        recap = as_text(content.get("content"))
        node.reasoning = recap if len(recap) > _LONGEST_STATUS else ""
    elif tool in _READING_TOOLS or tool in _IMAGE_TOOLS or kind in _READ_PAGES:
        pass
    elif tool in _CODE_TOOLS or (tool == "all" and kind == "code"):
        code = raw_text(content)
        node.text = code and fenced(code, shortest=4)
    elif tool == "all":
        node.text = plain_markdown(node, _text(node, content), metadata)
    elif tool == "bio":
        node.text = f"[Saved to memory: {raw_text(content)}]"
    else:
        is_research = "research_kickoff" in tool or "deep_research" in raw_text(content)
        node.text = node.mark("tool call", "Tool", "Deep Research" if is_research else recipient)


def _fill_result(node: Node, tool: str, content: dict[str, Any], metadata: dict[str, Any]) -> None:
    kind = as_text(content.get("content_type"))
    if metadata.get("is_async_task_result_message"):
        node.text = plain_markdown(node, _text(node, content), metadata)
    elif tool == _REASONING_TOOL:
        node.reasoning = raw_text(content)
    elif tool in _READING_TOOLS or kind in _READ_PAGES:
        pass
    elif kind == "execution_output":
        shown = map(as_dict, as_list(as_dict(metadata.get("aggregate_result")).get("messages")))
        images = [
            node.picture(as_text(m.get("image_url")))
            for m in shown
            if m.get("message_type") == "image"
        ]
        output = raw_text(content).replace("<<ImageDisplayed>>", "").strip("\n")
        node.text = paragraphs(output and f"Output:\n\n{fenced(output)}", *images)
    elif kind == "computer_output":
        node.text = node.mark("image", "Image", "screenshot")
    elif kind in _TEXTS or kind == "code":
        media = [part for part in _parts(content) if isinstance(part, dict)]
        node.text = _text(node, {"parts": media})
    else:
        node.text = _text(node, content)


def _text(node: Node, content: dict[str, Any]) -> str:
    parts = _parts(content)
    is_transcribed = any(as_dict(part).get("text") for part in parts)
    text = paragraphs(*(_part(node, part, is_transcribed) for part in parts))
    kind = as_text(content.get("content_type"))
    if kind == "system_error":
        return f"[Error: {text or as_text(content.get('name'))}]"
    return text if text or kind in _TEXTS else node.mark("other item", "Not imported", kind)


def _part(node: Node, part: Any, is_transcribed: bool) -> str:
    if not isinstance(part, dict):
        return as_text(part)
    kind = as_text(part.get("content_type"))
    if kind in ("image_asset_pointer", "image"):
        prompt = as_dict(as_dict(part.get("metadata")).get("dalle")).get("prompt")
        mark = node.mark("image", "Image", as_text(prompt))
        return node.file("image", "Image", as_text(part.get("asset_pointer")), mark)
    if part.get("video_container_asset_pointer") or kind.startswith("video"):
        return node.mark("recording", "Video")
    if kind.endswith(("audio_asset_pointer", "audio_video_asset_pointer")):
        return "" if is_transcribed else node.mark("recording", "Audio")
    text = as_text(part.get("text"))
    return text if text or kind in _TEXTS else node.mark("other item", "Not imported", kind)


def _parts(content: dict[str, Any]) -> list[Any]:
    parts = content.get("parts") or content.get("text") or content.get("content")
    return parts if isinstance(parts, list) else [parts]


def _thought(entry: Any) -> str:
    heading, text = (as_text(as_dict(entry).get(name)) for name in ("summary", "content"))
    return paragraphs(heading and f"**{heading}**", text)


def _tool(name: Any) -> str:
    return as_text(name).partition(".")[0]
