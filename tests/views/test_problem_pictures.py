from xml.etree import ElementTree

import pytest

import adm_lib as adm
from adm_lib.views import hex_map, picture


@pytest.mark.parametrize("name", sorted(set(adm.problems.__all__) - {"random_model"}))
def test_every_gallery_problem_has_a_described_picture(name):
    svg = ElementTree.fromstring(picture(name).markup)
    assert len(svg.get("aria-label")) > 40
    assert len(svg) > 5


def test_the_hex_map_agrees_with_the_models_labels():
    for state, label in enumerate(adm.problems.predator_prey("ring").states):
        one, two, _, prey = label.replace(",", ",_").split()
        expected = f"1 is at {one}, predator 2 at {two} and the prey at {prey}".replace("_", " ")
        assert expected in hex_map(state, "ring").text


def test_pieces_on_one_hex_do_not_hide_each_other():
    discs = [shape for shape in ElementTree.fromstring(hex_map(0).markup) if "cx" in shape.attrib]
    one, two = (complex(float(disc.get("cx")), float(disc.get("cy"))) for disc in discs)
    assert abs(one - two) >= 2 * float(discs[0].get("r"))


@pytest.mark.parametrize(
    "draw",
    [lambda: hex_map(1728), lambda: hex_map(-1), lambda: hex_map(0, "x"), lambda: picture("x")],
)
def test_bad_requests(draw):
    with pytest.raises(ValueError, match=r"state|hexes|pictures"):
        draw()
