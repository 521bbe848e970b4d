"""Start-up, a run over 100,000 files, and what Dask adds on one machine. Linux only.

python benches/scale.py
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from distributed import Client
from peers.timing import print_table
from PIL import Image
from skimage import data

import waldvision as wv

_IMPORT = "import numpy, time; start = time.perf_counter(); {}; print(time.perf_counter() - start)"


def start_up() -> None:
    rows = []
    for code in (
        "import waldvision as wv",
        "import waldvision as wv; wv.Detector.pretrained('face')",
    ):
        command = [sys.executable, "-c", _IMPORT.format(code)]
        seconds = [float(subprocess.check_output(command)) for _ in range(15)]
        rows.append([f"`{code}`", f"{1e3 * np.median(seconds):.0f}"])
    print_table(["After NumPy", "Median ms"], rows)


def copies(folder: Path, count: int, size: tuple[int, int]) -> list[Path]:
    folder.mkdir()
    paths = [folder / f"{index:06}.jpg" for index in range(count)]
    for index, path in enumerate(paths):
        if index % 10_000:
            path.hardlink_to(paths[index - 1])
        else:
            Image.fromarray(data.astronaut()).resize(size).save(path, quality=90)
    return paths


def detect(*words: object, kill_after: float | None = None) -> tuple[float, float]:
    """Seconds, and the peak of resident memory in MB."""
    start, peak = time.perf_counter(), 0.0
    child = subprocess.Popen([sys.executable, "-m", "waldvision", "detect", *map(str, words)])
    while child.poll() is None:
        lines = Path(f"/proc/{child.pid}/status").read_text().splitlines()
        peak = next((int(line.split()[1]) / 1e3 for line in lines if "VmHWM" in line), peak)
        if kill_after and time.perf_counter() > start + kill_after:
            child.kill()
        time.sleep(0.02)
    assert bool(child.returncode) == bool(kill_after)
    return time.perf_counter() - start, peak


def many_files(work: Path) -> None:
    rows = []
    for count in (1000, 100_000):
        copies(folder := work / str(count), count, (320, 240))
        seconds, peak = detect(folder, "-o", work / "whole.csv")
        rows.append([f"{count:,} files of 320x240", f"{seconds:.1f}", f"{peak:.0f}"])
    detect(folder, "-o", work / "cut.csv", kill_after=0.8 * seconds)
    seconds, peak = detect(folder, "-o", work / "cut.csv", "--resume")
    assert (work / "cut.csv").read_bytes() == (work / "whole.csv").read_bytes()
    rows.append(["The same, resumed after a kill at 80%", f"{seconds:.1f}", f"{peak:.0f}"])
    print_table(["`waldvision detect`", "Seconds", "Peak MB"], rows)


def executors(work: Path) -> None:
    paths, face = copies(work / "vga", 4000, (640, 480)), wv.Detector.pretrained("face")
    photos = [np.roll(data.astronaut(), 7 * shift, 1) for shift in range(100)]
    labelled = wv.read_dataset([(photo, face.detect(photo).boxes) for photo in photos[:30]])
    jobs: dict[str, Callable[..., object]] = {
        "`detect_batch`, 4,000 files of 640x480": lambda **more: face.detect_batch(paths, **more),
        "`train_detector`, 30 photos": lambda **more: wv.train_detector(labelled, **more),
    }

    def seconds(job: Callable[..., object], threads: int, **more: object) -> str:
        wv.set_num_threads(threads)
        start = time.perf_counter()
        job(**more)
        return f"{time.perf_counter() - start:.1f}"

    cores = os.cpu_count() or 1
    rows = [[name, seconds(job, 1), seconds(job, cores)] for name, job in jobs.items()]
    for tuned in (False, True):
        if tuned:
            os.environ["MALLOC_TRIM_THRESHOLD_"] = os.environ["MALLOC_MMAP_THRESHOLD_"] = str(2**25)
        with Client(n_workers=cores, threads_per_worker=1, dashboard_address=None) as client:
            for row, job in zip(rows, jobs.values(), strict=True):
                row.append(seconds(job, cores, executor=client.get_executor()))
    print_table(
        ["Seconds", "One thread", f"{cores} threads", f"{cores} Dask workers", "With malloc set"],
        rows,
    )


if __name__ == "__main__":
    start_up()
    with tempfile.TemporaryDirectory() as folder:
        many_files(Path(folder))
        executors(Path(folder))
