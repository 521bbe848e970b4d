from pathlib import Path

import pytest
from skimage import data

import waldvision as wv
from waldvision import _core
from waldvision.cli import main

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the data sets in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def face():
    return wv.Detector.pretrained("face")


@pytest.fixture(scope="session")
def astronaut():
    pixels = data.astronaut()
    pixels.flags.writeable = False
    return pixels


@pytest.fixture(autouse=True)
def _restore_runtime():
    level, threads = wv.simd_level(), wv.num_threads()
    yield
    _core.cap_simd_level(level)
    wv.set_num_threads(threads)


@pytest.fixture
def run(capsys):
    """Run the command line; return its exit status, stdout and stderr."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return stopped.value.code, *capsys.readouterr()

    return run
