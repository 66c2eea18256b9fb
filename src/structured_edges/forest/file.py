"""The versions of the forest file, and the migration of earlier ones."""

from dataclasses import asdict, fields
from typing import Any

from ..image.input_spec import InputSpec
from ..settings import Settings
from .calibration import Calibration
from .checks import require
from .objects import ObjectScores

VERSION = 2
RECORDS = {"settings": Settings, "intake": InputSpec, "learnt": Calibration}
"""The keys of the file's header, each with the record that it holds."""
ADDED_IN_VERSION_2: dict[str, tuple[str, ...]] = {
    "settings": ("feature_step",),
    "intake": ("channel_names", "chosen_channels", "available_channels", "coarse_contrast", "volume", "z_step", "slab"),
    "learnt": (
        "lines_only",
        "line_threshold",
        "line_end_price",
        "line_score",
        "selected_at",
        "least_score",
        "is_mosaic",
        "object_counts",
        "whole_images",
        "finds_size",
        "link_from",
        "annotation_digest",
    ),
}
"""A forest of version 1 gets the defaults of these fields, which say that nothing is known, but see `_migrate`."""


def write_records(*records: Any) -> dict[str, Any]:
    """Return the header that holds a forest's settings, input spec and calibration."""
    return {"version": VERSION} | {key: asdict(record) for key, record in zip(RECORDS, records, strict=True)}


def read_records(header: dict[str, Any]) -> tuple[Settings, InputSpec, Calibration]:
    """Return the records in a header of any version, after checking them."""
    version = header.get("version", 1)  # a project of version 1 does not state its forest's
    require(version in range(1, VERSION + 1), "settings")
    records = []
    for key, record in RECORDS.items():
        absent = set(record.__dataclass_fields__) - set(header[key])  # type: ignore[attr-defined]
        require(absent == (set(ADDED_IN_VERSION_2[key]) if version == 1 else set()), "settings")
        records.append(record(**header[key]))
    settings, input_spec, calibration = records
    if version == 1:
        input_spec = _migrate(input_spec)
        calibration = calibration.changed(selected_at=calibration.merge)
    require(input_spec.is_consistent and calibration.snap_channel < input_spec.channels, "channels")
    require(len(calibration.object_counts) in (0, len(fields(ObjectScores))), "scores")
    return settings, input_spec, calibration


def _migrate(input_spec: InputSpec) -> InputSpec:
    """Estimate what version 1 did not measure. Between pixels a few apart, texture adds to the noise."""
    return input_spec.changed(coarse_contrast=max(1.0, input_spec.contrast**2 / 100))
