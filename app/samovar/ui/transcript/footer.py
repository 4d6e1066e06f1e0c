"""Under a message: what can be done with it, who wrote it, and what it cost."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLabel, QMenu, QWidget

from samovar.chats.records import StoredMessage
from samovar.conversation.messages import Role
from samovar.conversation.replies import ReplyStats
from samovar.text import counted, duration, one_line
from samovar.ui.transcript.actions import add_message_actions, copy_message
from samovar.ui.transcript.controls import Action, Caption, CopyButton, row_height
from samovar.ui.transcript.shared import Requests, RowState, TextTools
from samovar.ui.widgets import label, tooltip

# Before a chat has a history, less than this is only its first lines, read while they were typed.
_LONG_OPENING = 500
_RIGHT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignRight
_GAP = 6


class Footer(QWidget):
    edit_clicked = Signal()
    resized = Signal()
    unfolding = Signal()

    def __init__(
        self,
        parent: QWidget,
        tools: TextTools,
        requests: Requests,
        message: StoredMessage,
        state: RowState,
    ) -> None:
        super().__init__(parent)
        self._tools = tools
        self._message = message
        self._requests = requests
        self._busy = False
        self._parts: list[QWidget] = []
        self._turns: list[Action] = []  # those that wait while a reply is being written
        self._on_demand: list[QWidget] = []  # a question's, made when the reader attends to it
        self._mark: Action | None = None
        self._model: Caption | None = None
        self._details: QLabel | None = None
        self._add_versions()
        if message.role is Role.ASSISTANT:
            self._parts += self._make_actions()
        if message.stats:
            self._add_mark(message.stats, state)

    def controls(self) -> list[QWidget]:
        return [part for part in (*self._parts, self._mark) if isinstance(part, Action)]

    def set_state(self, busy: bool, attended: bool) -> None:
        self._busy = busy
        if attended and self._message.role is Role.USER and not self._on_demand:
            self._on_demand = self._make_actions()
            self._parts[:0] = self._on_demand
            self.fit(self.width())
        for button in self._turns:
            button.setEnabled(not busy)
        for part in self._on_demand:
            part.setVisible(attended)

    def fit(self, width: int) -> int:
        line, mine = row_height(), self._message.role is Role.USER
        x = width - sum(part.width() for part in self._parts) if mine else 0
        for part in self._parts:
            part.move(x, 0)
            x += part.width()
        if not self._mark:
            return line
        model = self._model.sizeHint().width() + 2 * _GAP if self._model else 0
        left, y = width - self._mark.width(), 0
        if x + model > left:  # in a narrow column they get a line of their own
            x, y = 0, line
        self._mark.move(left, y)
        if self._model:
            self._model.setGeometry(x + _GAP, y, left - x - 2 * _GAP, line)
        if not self._details:
            return y + line
        height = self._details.heightForWidth(width - 2 * _GAP)
        self._details.setGeometry(_GAP, y + line, width - 2 * _GAP, height)
        return y + line + height + _GAP

    def _make_actions(self) -> list[QWidget]:
        message, requests = self._message, self._requests
        made: list[QWidget] = [CopyButton(self, "Copy", lambda: copy_message(self._tools, message))]
        made.append(edit := self._make_turn("edit", "Edit"))
        edit.clicked.connect(self.edit_clicked)
        if message.role is Role.ASSISTANT:
            made.append(regenerate := self._make_turn("refresh", "Regenerate"))
            regenerate.clicked.connect(lambda: requests.regenerate.emit(message.id))
        made.append(more := Action(self, "more", "More"))
        more.clicked.connect(lambda: self._pop_up(more))
        return made

    def _pop_up(self, under: QWidget) -> None:
        menu = QMenu(self.window())
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        add_message_actions(menu, self._requests, self._message, self._busy)
        menu.popup(under.mapToGlobal(under.rect().bottomLeft()))

    def _add_versions(self) -> None:
        versions = self._message.versions
        if len(versions) < 2:
            return
        at = versions.index(self._message.id)
        self._add_step("chevron-left", "Previous version", versions[at - 1] if at else None)
        count = Caption(self)
        count.setText(f"{at + 1} / {len(versions)}")
        count.setAccessibleName(f"Version {at + 1} of {len(versions)}")
        count.setAlignment(Qt.AlignmentFlag.AlignCenter)
        count.resize(count.sizeHint().width() + 4, row_height())
        self._parts.append(count)
        self._add_step("chevron-right", "Next version", next(iter(versions[at + 1 :]), None))

    def _add_step(self, icon_name: str, name: str, version: int | None) -> None:
        self._parts.append(step := self._make_turn(icon_name, name))
        step.clicked.connect(lambda: self._requests.version.emit(version))
        if version is None:
            self._turns.remove(step)
            step.setEnabled(False)

    def _make_turn(self, icon_name: str, name: str) -> Action:
        self._turns.append(action := Action(self, icon_name, name))
        return action

    def _add_mark(self, stats: ReplyStats, state: RowState) -> None:
        resumed = stats.reused_tokens > (_LONG_OPENING if state.opens_chat else 0)
        self._mark = Action(self, "bolt" if resumed else "info", "Details of the reply")
        if resumed:
            self._mark.show_text(f"Resumed {counted(stats.reused_tokens, 'token')}", small=True)
        self._mark.setToolTip(tooltip(details(stats)))
        self._mark.setAccessibleDescription(details(stats))
        self._mark.clicked.connect(lambda: self._toggle_details(stats))
        if state.new_model:
            self._model = Caption(self, Qt.TextElideMode.ElideMiddle)
            self._model.setText(one_line(state.new_model))
            self._model.setAlignment(_RIGHT)

    def _toggle_details(self, stats: ReplyStats) -> None:
        self.unfolding.emit()
        if self._details:
            self._details.hide()
            self._details.deleteLater()
            self._details = None
        else:
            self._details = label(details(stats), "caption", wrap=True)
            self._details.setParent(self)
            self._details.setAlignment(_RIGHT)
            self._details.show()
        self.resized.emit()


def details(stats: ReplyStats) -> str:
    def tokens(count: int, milliseconds: float) -> str:
        return f"{counted(count, 'token')} in {duration(milliseconds)}"

    speed = f", {stats.tokens_per_second:,.1f} tokens/s" if stats.tokens_per_second else ""
    lines = [
        f"{one_line(stats.model)} on {stats.device}",
        f"Reused {tokens(stats.reused_tokens, stats.restore_ms)}",
        f"Read {tokens(stats.evaluated_tokens, stats.prefill_ms)}",
        f"First token after {duration(stats.first_token_ms)}",
        f"Wrote {tokens(stats.generated_tokens, stats.decode_ms)}{speed}",
    ]
    if stats.drafted_tokens:
        lines.append(
            f"Accepted {stats.accepted_tokens:,} of {counted(stats.drafted_tokens, 'draft')}"
        )
    return "\n".join(lines)
