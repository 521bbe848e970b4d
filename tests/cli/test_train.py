import json
import re
import shlex
import signal
import subprocess
import sys
import time
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

import waldvision as wv
from toy_data import save, save_plates, scenes

TUTORIAL = Path(__file__).parents[2] / "docs" / "training.md"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_plates(tmp_path / "data")
    return tmp_path


def test_the_tutorial_runs(run, folder):
    blocks = re.findall(r"```(sh|python)\n(.*?)```", TUTORIAL.read_text(), re.DOTALL)
    results = {}
    for language, code in blocks:
        if language == "python":
            exec(code, results)
        for line in code.splitlines() if language == "sh" else ():
            program, *arguments = shlex.split(line)
            status, results[arguments[0]], err = run(*arguments)
            assert (program, status) == ("waldvision", 0), err
    assert json.loads(results["train"])["held_out"]["plate"]["objects"] == 6
    figures = json.loads(results["evaluate"])
    assert (figures["images"], figures["average_precision"]) == (
        10,
        results["result"].summary()["average_precision"],
    )
    assert figures["average_precision"] > 0.9
    assert len(list(folder.glob("out/*.png"))) == len(wv.read_dataset("found.json")) == 10
    assert not list(folder.glob("*.checkpoint"))


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.links = [], "", []
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_report_is_self_contained_and_names_stay_text(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    label, name = "<script>alert(1)</script>", "<iframe src=x>&amp;"
    data = [replace(sample, labels=np.array([label, "b"])) for sample in scenes(0, 20)]
    save(tmp_path / "data", data, name)
    assert (
        run("train", "data", "-l", label, "-o", "m", "--stages", 30, "--report", "a.html")[0] == 0
    )
    assert run("evaluate", "data", "-m", "m", "--threshold", 999, "--report", "b.html")[0] == 0
    for page in map(Page, ("a.html", "b.html")):
        assert not {"script", "iframe", "link"} & set(page.tags)
        assert page.tags.count("svg") == 4
        assert label in page.text
        assert all(link.startswith("data:image/jpeg") for link in page.links)
    assert len(page.links) >= 12
    assert name in page.text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("-o", "absent/m"), "cannot write absent/m"),
        (("-o", "data"), "it is a folder"),
        (("-o", "data/train/photo0.xml"), "exists and is no model"),
        (("-o", "m", "--report", "absent/r.html"), "cannot write"),
        (("-o", "m", "--backgrounds", "absent"), "absent"),
        (("-o", "m", "--resume"), "no checkpoint"),
        (("-o", "m", "-l", "plates"), "the data has ['letter', 'plate']"),
        (("-o", "m", "--window", "24"), "like 32x24"),
    ],
)
def test_mistakes_fail_before_training(run, folder, monkeypatch, arguments, cause):
    monkeypatch.delattr("waldvision.detect.train.plan")
    status, out, err = run("train", "data", "-q", *arguments)
    assert status != 0
    assert (out, err.count("\n")) == ("", 1)
    assert cause in err


def test_classes_can_be_merged_and_an_older_model_replaced(run, folder, face):
    face.save("m")
    assert run("train", "data", "-o", "m", "-l", "mark=plate,letter", "--stages", 5)[0] == 0
    assert wv.Detector.load("m").labels == ("mark",)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_ctrl_c_writes_the_model_so_far(folder):
    script = (
        "import signal, waldvision.cli, waldvision.detect.train as train;"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"
        "train._CHECKPOINT_SECONDS = 0.3; waldvision.cli.main()"
    )
    command = [sys.executable, "-c", script, "train", "data", "-o", "m", "--stages", "16000"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not Path("m.checkpoint").exists():
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert "add --resume" in process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert wv.Detector.load("m").to_bytes() == Path("m.checkpoint").read_bytes()
