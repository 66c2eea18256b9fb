"""The parts of a session, put together."""

from functools import partial
from importlib import import_module

from ...runtime.workers import Progress
from .batch import Batch
from .correcting import Correcting
from .edges import Edges
from .exchange import Exchange
from .familiarity import Familiarity
from .follower import Follower
from .guidance import Guidance
from .jobs import COMPILING, Runner
from .line_tools import LineTools
from .load_save import LoadSave
from .measuring import Measuring
from .objects import Objects
from .recovery import Recovery
from .state import LESSON, State
from .tools import Tool, Tools
from .tracing import Tracing
from .training import Training


def _warm_up(progress: Progress) -> None:
    import_module("pandas")  # napari would import it on the GUI thread, for the first Labels layer
    from ...warming import warm

    warm(progress)


class Session:
    """All the work of one viewer. It lasts as long as that viewer, so closing a widget loses nothing."""

    def __init__(self) -> None:
        self.runner = runner = Runner()
        self.state = state = State(runner)
        # Connected first, so that a message goes before any of the parts below can put up a new one.
        for signal in (state.current_changed, state.input_changed, state.training_set_changed):
            signal.connect(runner.clear_message)
        self.recovery = Recovery(state)
        self.tools = Tools(state)
        self.training = Training(state)
        self.edges = Edges(state)
        self.objects = Objects(state, self.edges)
        self.correcting = Correcting(state, self.objects, self.tools)
        self.measuring = Measuring(state, self.objects, self.tools)
        self.tracing = Tracing(state, self.edges)
        self.line_tools = LineTools(state, self.tracing, self.tools)
        self.familiarity = Familiarity(state)
        self.guidance = Guidance(state, self.edges)
        self.exchange = Exchange(state, self.measuring, self.tracing)
        self.files = LoadSave(state, self.training, self.edges, self.objects, self.tracing, self.recovery)
        self.batch = Batch(state, self.edges, self.objects, self.measuring, self.tracing, self.files)
        self.main_result: Follower = self.edges
        """What a new forest shows: the result of the step that the user was last in."""
        self.followers: list[Follower] = [self.edges, self.objects, self.tracing]
        self._had_lines_only = False

        self.tools.keys |= {"T": self.training.train, "Control-Z": self.undo, "Control-Shift-Z": self.redo}
        for for_objects, for_lines in (
            (self.correcting.accept_tool, self.line_tools.add_tool),
            (self.correcting.delete_tool, self.line_tools.delete_tool),
            (self.measuring.select_tool, self.line_tools.select_tool),
        ):
            self.tools.keys[for_objects.key] = partial(self._take_either, for_objects, for_lines)
        state.featured_changed.connect(self._featured_changed)
        state.current_changed.connect(self.tools.put_away)
        state.training_set_changed.connect(lambda: state.point_at(None))
        self.files.forest_ready.connect(self._show_forest)
        runner.start("warming", COMPILING, _warm_up, lambda _: None)

    def undo(self) -> None:
        self.state.require_image().annotation.undo()

    def redo(self) -> None:
        self.state.require_image().annotation.redo()

    def dismiss(self, role: str) -> None:
        """Take a result away, and stop computing it."""
        for follower in self.followers:
            if follower.role == role:
                follower.stop()
        if role == LESSON:
            self.guidance.show_lesson(False)
        self.state.drop_result(role)

    def _take_either(self, for_objects: Tool, for_lines: Tool) -> None:
        """Take whichever of two tools with one key suits the result in view."""
        self.tools.take(for_lines if self.main_result is self.tracing else for_objects)

    def _featured_changed(self) -> None:
        """Let only the result that is in view follow the forest, so that no time goes into hidden ones."""
        for follower in self.followers:
            if follower.role == self.state.featured:
                self.main_result = follower
        for follower in self.followers:
            follower.set_paused(follower is not self.main_result)

    def _show_forest(self) -> None:
        if self.runner.failed:
            self.runner.clear_message()
        lines_only = self.state.require_forest().learnt.lines_only
        leads_to_lines = lines_only and not self._had_lines_only and self.main_result is self.edges
        self._had_lines_only = lines_only
        (self.tracing if leads_to_lines else self.main_result).follow()

    def poll(self) -> None:
        """Hand over what has ended in the background. The GUI thread calls this."""
        self.runner.poll()
        if message := self.recovery.take_error():
            self.runner.say(message, failed=True)

    def close(self, keep_unsaved: bool) -> None:
        """End the session. Painting that is unsaved may be kept, to be offered in the next."""
        self.runner.cancel_all()
        self.recovery.close(keep_unsaved and self.state.painting_is_unsaved)
        if self.files.abandoned is not None:
            self.files.abandoned.release()
