import re
import runpy
import shlex
import shutil
import sys
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from support import ROOT
from toy_data import save_plates
from waldvision.data.video import writing_video

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    """Python blocks, and the lines of shell blocks that call waldvision."""
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", page.read_text(), re.DOTALL):
        if language == "python":
            yield code
        else:
            lines = (line for line in code.splitlines() if line.startswith("waldvision "))
            yield from (shlex.split(line, comments=True)[1:] for line in lines)


@pytest.fixture
def readers_files(tmp_path, monkeypatch, astronaut):
    """What the manual supposes its reader to have."""
    monkeypatch.chdir(tmp_path)
    save_plates(Path("data"))
    Path("photos").mkdir()
    for name in ("photo", "a", "photos/1", "photos/2"):
        Image.fromarray(astronaut).save(f"{name}.jpg")
    Image.fromarray(astronaut).rotate(20).save("b.jpg")
    with writing_video("clip.mp4", Fraction(25)) as append:
        for step in range(5):
            append(np.roll(astronaut, 3 * step, 1))
    for name in ("eye", "frontalface_alt2"):
        shutil.copy(f"{cv2.data.haarcascades}haarcascade_{name}.xml", tmp_path)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(examples(page))], ids=lambda page: page.stem
)
@pytest.mark.usefixtures("readers_files")
def test_the_examples_of_a_page_run(page, run):
    names = {"__name__": "__main__"}
    for example in examples(page):
        if isinstance(example, str):
            exec(example, names)
        else:
            status, _, err = run(*example)
            assert status == 0, err


def test_the_readme_and_the_site_list_every_page():
    for page in PAGES[1:]:
        if page.stem != "index":
            assert f"(docs/{page.name})" in PAGES[0].read_text()
            assert f"\n{page.stem}\n" in (ROOT / "docs/index.md").read_text()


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
