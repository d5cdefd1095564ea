import json
import re
import subprocess
from pathlib import Path

import nbformat
import pytest
import yaml

from tools import handouts
from tools.book_extension import repository_url

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("remote", "url"),
    [
        ("git@github.com:some-one/a.book.git", "https://github.com/some-one/a.book"),
        ("https://name:token@github.com/one/book", "https://github.com/one/book"),
        ("ssh://git@gitlab.com/one/book.git/", "https://gitlab.com/one/book"),
        ("https://example.org/github.com/one/book", None),
        ("../a/local/clone", None),
        (None, None),
    ],
)
def test_the_binder_address_comes_from_a_public_remote(remote, url, tmp_path, monkeypatch):
    monkeypatch.delenv("BOOK_REPOSITORY", raising=False)
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    if remote:
        subprocess.run(["git", "-C", tmp_path, "remote", "add", "origin", remote], check=True)
    assert repository_url(tmp_path) == url
    monkeypatch.setenv("BOOK_REPOSITORY", "https://github.com/other/fork")
    assert repository_url(tmp_path) == "https://github.com/other/fork"


def test_every_page_is_in_the_table_of_contents():
    contents = json.dumps(yaml.safe_load((ROOT / "_toc.yml").read_text()))
    pages = [page for folder in ("chapters", "docs") for page in (ROOT / folder).rglob("*.md")]
    names = {page.relative_to(ROOT).with_suffix("").as_posix() for page in pages}
    names = {name for name in names if ".ipynb_checkpoints" not in name}
    assert names == set(re.findall(r'"file": "([^"]+)"', contents))


@pytest.mark.parametrize("page", sorted(handouts.PAGES.glob("*.md")), ids=lambda page: page.stem)
def test_students_get_every_exercise_and_no_line_of_a_solution(page):
    text = page.read_text(encoding="utf-8")
    solution = re.compile(r"```\{solution-start\}.*?\{solution-end\}", re.DOTALL)
    secret = set("\n".join(solution.findall(text)).splitlines())
    secret -= set(solution.sub("", text).splitlines())
    questions, _ = handouts.split(handouts.read_page(page))
    given = "\n".join(cell.source for cell in questions.cells)
    assert secret and not secret & set(given.splitlines())
    assert given.count("### Exercise") == text.count("{exercise}") >= 2
    assert "```{" not in given and "{term}" not in given


PAGE = """\
---
kernelspec: {name: python3, display_name: Python 3, language: python}
---
```{exercise} Multiply
:label: multiply

What is six times seven?
```

```{solution-start} multiply
```

```{code-cell}
(answer := 6 * 7)
```

It is {eval}`answer`.

```{solution-end}
```
"""


def test_the_key_is_executed_and_its_numbers_are_filled_in(tmp_path):
    (tmp_path / "page.md").write_text(PAGE)
    handouts.write_handouts(tmp_path / "page.md", tmp_path)
    students, key = (nbformat.read(tmp_path / to / "page.ipynb", 4) for to in ("students", "key"))
    nbformat.validate(students)
    nbformat.validate(key)
    assert not any(cell.get("outputs") for cell in students.cells)
    assert any(cell.get("outputs") for cell in key.cells)
    assert key.cells[-1].source == "It is 42."


def test_a_solution_in_another_form_stops_the_handouts(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("```{exercise} Title\nQuestion\n```\n\n```{solution} a\nAnswer\n```\n")
    with pytest.raises(ValueError, match="solution-start"):
        handouts.read_page(page)
