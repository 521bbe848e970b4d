import re
import runpy
import sys

import pytest

from support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
#: These speak of the reader's own files. The tutorial has a test of its own.
NOT_RUNNABLE = {"README", "training"}


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page.stem not in NOT_RUNNABLE and "```python" in page.read_text()],
    ids=lambda page: page.stem,
)
def test_the_code_of_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL):
        exec(code, names)
    assert "wv" in names


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text()):
            assert (path := page.parent / target).exists(), f"{page.name}: {target}"
            assert (
                not anchor
                or f"# {anchor.replace('-', ' ')}\n" in path.read_text().lower().replace("-", " ")
            )


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("heat_map", r"(.*optimal\n){12}$"),
        ("gaussian_and_ring", r"error 0\.0[56]"),
        ("sequential_decisions", r"mean length 9\.[34]"),
        ("multiclass", r"error 0\.0[0-5]"),
        ("chain", r"chain: 1?\d\.\d%"),
    ],
)
def test_examples_that_need_no_data(name, printed, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [name, str(tmp_path / "picture.png")])
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    assert re.match(printed, capsys.readouterr().out)
