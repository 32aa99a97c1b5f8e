"""One self-contained HTML file: no script, and no request to anywhere."""

from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from itertools import groupby

from jinja2 import Environment, PackageLoader, StrictUndefined

from annotate_app.exports.document import Block, Document, Number, cell_text


def _runs(blocks: Sequence[Block]) -> list[tuple[str, list[Block]]]:
    return [(kind, list(run)) for kind, run in groupby(blocks, lambda b: type(b).__name__)]


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("annotate_app.exports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "base64": lambda b: b64encode(b).decode(),
        "cell": cell_text,
        "runs": _runs,
    }
    environment.tests["estimate"] = lambda cell: isinstance(cell, Number)
    return environment


def render(document: Document) -> str:
    return _environment().get_template("document.html").render(document=document)


def render_blocks(blocks: Sequence[Block]) -> str:
    """A fragment for another page, which must include `stylesheet()`."""
    return _environment().get_template("fragment.html").render(blocks=blocks)


def stylesheet() -> str:
    return _environment().get_template("document.css").render()
