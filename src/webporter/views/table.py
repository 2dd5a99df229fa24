"""The table of views, and the choice among them.

To add a view, write a module with a `render` function, add its field to `params.Reading`, and add a row here.
The rows only name their functions, so that the daemon does not import the views that run in workers.
"""

import re
import sys
from collections.abc import Callable
from functools import cache
from pkgutil import resolve_name
from typing import NamedTuple, Self

from webporter import params
from webporter.errors import InvalidParams
from webporter.extract.document import Document
from webporter.views import anchors, paging
from webporter.views.base import View, ViewOptions

FIND_CHARS = 6000  # The most that `find` returns, unless the caller gives `max_chars`.

_POINTER = re.compile(r"#?(?:/|%2[fF]).")  # A JSON Pointer, as a fragment.


class ViewType(NamedTuple):
    """A row of the table."""

    # The view applies when this field of `params.Read` is set. With None, the URL's fragment decides.
    parameter: str | None
    function: str  # As `module:name`, in this package.
    needs_worker: bool  # Its cost grows with the document, so it must not run on the event loop.
    takes_offset: bool = True
    combines_with: tuple[str, ...] = ()  # The parameters of later rows that it takes too.


# A read gets the first view whose parameter it sets.
VIEWS = {
    "links": ViewType("list_links", "links:render", needs_worker=True, combines_with=("find", "section")),
    "outline": ViewType("outline", "outline:render", needs_worker=True, combines_with=("section",)),
    "find": ViewType(
        "find", "find:render", needs_worker=True, takes_offset=False, combines_with=("section",)
    ),
    "section": ViewType("section", "section:render", needs_worker=True),
    "value": ViewType(None, "section:render_value", needs_worker=True),
    "lines": ViewType(None, "paging:render", needs_worker=True),
    "paging": ViewType(None, "paging:render", needs_worker=False),
}
_BY_PARAMETER = {row.parameter: name for name, row in VIEWS.items() if row.parameter}


class ViewRequest(ViewOptions, frozen=True):
    """A view's name in the table, with its options."""

    view: str = "paging"

    @classmethod
    def of(cls, request: params.Reading, fragment: str, default_max_chars: int) -> Self:
        """Return the view that a read asks for. Raise InvalidParams if its parameters conflict."""
        asked = [parameter for parameter in _BY_PARAMETER if getattr(request, parameter)]
        view = _BY_PARAMETER[asked[0]] if asked else _view_of_fragment(fragment) if fragment else "paging"
        row = VIEWS[view]
        for other in asked[1:]:
            if other not in row.combines_with:
                raise InvalidParams(f"{row.parameter} and {other} exclude each other; give only one of them")
        if request.list_links and request.mode == "raw":
            raise InvalidParams("list_links and the mode raw exclude each other; give only one of them")
        if request.offset and not row.takes_offset:
            message = f"{view} looks at the whole page; leave out offset, or read from it without {view}"
            raise InvalidParams(message)
        return cls(
            max_chars=request.max_chars or default_size(request, default_max_chars),
            offset=min(request.offset, sys.maxsize),  # A message to a worker cannot hold a larger number.
            fragment=fragment,
            section=request.section or "",
            query=request.find or "",
            view=view,
        )

    @property
    def needs_worker(self) -> bool:
        return VIEWS[self.view].needs_worker

    @property
    def needs_only_beginning(self) -> bool:
        """Whether this is a first piece that `paging.beginning_end` allows for."""
        is_first_piece = self.view == "paging" and not (self.offset or self.fragment)
        return is_first_piece and self.max_chars <= paging.BEGINNING_CHARS

    @property
    def anchor(self) -> str:
        """The id of the section that the request names, by `section` or by the URL's fragment, or ""."""
        if self.section:
            is_id = self.section.startswith("#") and not anchors.PATH_SEPARATOR.search(self.section)
            return self.section if is_id else ""
        return self.fragment and anchors.id_in(self.fragment)


def _view_of_fragment(fragment: str) -> str:
    if _POINTER.match(fragment):
        return "value"
    return "lines" if anchors.LINE_RANGE.fullmatch(anchors.id_in(fragment)) else "paging"


def default_size(request: params.Reading, max_chars_setting: int) -> int:
    """Return the most characters that a read returns if it gives no `max_chars`."""
    return min(max_chars_setting, FIND_CHARS) if request.find else max_chars_setting


def render(document: Document, request: ViewRequest) -> View:
    """Return the requested view of a document. Raise InvalidParams if the document has no such part."""
    return load(request.view)(document, request)


@cache
def load(view: str) -> Callable[[Document, ViewOptions], View]:
    """Import a view, and return its function."""
    function: Callable[[Document, ViewOptions], View] = resolve_name(
        f"webporter.views.{VIEWS[view].function}"
    )
    return function
