"""The review as one HTML page, which needs no other file and runs no script."""

from collections.abc import Iterator
from html import escape
from pathlib import Path

from .overlays import DOUBTFUL
from .records import Record, read_record

MOST_PICTURES = 300
"""A picture takes about 100 kB. The table lists every image."""
UNITS = {"um2": "µm²", "um3": "µm³", "um": "µm", "px2": "pixels", "px3": "voxels", "px": "pixels", "deg": "°"}
HEAD = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; font: 15px/1.4 system-ui, sans-serif; }
body { margin: 1.5em; }
main { display: grid; gap: 1.5em; grid-template-columns: repeat(auto-fill, minmax(min(380px, 100%), 1fr)); }
figure { margin: 0; overflow-wrap: anywhere; }
figure:has(:checked) { grid-column: 1 / -1; }
figure input { position: absolute; opacity: 0; }
figure:focus-within, figure:target { outline: 2px solid Highlight; outline-offset: 4px; }
img { display: block; width: 100%; max-height: 90vh; object-fit: contain; object-position: left; cursor: pointer; }
table { border-collapse: collapse; }
th, td { padding: 0.2em 0.8em; text-align: right; border-bottom: 1px solid #8884; }
th:first-child, td:first-child { text-align: left; }
</style>
"""


def write_page(kind: str, ranked: list[Record], failures: dict[str, str], notes: list[str], path: Path) -> None:
    """Write the page for records in their order. Each one's ``picture`` is the path of the record that holds it."""
    with path.open("w", encoding="utf-8", errors="replace") as file:
        file.write(HEAD)
        file.writelines(f"{line}\n" for line in _compose_body(kind, ranked, failures, notes))


def _compose_body(kind: str, ranked: list[Record], failures: dict[str, str], notes: list[str]) -> Iterator[str]:
    title = f"{kind.capitalize()} in {len(ranked):,} image{'s' * (len(ranked) != 1)}"
    yield f"<title>{title}</title>\n<h1>{title}</h1>"
    yield "<p>The most doubtful come first: paint on those, train, and run again. Click a picture to enlarge it."
    if kind == "objects":
        yield f"Objects with a confidence under {DOUBTFUL} are red, and the others yellow."
    yield '<a href="#summary">Go to the summary.</a></p>'
    yield from (f"<p><strong>{escape(note)}</strong></p>" for note in notes)
    if failures:
        yield f"<h2>{len(failures):,} failed</h2>\n<ul>"
        yield from (f"<li><b>{escape(name)}</b>: {escape(reason)}</li>" for name, reason in failures.items())
        yield "</ul>"

    yield "<main>"
    yield from (_compose_figure(number, record) for number, record in enumerate(ranked[:MOST_PICTURES]))
    yield "</main>"
    if len(ranked) > MOST_PICTURES:
        yield f"<p>Only the {MOST_PICTURES} most doubtful images have a picture.</p>"
    yield from _compose_summary(ranked)
    yield "</html>"


def _compose_figure(number: int, record: Record) -> str:
    picture = escape(read_record(record["picture"])["picture"])
    facts = [f"{_format_number(value)} {name}" for name, value in list(record["summary"].items())[:1]]
    facts.append(f"doubt {record['doubt']:.2f}")
    if record["caption"]:
        facts.append(f"showing {record['caption']}")
    lines = [f"<b>{escape(record['title'])}</b>", escape(", ".join(facts)), *map(escape, record["notes"])]
    return (
        f'<figure id="image-{number}"><label><input type="checkbox">'
        f'<img alt="{escape(record["title"])}" loading="lazy" src="data:image/jpeg;base64,{picture}"></label>'
        f"<figcaption>{'<br>'.join(lines)}</figcaption></figure>"
    )


def _compose_summary(ranked: list[Record]) -> Iterator[str]:
    columns = list(dict.fromkeys(name for record in ranked for name in record["summary"]))
    headings = "".join(f"<th>{escape(_name_column(name))}</th>" for name in ["image", *columns, "doubt"])
    yield f'<h2 id="summary">Summary</h2>\n<table>\n<tr>{headings}</tr>'
    for number, record in enumerate(ranked):
        name = escape(record["title"])
        cells = [f'<a href="#image-{number}">{name}</a>' if number < MOST_PICTURES else name]
        cells += [_format_number(record["summary"].get(column)) for column in columns]
        cells.append(f"{record['doubt']:.2f}")
        yield f"<tr>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"
    yield "</table>"


def _name_column(name: str) -> str:
    """Turn ``median_area_um2`` into "Median area (µm²)"."""
    *words, last = name.split("_")
    if words[-1:] == ["per"]:
        return f"{' '.join(words[:-1]).capitalize()} (1/{UNITS[last].removesuffix('s')})"
    return " ".join([*words, f"({UNITS[last]})" if last in UNITS else last]).capitalize()


def _format_number(value: float | None) -> str:
    if value is None or value != value:
        return ""
    return f"{value:,.0f}" if isinstance(value, int) or abs(value) >= 100 else f"{value:.3g}"
