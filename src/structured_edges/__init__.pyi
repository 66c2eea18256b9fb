from .annotation.annotation import Annotation
from .annotation.entries import Entry
from .annotation.meaning import Meaning
from .api.batch import Report, ReviewEntry, process, read_review
from .api.detection import detect, nms, orientation
from .api.evaluation import evaluate
from .api.exchange import export_annotation, export_objects, read_annotation
from .api.guidance import find_errors, measure_uncertainty, preview_annotation, suggest_places
from .api.line_export import export_lines
from .api.novelty import novelty
from .api.project import Project
from .api.ridges import Ridges
from .api.segmentation import build_hierarchy, find_objects, segment
from .api.tracing import find_ridges, trace
from .api.training import train
from .errors import Cancelled, InputError
from .evaluation.scores import Scores
from .files.exchange.tables import write_table
from .files.formats import list_series, read_image, write_image
from .forest.loading import load
from .forest.model import Forest
from .image.image import Image
from .lines.result import Lines
from .segmentation.corrections import CorrectedObjects, impose_annotation
from .segmentation.filtering import filter_objects
from .segmentation.hierarchy import Hierarchy
from .segmentation.objects import Objects
from .segmentation.table import count_objects, object_table
from .settings import Settings

__version__: str
__all__ = [
    "Annotation",
    "Cancelled",
    "CorrectedObjects",
    "Entry",
    "Forest",
    "Hierarchy",
    "Image",
    "InputError",
    "Lines",
    "Meaning",
    "Objects",
    "Project",
    "Report",
    "ReviewEntry",
    "Ridges",
    "Scores",
    "Settings",
    "build_hierarchy",
    "count_objects",
    "detect",
    "evaluate",
    "export_annotation",
    "export_lines",
    "export_objects",
    "filter_objects",
    "find_errors",
    "find_objects",
    "find_ridges",
    "impose_annotation",
    "list_series",
    "load",
    "measure_uncertainty",
    "nms",
    "novelty",
    "object_table",
    "orientation",
    "preview_annotation",
    "process",
    "read_annotation",
    "read_image",
    "read_review",
    "segment",
    "suggest_places",
    "trace",
    "train",
    "write_image",
    "write_table",
]
