"""How the panel looks and behaves, whatever it is asked to do."""

import numpy as np
import pytest
import tifffile
from qtpy.QtCore import QPoint, QPointF, Qt
from qtpy.QtGui import QWheelEvent
from qtpy.QtWidgets import QAbstractButton, QAbstractSlider, QAbstractSpinBox, QApplication, QComboBox, QLineEdit
from steps import IMAGE, NUCLEI, annotate

from structured_edges.gui import launch
from structured_edges.gui.widgets.workspace import workspace_of

CONTROLS = (QAbstractButton, QComboBox, QAbstractSpinBox, QLineEdit)


def test_every_step_is_narrow_and_every_control_has_a_tooltip(bench):
    bench.add(np.zeros((2, 9, 9)), name="a very long name " * 20)
    for step in bench.panel.steps:
        page = bench.panel.go_to(step)
        assert page.minimumSizeHint().width() <= bench.panel.minimumWidth() - 24, step.title
        controls = [each for kind in CONTROLS for part in (page, bench.header) for each in part.findChildren(kind)]
        assert [each for each in controls if not each.toolTip() and not each.parent().toolTip()] == []
    assert bench.panel.tabs.sizeHint().width() <= bench.panel.minimumWidth() - 12
    assert bench.panel.minimumSizeHint().height() < 500


def test_the_widgets_of_the_manifest_share_the_work(bench):
    bench.add(NUCLEI)
    bench.pick(bench.widget("Train or load").step.bundled, "nuclei")
    bench.press(bench.widget("Detect").step.thin)
    assert bench.edges.thin.isChecked()
    bench.press(bench.widget("Objects").step.find)
    assert bench.layer("Objects").visible
    assert "Choose the two folders" in bench.widget("Process files").hint.text()
    bench.viewer.window.remove_dock_widget(bench.widget("Objects"))
    bench.settle()
    bench.set(bench.objects.merge, 0.2)
    assert bench.widget("Objects").step.merge.value() == pytest.approx(0.2)


def test_buttons_stay_where_they_are(bench):
    bench.add(IMAGE[1:])
    buttons = [button for button in bench.train.findChildren(QAbstractButton) if button.isVisible()]
    places = [button.mapTo(bench.panel, QPoint()).y() for button in buttons]
    bench.press(bench.train.buttons.train)
    assert bench.message
    annotate(bench, values=[3, 4, 5])
    assert not bench.message
    bench.learn()
    assert [button.mapTo(bench.panel, QPoint()).y() for button in buttons] == places


def test_another_step_puts_the_brush_away(bench):
    annotate(bench, values=[3])
    before = bench.painting.copy()
    bench.panel.go_to(bench.panel.steps[1])
    bench.drag((20, 20), (30, 30))
    np.testing.assert_array_equal(bench.painting, before)


def test_the_wheel_changes_no_control_that_lacks_the_focus(bench):
    bench.add(NUCLEI)
    bench.workspace.canvas.setFocus()
    for step in bench.panel.steps:
        page = bench.panel.go_to(step)
        kinds = QComboBox, QAbstractSpinBox, QAbstractSlider
        controls = [each for kind in kinds for part in (page, bench.header) for each in part.findChildren(kind)]
        for control in [each for each in controls if not each.inherits("QScrollBar")] + [bench.panel.tabs]:
            read = getattr(control, "currentIndex", None) or control.value
            before = read()
            for notch in (-120, 120):
                keys = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
                phase = Qt.ScrollPhase.NoScrollPhase
                wheel = QWheelEvent(QPointF(5, 5), QPointF(5, 5), QPoint(), QPoint(0, notch), *keys, phase, False)
                QApplication.sendEvent(control, wheel)
                assert read() == before, control.toolTip()
            assert control.focusPolicy() != Qt.FocusPolicy.WheelFocus


def test_samples(bench):
    bench.ready_made("natural")
    for key in ("tissue", "nuclei", "grains", "fibres", "histology", "photograph"):
        image, *labels = bench.viewer.open_sample(launch.PLUGIN, key)
        bench.settle()
        assert all(each.data.shape == image.data.shape[:2] for each in labels)
        assert bench.layer("Edges").data.shape == image.data.shape[:2]
        assert bench.layer("Edges").data.max() > 0.2, key


@pytest.mark.parametrize("given", ["nothing", "files"])
def test_the_command_opens_the_workbench(qtbot, plugins, tmp_path, given):
    tifffile.imwrite(tmp_path / "good.tif", NUCLEI)
    (tmp_path / "bad.tif").write_text("no image")
    viewer = launch.open_viewer(sorted(tmp_path.iterdir()) if given == "files" else [])
    try:
        workspace = workspace_of(viewer)
        qtbot.wait(150)
        qtbot.waitUntil(lambda: not workspace.busy, timeout=300_000)
        panel = launch.open_workbench(viewer)
        assert "New object" in panel.hint.text()
        if given == "files":
            assert workspace.state.current.name == "good"
            assert "bad.tif cannot be read" in panel.status.message.text()
        else:
            assert [tick.text() for tick in panel.header.ticks] == ["Membranes", "Nuclei"]
    finally:
        viewer.close()
