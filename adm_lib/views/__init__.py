"""Figures, tables, trees, graphs and listings, readable on a light or a dark page."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
