"""Executors change where the work is done, and never its result."""

import multiprocessing
import os
import threading
import time
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pytest
from distributed import Client, LocalCluster
from PIL import Image

import waldvision as wv
from remote_tasks import Counted, Dying, ThreeClasses, red_box, stop, thread_counts
from support import assert_same
from toy_data import save, scenes
from waldvision.parallel.remote import spread
from waldvision.parallel.threads import ordered_map
from waldvision.structured import StructuredSVM

SAVED = Path(__file__).parent / "saved"
QUICK = {"stages": 60, "progress": False}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
        "local_directory": str(tmp_path_factory.mktemp("dask")),
    }
    with LocalCluster(**options) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture(scope="module", params=["dask", "processes", "threads"])
def executor(request):
    if request.param == "dask":
        yield request.getfixturevalue("client").get_executor()
    elif request.param == "threads":
        with ThreadPoolExecutor(2) as pool:
            yield pool
    else:
        with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
            yield pool


class Watched(Executor):
    def __init__(self, inner):
        self.inner, self.mined = inner, False

    def submit(self, call):
        # Only mining sends arguments with its jobs.
        self.mined |= bool(call._arguments)
        return self.inner.submit(call)


@pytest.fixture
def photos(tmp_path, monkeypatch, astronaut):
    """Relative paths, in a folder that is not the workers' own."""
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    paths = [f"photos/{index:02}.png" for index in range(24)]
    for index, path in enumerate(paths):
        Image.fromarray(astronaut[:220, 100 + 3 * index : 330]).save(path, compress_level=1)
    return paths


@pytest.mark.parametrize(
    "model",
    [
        Path(wv.__file__).parent / "models" / "face.safetensors",
        SAVED / "localizer.safetensors",
        Path(cv2.data.haarcascades) / "haarcascade_frontalface_alt2.xml",
    ],
    ids=["detector", "localizer", "cascade"],
)
def test_batches_equal_single_calls(executor, photos, model):
    finder, images = wv.load_model(model), [*photos[:6], wv.read_image(photos[0])]
    options = {"threshold": -np.inf, "min_size": 30}
    alone = [finder.detect(image, **options) for image in images]
    assert sum(map(len, alone))
    for chosen in (executor, None):
        batch = finder.detect_batch(iter(images), executor=chosen, **options)
        for pair in zip(batch, alone, strict=True):
            assert_same(*pair)


def test_a_workers_error_names_the_file(executor, photos, face):
    with pytest.raises(FileNotFoundError, match=r"absent\.png"):
        face.detect_batch([*photos, "absent.png"], executor=executor)


def test_frames_from_one_reused_buffer_are_told_apart(executor, astronaut, face):
    def camera():
        buffer = np.empty_like(astronaut)
        for step in range(9):
            buffer[:] = np.roll(astronaut, 9 * step, 1)
            yield buffer

    alone = list(map(face.detect, camera()))
    for chosen in (executor, None):
        for pair in zip(face.detect_batch(camera(), executor=chosen), alone, strict=True):
            assert_same(*pair)
    kept = wv.read_dataset((frame, []) for frame in camera())
    assert_same(face.detect(kept[0].read()), alone[0])


def test_stop_iteration_in_a_job_drops_no_results_quietly(executor):
    for chosen, threads in ((executor, 2), (None, 2), (None, 1)):
        wv.set_num_threads(threads)
        with pytest.raises(RuntimeError, match="StopIteration"):
            list(spread(stop, range(9), chosen))


def test_a_task_that_cannot_travel_shows_its_own_error(client):
    with pytest.raises(TypeError, match="lock"):
        list(spread(partial(print, threading.Lock()), [1], client.get_executor()))


def test_training_gives_the_same_model(executor):
    data, watched = scenes(1, 30), Watched(executor)
    alone = wv.train_detector(data, "ring", **QUICK)
    assert wv.train_detector(data, "ring", executor=executor, **QUICK).facts == alone.facts
    assert wv.train_detector(data, "ring", executor=watched, **QUICK).to_bytes() == alone.to_bytes()
    assert watched.mined


def test_emulation_gives_the_same_model(executor, tmp_path):
    images = [one.read() for one in scenes(2, 24, ["ring"])]
    alone = wv.emulate(red_box, images, **QUICK)
    spread_out = wv.emulate(red_box, images, executor=executor, cache=tmp_path, **QUICK)
    assert len(list(tmp_path.iterdir())) == len(images)
    assert_same(*(one.detect(images[0], threshold=-np.inf) for one in (alone, spread_out)))


