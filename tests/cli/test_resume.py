import subprocess
import sys
import tracemalloc
from fractions import Fraction
from pathlib import Path

import pytest
from PIL import Image

import waldvision as wv
from waldvision.cli import resume, scanning
from waldvision.data.video import writing_video


@pytest.fixture(autouse=True)
def _photos(tmp_path, monkeypatch, astronaut):
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    for index in range(12):
        # Every third has no face, and so no row in a CSV file.
        top = 300 * (index % 3 == 0)
        Image.fromarray(astronaut[top:, 100 + index : 330][:200]).save(f"photos/{index:02}.jpg")


@pytest.fixture
def reads(monkeypatch):
    """The names of the images read. Reading one that is in ``fatal`` is like pressing Ctrl-C."""

    class Reads(list):
        fatal = ()

    def read(path):
        if path.name in names.fatal:
            raise KeyboardInterrupt
        names.append(path.name)
        return wv.read_image(path)

    names = Reads()
    monkeypatch.setattr(scanning, "read_image", read)
    return names


def interrupt(run, reads, *arguments):
    reads.fatal = ["07.jpg"]
    assert run("detect", "photos", *arguments)[0] == 130
    reads.fatal = ()
    reads.clear()


def contents(path):
    return (
        {one.name: one.read_text() for one in path.iterdir()} if path.is_dir() else path.read_text()
    )


@pytest.mark.parametrize("form", ["jsonl", "csv", "coco", "voc", "yolo"])
def test_a_resumed_run_equals_a_whole_one_and_repeats_nothing(run, reads, form):
    interrupt(run, reads, "-o", "cut", "--format", form)
    assert run("detect", "photos", "-o", "cut", "--format", form, "--resume") == (0, "", "")
    assert sorted(reads) == [f"{index:02}.jpg" for index in range(7, 12)]
    run("detect", "photos", "-o", "whole", "--format", form)
    assert contents(Path("cut")) == contents(Path("whole"))
    assert sorted(path.name for path in Path().iterdir()) == ["cut", "photos", "whole"]


def test_files_may_come_go_and_change(run, reads, astronaut):
    with writing_video("photos/0.mp4", Fraction(25)) as append:
        for frame in range(3):
            append(astronaut[:200, 100 + frame :][:, :200])
    interrupt(run, reads, "-o", "cut")
    Path("photos/01.jpg").rename("photos/00a.jpg")
    Path("photos/03.jpg").write_bytes(Path("photos/02.jpg").read_bytes())
    run("detect", "photos", "-o", "cut", "--resume")
    assert sorted(reads)[:3] == ["00a.jpg", "03.jpg", "07.jpg"]
    assert Path("cut").read_text() == run("detect", "photos")[1]


def test_after_failures_only_those_files_are_tried_again(run, reads):
    whole = Path("photos/05.jpg").read_bytes()
    Path("photos/05.jpg").write_bytes(whole[:500])
    assert run("detect", "photos", "-o", "out")[0] == 1
    Path("photos/05.jpg").write_bytes(whole)
    reads.clear()
    assert run("detect", "photos", "-o", "out", "--resume")[0] == 0
    assert reads == ["05.jpg"]
    assert len(Path("out").read_text().splitlines()) == 12


@pytest.mark.parametrize(
    "change",
    [("--threshold", "3"), ("--model", "kadir-brady"), ("--format", "csv"), ("--draw", "d")],
)
def test_other_settings_are_refused_and_nothing_is_lost(run, reads, change):
    interrupt(run, reads, "-o", "cut")
    before = Path("cut").read_text()
    status, _, err = run("detect", "photos", "-o", "cut", "--resume", *change)
    assert (status, Path("cut").read_text()) == (1, before)
    assert f"another {change[0]}" in err
    assert run("detect", "photos", "-o", "cut", "--resume")[0] == 0
    assert len(reads) == 5


@pytest.mark.parametrize("corrected", ["", "0 0.5 0.5 0.2 0.2\n"])
def test_resuming_keeps_corrected_labels(run, reads, corrected):
    command = "detect", "photos", "-o", "cut", "--format", "yolo"
    interrupt(run, reads, *command[2:])
    Path("cut/01.txt").write_text(corrected)
    assert "add --resume" in run(*command)[2]
    status, _, err = run(*command, "--resume")
    assert (status, Path("cut/01.txt").read_text(), len(reads)) == (0, corrected, 5)
    assert "kept cut/01.txt" in err


def test_with_nothing_to_resume_it_starts_afresh(run):
    status, _, err = run("detect", "photos", "-o", "out", "--resume")
    assert (status, len(Path("out").read_text().splitlines())) == (0, 12)
    assert "from the beginning" in err
    assert "--output" in run("detect", "photos", "--resume")[2]


def test_a_second_run_and_a_foreign_file_are_refused(run):
    with resume.kept_progress(Path("out"), {}, False):
        assert "another run is writing it" in run("detect", "photos", "-o", "out")[2]
    Path("out.progress").write_text(notes := "my own notes " * 20)
    assert "out.progress" in run("detect", "photos", "-o", "out")[2]
    assert Path("out.progress").read_text() == notes


def test_a_killed_run_can_be_resumed(run, reads):
    program = """if True:
        import os, sys
        from waldvision.cli import main, resume, scanning
        read, resume._COMMIT_SECONDS = scanning.read_image, -1
        scanning.read_image = lambda path: os._exit(9) if path.name == "07.jpg" else read(path)
        main(["detect", "photos", "-o", "cut.csv", "--threads", "1"])
    """
    assert subprocess.run([sys.executable, "-c", program]).returncode == 9
    assert run("detect", "photos", "-o", "cut.csv", "--resume")[0] == 0
    assert len(reads) == 5
    assert Path("cut.csv").read_text() == run("detect", "photos", "--format", "csv")[1]


@pytest.mark.parametrize("form", ["jsonl", "coco"])
def test_nothing_is_held_for_each_file(run, form):
    Image.new("L", (8, 8)).save("tiny.png")
    # pathlib interns names, so Python would rebuild its 1 MB table of them in some runs.
    names = [sys.intern(f"{index}.png") for index in range(2200)]

    def peak(folders):
        for index, name in enumerate(names[: 100 * folders]):
            path = Path(f"many{folders}/{index // 100}/{name}")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.hardlink_to("tiny.png")
        tracemalloc.start()
        assert run("detect", f"many{folders}", "-o", "out", "--format", form)[0] == 0
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    peak(1)
    few = peak(2)
    assert peak(22) - few < 2000 * 100
