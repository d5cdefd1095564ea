"""A page may use only what the reference documents."""

import ast
import doctest
import re
from importlib import import_module
from pathlib import Path

import pytest

import adm_lib as adm

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "index.md"]
PAGES += sorted(page for folder in ("chapters", "docs") for page in (ROOT / folder).rglob("*.md"))
PAGES = [page for page in PAGES if ".ipynb_checkpoints" not in page.parts]

BLOCK = re.compile(r"^(`{3,})(?:python|pycon|\{code-cell\}.*)\n((?s:.*?))^\1$", re.MULTILINE)
OPTIONS = re.compile(r"\A(---\n(?s:.*?)\n---\n|(:.*\n)+)")
DIRECTIVE = re.compile(r"^\.\. auto(\w+):: (\S+)(\n +:members:)?", re.MULTILINE)


def documented_names():
    names = set()
    for page in ("api.md", "textbook.md"):
        for kind, name, members in DIRECTIVE.findall((ROOT / "docs" / page).read_text("utf-8")):
            names.add(name)
            if kind == "module" and members:
                names |= {f"{name}.{each}" for each in ("__all__", *import_module(name).__all__)}
    return names


DOCUMENTED = documented_names()
MODULES = {name.rpartition(".")[0] for name in DOCUMENTED}


def code_of(text):
    """A page's cells, examples and inline expressions."""
    for _, block in BLOCK.findall(text):
        if block.startswith(">>>"):
            yield from (example.source for example in doctest.DocTestParser().get_examples(block))
        elif not (code := OPTIONS.sub("", block)).lstrip().startswith("%%writefile"):
            yield code
    yield from re.findall(r"\{eval\}`([^`]+)`", text)


def undocumented(text):
    nodes = [node for code in code_of(text) for node in ast.walk(ast.parse(code))]
    used, meaning = set(), {"adm": "adm_lib"}
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                used.add(prefix + alias.name)
                meaning[alias.asname or alias.name] = prefix + alias.name

    def full_name(node):
        if isinstance(node, ast.Attribute) and (module := full_name(node.value)) in MODULES:
            return f"{module}.{node.attr}"
        return meaning.get(node.id, "") if isinstance(node, ast.Name) else ""

    used |= set(map(full_name, nodes))
    return {name for name in used if name.startswith("adm_lib")} - DOCUMENTED - MODULES


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_a_page_uses_only_documented_names(page):
    assert not undocumented(page.read_text("utf-8"))


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("from adm_lib.core.policies import Plan", "core.policies.Plan"),
        ("import adm_lib.teams.solve", "teams.solve"),
        ("from adm_lib import teams", "teams"),
        ("adm.core.limits", "core"),
        ("adm.views.drawing", "views.drawing"),
        ("from adm_lib import textbook as book\nbook.model.step", "textbook.model"),
        ("from adm_lib import cli\nprint(f'{cli.check}')", "cli.check"),
    ],
)
def test_an_internal_name_is_noticed_in_any_kind_of_block(code, name):
    session = "\n".join(f">>> {line}" for line in code.splitlines())
    for block in (
        f"python\n{code}",
        f"pycon\n{session}",
        f"{{code-cell}} ipython3\n:tags: [remove-cell]\n\n{code}",
        f"{{code-cell}}\n---\ntags: [hide-input]\n---\n{code}",
    ):
        assert undocumented(f"Text.\n\n```{block}\n```\n") == {f"adm_lib.{name}"}


def test_every_public_name_is_documented():
    for module in (adm, adm.textbook):
        assert {f"{module.__name__}.{name}" for name in module.__all__} <= DOCUMENTED
