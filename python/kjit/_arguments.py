"""Sorting a call's keywords into arrays, options and other values."""

from collections.abc import Mapping
from typing import Any

from ._errors import InputError
from ._kinds import Kind, kind_of
from ._views import HOST, Form, View
from ._words import OPTIONS


class Arguments:
    __slots__ = ("converted", "gpu", "kind", "options", "values", "views", "workspace")

    def __init__(self, keywords: Mapping[str, Any], options: frozenset[str] = OPTIONS) -> None:
        self.views: dict[str, View] = {}
        self.values: dict[str, Any] = {}  # the spec's keys, and a run's scalars
        self.options: dict[str, Any] = {}
        self.converted: list[str] = []  # sparse matrices that were not in CSR form
        self.kind: Kind | None = None  # of the first array whose library can make more
        self.gpu: int | None = None  # that the arrays are on, or HOST; None if there are none

        for name, value in keywords.items():
            kind = kind_of(value.__class__)
            if parts := _csr_parts(value):
                self._add_matrix(name, value.shape, parts)
                if getattr(value, "format", "csr") != "csr":
                    self.converted.append(name)
            elif kind:
                self._add(name, value, kind)
            elif value is not None:
                (self.options if name in options else self.values)[name] = value
        self.workspace = self.views.pop("workspace", None)

    def _add(self, name: str, array: Any, kind: Kind) -> None:
        try:
            view = self.views[name] = kind.view(array)
        except (BufferError, RuntimeError) as error:
            raise InputError(f"array '{name}': {error}") from None
        if self.gpu not in (None, view.form.gpu):
            first = next(iter(self.views))
            raise InputError(f"'{first}' is {place(self.gpu)}, and '{name}' is {place(view.form.gpu)}")
        self.gpu = view.form.gpu
        if not (self.kind and self.kind.can_allocate):
            self.kind = kind

    def _add_matrix(self, name: str, shape: tuple[int, ...], parts: tuple[Any, ...]) -> None:
        for suffix, part in zip(("offsets", "columns", "values"), parts, strict=True):
            self._add(f"{name}_{suffix}", part, kind_of(part.__class__) or Kind())
        self.views[name] = View(Form("u8", tuple(shape), None, HOST, True), 0, None)


def place(gpu: int | None) -> str:
    return "in host memory" if gpu == HOST else f"on cuda:{gpu}"


def _csr_parts(value: Any) -> tuple[Any, ...] | None:
    """The offsets, columns and values of a sparse matrix of SciPy's, CuPy's or PyTorch's."""
    if hasattr(value, "tocsr"):
        matrix = value.tocsr()
        return matrix.indptr, matrix.indices, matrix.data
    if getattr(value, "is_sparse_csr", False):
        return value.crow_indices(), value.col_indices(), value.values()
    return None
