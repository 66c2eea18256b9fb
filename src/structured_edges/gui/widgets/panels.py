"""The widgets of the manifest: the workbench, and each of its main steps by itself."""

from typing import Any, TypeVar

import napari
from qtpy.QtCore import QEvent, QSize, Qt
from qtpy.QtWidgets import QFrame, QScrollArea, QSizePolicy, QTabBar, QVBoxLayout, QWidget

from .batch import BatchStep
from .controls import SPACING, guard_wheel, listen, text
from .edges import EdgesStep, Thinning
from .header import Header, RecoveryOffer
from .lines import LinesStep
from .measure import MeasureStep
from .objects import ObjectsStep
from .status import Status
from .step import Step
from .train import TrainStep
from .workspace import workspace_of

WIDTH = 350
NO_IMAGE = "Open an image, or a sample from File ▸ Open Sample."
S = TypeVar("S", bound=Step)


class Panel(QWidget):
    """From the top: a hint, the shared controls, a tab for each step, the step, and the status."""

    steps: tuple[type[Step], ...]
    has_header = True

    def __init__(self, napari_viewer: "napari.Viewer") -> None:
        super().__init__()
        self.workspace = workspace = workspace_of(napari_viewer)
        self._pages: dict[type[Step], QScrollArea] = {}
        self.hint = text(lines=2)
        self.hint.setStyleSheet("font-weight: bold")
        self.offer = RecoveryOffer(workspace)
        self.header = Header(workspace)
        self.tabs = QTabBar()
        self.tabs.setUsesScrollButtons(False)
        self.tabs.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.tabs.setStyleSheet("QTabBar::tab { min-width: 0; padding: 4px 2px }")
        guard_wheel(self.tabs)
        for position, step in enumerate(self.steps):
            self.tabs.addTab(step.title)
            self.tabs.setTabToolTip(position, step.tip)
        self.status = Status(workspace)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(6, 2, 6, 2)
        layout.setSpacing(SPACING)
        for widget in (self.offer, self.hint, self.header, self.tabs, self.status):
            layout.addWidget(widget)
        self.offer.show_offer()
        self.header.setVisible(self.has_header)
        self.tabs.setVisible(len(self.steps) > 1)
        self.setMinimumWidth(WIDTH)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)

        self._show_page()
        self.tabs.currentChanged.connect(self._tab_chosen)
        state = workspace.state
        listen(self._advise, state.images_changed, state.training_set_changed, state.forest_changed)
        listen(self._advise, workspace.session.tools.changed, workspace.runner.changed)

    def sizeHint(self) -> QSize:
        return QSize(WIDTH, 700)

    @property
    def step(self) -> Step:
        """The step that is shown."""
        return self._pages[self.steps[self.tabs.currentIndex()]].widget()

    def go_to(self, step: type[S]) -> S:
        self.tabs.setCurrentIndex(self.steps.index(step))
        return self._pages[step].widget()

    def _tab_chosen(self) -> None:
        self.workspace.canvas.setFocus()
        self._show_page()
        self.workspace.session.tools.put_away()
        self.workspace.act(self.step.enter)

    def _show_page(self) -> None:
        chosen = self.steps[self.tabs.currentIndex()]
        if chosen not in self._pages:
            self._pages[chosen] = page = QScrollArea()
            page.setWidgetResizable(True)
            page.setFrameShape(QFrame.Shape.NoFrame)
            page.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
            page.setWidget(chosen(self.workspace))
            self.layout().insertWidget(self.layout().indexOf(self.status), page, 1)
        for step, page in self._pages.items():
            page.setVisible(step is chosen)
        self._advise()

    def _advise(self) -> None:
        needs_image = self.step.needs_image and self.workspace.state.current is None
        self.hint.setText(NO_IMAGE if needs_image else self.step.advice())

    def event(self, event: Any) -> bool:
        # napari closes a widget by taking it out of its dock. The work goes on, but for training after every stroke.
        if event.type() == QEvent.Type.ParentChange and self.parent() is None:
            self.workspace.session.training.set_live(False)
            self.workspace.session.tools.put_away()
            self.deleteLater()
        return super().event(event)


class Workbench(Panel):
    steps = (TrainStep, EdgesStep, ObjectsStep, MeasureStep, LinesStep, BatchStep)


class TrainWidget(Panel):
    steps = (TrainStep,)


class DetectWidget(Panel):
    steps = (EdgesStep,)


class ThinWidget(Panel):
    steps = (Thinning,)
    has_header = False


class ObjectsWidget(Panel):
    steps = (ObjectsStep, MeasureStep)


class FilesWidget(Panel):
    steps = (BatchStep,)
