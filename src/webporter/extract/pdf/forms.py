"""Reads the fields of a form. Their values are stored apart from the page's text."""

import ctypes
from collections.abc import Callable, Iterator
from typing import NamedTuple

import pypdfium2
from pypdfium2 import raw

from webporter.text import one_line

_WITHOUT_VALUES = (raw.FPDF_FORMFIELD_PUSHBUTTON, raw.FPDF_FORMFIELD_SIGNATURE, -1)  # -1 is not a field.


class Field(NamedTuple):
    name: str  # By which programs know it.
    title: str  # Its name, with its label in brackets if it has one.
    value: str


def fields(page: pypdfium2.PdfPage) -> list[Field]:
    """Return the fields on a page. The document's forms must be initialised."""
    # The buttons of a group share a name and a value.
    return list(dict.fromkeys(_fields(page))) if page.formenv else []


def _fields(page: pypdfium2.PdfPage) -> Iterator[Field]:
    form = page.formenv.raw
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        field = raw.FPDFPage_GetAnnot(page, index)
        try:
            if raw.FPDFAnnot_GetFormFieldType(form, field) not in _WITHOUT_VALUES:
                name = _string(raw.FPDFAnnot_GetFormFieldName, form, field)
                label = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, field)
                value = _chosen(form, field) or _string(raw.FPDFAnnot_GetFormFieldValue, form, field)
                yield Field(name, f"{name} ({label})" if label and label != name else name, value)
        finally:
            raw.FPDFPage_CloseAnnot(field)


def _chosen(form: raw.FPDF_FORMHANDLE, field: raw.FPDF_ANNOTATION) -> str:
    """Return what a list shows as chosen. Its stored value may be a code, and is only the first choice."""
    options = range(raw.FPDFAnnot_GetOptionCount(form, field))
    chosen = (number for number in options if raw.FPDFAnnot_IsOptionSelected(form, field, number))
    return "; ".join(_string(raw.FPDFAnnot_GetOptionLabel, form, field, number) for number in chosen)


def _string(getter: Callable[..., int], *arguments: object) -> str:
    buffer = ctypes.create_string_buffer(getter(*arguments, None, 0))
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), len(buffer))
    return one_line(buffer.raw[:-2].decode("utf-16-le", "replace"))
