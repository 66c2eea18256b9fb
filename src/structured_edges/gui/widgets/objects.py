"""The Objects step: finding objects, and correcting them."""

from ..session.code_export import Request, make_request
from ..session.state import NO_FOREST, OBJECTS
from ..session.wording import describe_objects, describe_score
from .controls import form, listen, number, row, show_value, slider, text
from .step import Step
from .train import TrainButtons
from .workspace import Workspace

LINKING = {None: "Automatic", False: "Find them in 3D", True: "Link the slices' objects"}


class ObjectsStep(Step):
    title = "Objects"
    tip = "Find the objects, and correct them by clicking."

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.objects = objects = self.session.objects
        correcting = self.session.correcting
        self.find = self.button("Find objects", "Turn the edges into separate objects.", objects.find)
        self.count = text(lines=1)
        self.merge = slider("To the left, objects are split at fainter boundaries. To the right, they are joined.")
        self.merge.valueChanged.connect(objects.set_merge)
        self.min_size = number("Objects of fewer pixels join a neighbour, or are dropped.", "Automatic", 2**31 - 1)
        self.min_size.setSuffix(" pixels")
        self.on_change(
            self.min_size.valueChanged, self.min_size.value, lambda size: objects.set_min_size(int(size) or None)
        )
        self.link = self.choice(
            LINKING,
            "Linking suits thick sections, and 3D suits thin ones. Automatic goes by the voxel size and your painting.",
            objects.set_link,
        )
        self._limits = form(("Finer – coarser", self.merge), ("Smallest", self.min_size), ("3D objects", self.link))
        self.accept = self.tool_button(correcting.accept_tool)
        self.delete = self.tool_button(correcting.delete_tool)
        self.join = self.tool_button(correcting.merge_tool)
        self.split = self.tool_button(correcting.split_tool)
        self.smaller = self.button(
            "Smaller", "Take a smaller candidate at the last click. Key: comma.", correcting.smaller
        )
        self.larger = self.button(
            "Larger", "Take a larger candidate at the last click. Key: full stop.", correcting.larger
        )
        self.least_certain = self.button(
            "Least certain",
            "Go to the object that the forest is least sure of. Key: U.",
            correcting.go_to_least_certain,
        )
        self.buttons = TrainButtons(workspace)
        self.score = text(lines=4)
        self.fill(
            self.find,
            self.count,
            self._limits,
            row(self.accept, self.delete, self.join, self.split),
            row(self.smaller, self.larger, self.least_certain),
            self.buttons,
            self.score,
            self.copy_buttons(self._request),
        )
        listen(self._show, objects.changed, objects.edited, self.state.forest_changed, self.state.input_changed)
        self._show()

    def advice(self) -> str:
        tool = self.session.tools.current
        if self.state.forest is None:
            return NO_FOREST
        if OBJECTS not in self.state.results:
            return "Press Find objects."
        if tool is not None:
            return tool.tip
        if self.state.forest.learnt.lines_only:
            return (
                "The forest has learnt lines, and these are the spaces between them. To measure the lines, go to Lines."
            )
        if self.state.outdated:
            return "Your corrections are kept. Press Train, and the forest learns from them too."
        return "Correct what is wrong with the tools below, or go on to Measure."

    def enter(self) -> None:
        self.objects.follow()

    def _request(self) -> Request:
        return make_request("segment", self.session, self.objects.options() | self.objects.limits)

    def _show(self) -> None:
        show_value(self.merge, self.objects.merge)
        show_value(self.min_size, self.objects.limits.get("min_size"))
        show_value(self.link, self.objects.link)
        self._limits.layout().setRowVisible(self.link, self.state.current is not None and self.state.volume)
        self.count.setText(describe_objects(self.state))
        self.score.setText(describe_score(self.state))