@pytest.mark.parametrize("solver", ["n-slack", "1-slack", "frank-wolfe"])
def test_the_structured_svm_gives_the_same_weights(executor, solver):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=40).tolist()
    X = rng.normal(0, 0.5, (40, 3)) + np.eye(3)[y]
    alone, spread_out = (
        StructuredSVM(ThreeClasses(), solver=solver, tol=0.05).fit(X, y, executor=chosen)
        for chosen in (None, executor)
    )
    np.testing.assert_array_equal(alone.coef_, spread_out.coef_)
    assert spread_out.predict(X, executor=executor) == alone.predict(X)


def test_a_localizer_is_the_same(client):
    options = {"words": 32, "C": 1, "mirror": False, "progress": False}
    alone, spread_out = (
        wv.train_localizer(scenes(3, 12), "ring", executor=chosen, **options)
        for chosen in (None, client.get_executor())
    )
    assert alone.to_bytes() == spread_out.to_bytes()


def test_a_task_travels_to_a_worker_and_not_with_each_call(executor, request):
    task = Counted()
    answers = list(spread(task, [0.04] * 60, executor))
    assert len({worker for worker, _ in answers}) == 2
    is_dask = request.node.callspec.params["executor"] == "dask"
    assert max(copies for _, copies in answers) <= (1 if is_dask else 3)
    assert task.sent <= (1 if is_dask else 5)


def test_dask_workers_are_left_clean(client, photos, face):
    face.detect_batch(photos, executor=client.get_executor())
    with pytest.raises(OSError, match="absent"):
        face.detect_batch(["absent.png"], executor=client.get_executor())
    plugins = client.run(lambda dask_worker: list(dask_worker.plugins))
    assert not [name for names in plugins.values() for name in names if "waldvision" in name]


def test_a_call_keeps_to_one_thread(executor):
    wv.set_num_threads(4)
    assert set(spread(thread_counts, range(8), executor)) == {(1, 1)}
    assert wv.num_threads() == 4


@pytest.mark.parametrize(("jobs", "each"), [(1, 4), (2, 2), (9, 1)])
def test_local_jobs_divide_the_threads(jobs, each):
    wv.set_num_threads(4)
    assert set(ordered_map(lambda _: wv.num_threads(), range(jobs))) == {each}


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("good", [0, 1, 2, 200])
def test_results_before_an_error_arrive(threads, good):
    def broken_source():
        yield from range(1, good + 1)
        raise ZeroDivisionError

    wv.set_num_threads(threads)
    for jobs in (broken_source(), [*range(1, good + 1), 0, 5]):
        results = []
        with pytest.raises(ZeroDivisionError):
            results.extend(ordered_map(lambda job: job * job // job, jobs))
        assert results == list(range(1, good + 1))


def test_other_things_are_no_executor(client, face):
    with pytest.raises(TypeError, match=r"get_executor\(\), not Client"):
        face.detect_batch([np.zeros((9, 9))], executor=client)


def test_commands_take_a_scheduler(client, run, photos):
    Path("photos/broken.jpg").write_text("no image")
    scheduler = "--scheduler", client.scheduler.address
    for command in (("detect", "photos", "--draw", "out"), ("propose", *photos[:3])):
        status, out, _ = run(*command, *scheduler)
        assert len(list(Path("out").iterdir())) == len(photos)
        assert (status, out) == run(*command)[:2]
    save(Path("data"), scenes(1, 30))
    for name, more in (("alone", ()), ("spread", scheduler)):
        assert run("train", "data", "-l", "ring", "--stages", 40, "-o", name, *more)[0] == 0
    assert Path("alone").read_bytes() == Path("spread").read_bytes()
    evaluate = "evaluate", "data", "-m", "alone"
    assert run(*evaluate, *scheduler) == run(*evaluate)
    assert (
        run("emulate", "data", "--teacher", "alone", "--stages", 20, "-o", "e", *scheduler)[0] == 0
    )


def test_nothing_is_lost_when_workers_are_killed(client, photos, face, tmp_path):
    before = set(client.run(os.getpid).values())
    fatal = {Path(photos[index]).name for index in (5, 17)}
    found = list(spread(Dying(face, fatal, tmp_path), photos, client.get_executor()))
    for pair in zip(found, face.detect_batch(photos), strict=True):
        assert_same(*pair)
    assert {int(path.read_text()) for path in tmp_path.glob("*.killed")} & before
    assert len(list(tmp_path.glob("*.killed"))) == 2
    client.wait_for_workers(2)


def test_a_restart_is_a_plain_error(client):
    results = spread(time.sleep, [0.05] * 200, client.get_executor())
    for _ in range(9):
        next(results)
    client.restart()
    with pytest.raises(ConnectionError, match="restarted"):
        list(results)
