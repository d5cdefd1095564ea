"""The hook through which notebooks draw the library's objects."""

from importlib import import_module


class Displayed:
    """Shows as HTML in a notebook. The drawing code loads only then."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        return import_module("adm_lib.views.display").html(self)
