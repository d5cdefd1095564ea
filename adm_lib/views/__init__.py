"""Figures, tables, trees, graphs and listings, readable on a light or a dark page."""

from .diagrams import diagram
from .listings import listing
from .markup import Html, number, side_by_side, table
from .policies import controller_graph, plan_tree
from .problems import hex_map, picture
from .style import BLUE, GOLD, GREEN, GREY, INK, ORANGE, PALETTE, PURPLE, SKY, use_style

__all__ = [
    "BLUE",
    "GOLD",
    "GREEN",
    "GREY",
    "INK",
    "ORANGE",
    "PALETTE",
    "PURPLE",
    "SKY",
    "Html",
    "controller_graph",
    "diagram",
    "hex_map",
    "listing",
    "number",
    "picture",
    "plan_tree",
    "side_by_side",
    "table",
    "use_style",
]
