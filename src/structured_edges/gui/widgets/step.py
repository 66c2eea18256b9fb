"""The base of every part of the panel, with the controls that act on the session."""

from collections.abc import Callable, Mapping
from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QApplication, QCheckBox, QComboBox, QMenu, QPushButton, QVBoxLayout, QWidget

from ..session.code_export import Request, write_command, write_python
from ..session.tools import Tool
from .controls import SPACING, check, choice, listen, row, show_value, with_tip
from .workspace import Workspace

Action = Callable[[], object]
IN_HAND = "QPushButton:checked { background: #e69f00; color: black }"


class Part(QWidget):
    """Some controls of the panel."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self.session = workspace.session
        self.state = workspace.state
        self.runner = workspace.runner

    def fill(self, *widgets: QWidget, stretching: QWidget | None = None) -> None:
        """Put controls below each other. Any height that is left over goes to one of them, or else stays free."""
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(SPACING)
        for widget in widgets:
            layout.addWidget(widget, widget is stretching)
        if stretching is None:
            layout.addStretch()

    def acting(self, action: Action) -> Callable[..., None]:
        """Return a slot that clears the last message, and shows bad input as a new one."""
        return lambda *_: self.workspace.act(action)

    def on_change(self, signal: Any, read: Callable[[], Any], action: Callable[[Any], object]) -> None:
        """Pass a control's value to the session whenever the user changes it."""

        def slot(*_: Any) -> None:
            value = read()  # now, because catching up with the viewer may set the control back
            self.workspace.act(lambda: action(value))

        signal.connect(slot)

    def button(self, title: str, tip: str, action: Action) -> QPushButton:
        button = with_tip(QPushButton(title), tip)
        button.setFocusPolicy(Qt.FocusPolicy.TabFocus)

        def clicked() -> None:
            if not button.hasFocus():
                # This enters a number that is being typed, and lets the keys work on the image.
                self.workspace.canvas.setFocus()
            self.workspace.act(action)

        button.clicked.connect(clicked)
        return button

    def menu_button(self, title: str, tip: str, actions: Mapping[str, Action]) -> QPushButton:
        button = with_tip(QPushButton(title), tip)
        button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        button.setMenu(menu := QMenu(button))
        for name, action in actions.items():
            menu.addAction(name).triggered.connect(self.acting(action))
        return button

    def check(self, title: str, tip: str, action: Callable[[bool], object]) -> QCheckBox:
        box = check(title, tip)
        self.on_change(box.toggled, box.isChecked, action)
        return box

    def choice(self, entries: Mapping[Any, str], tip: str, action: Callable[[Any], object]) -> QComboBox:
        box = choice(entries, tip)
        self.on_change(box.currentIndexChanged, box.currentData, action)
        box.activated.connect(lambda _: self.workspace.canvas.setFocus())  # or the keys would choose other entries
        return box

    def tool_button(self, tool: Tool) -> QPushButton:
        """Return a button that takes a tool, and stays down while that is in hand."""
        tools = self.session.tools
        return ToolButton(
            self, tool, lambda: tools.put_away() if tool is tools.current and tool.action else tools.take(tool)
        )


class ToolButton(QPushButton):
    def __init__(self, part: Part, tool: Tool, action: Action) -> None:
        super().__init__(tool.title)
        self._workspace = part.workspace
        self._tool = tool
        self._action = action
        with_tip(self, f"{tool.tip} Key: {tool.key}.")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCheckable(True)
        self.setStyleSheet(IN_HAND)
        self.clicked.connect(self._clicked)
        listen(self._show, part.session.tools.changed)
        self._show()

    def _clicked(self) -> None:
        self._workspace.canvas.setFocus()
        self._workspace.act(self._action)
        self._show()

    def _show(self) -> None:
        show_value(self, self._workspace.session.tools.current is self._tool)


class Step(Part):
    """One page of the workbench. It is made when it is first shown."""

    title: str
    tip: str
    needs_image = True

    def advice(self) -> str:
        """Return what to do next, in two lines at most, given that there is an image."""
        raise NotImplementedError

    def enter(self) -> None:
        """Bring the step's result into view, because the user has come to it."""

    def copy_actions(self, request: Callable[[], Request]) -> dict[str, Action]:
        """Return, by their titles, the two actions that copy the code for the step's result."""

        def copy(write: Callable[[Request], str]) -> None:
            wanted = request()
            if wanted.source is not None:
                QApplication.clipboard().setText(write(wanted))
                self.runner.say("Copied.")
            elif wanted.needs_project:
                self.runner.say("The copy needs your work as a project file.")
                self.workspace.save_project(lambda: copy(write))
            else:
                self.runner.say("The copy needs the forest as a file.")
                self.workspace.save_forest(lambda: copy(write))

        return {"Copy as Python": lambda: copy(write_python), "Copy as command": lambda: copy(write_command)}

    def copy_buttons(self, request: Callable[[], Request]) -> QWidget:
        python, command = self.copy_actions(request).items()
        self.copy_python = self.button(python[0], "Copy a script that gives this same result.", python[1])
        self.copy_command = self.button(command[0], "Copy a terminal command that gives this same result.", command[1])
        return row(self.copy_python, self.copy_command)
