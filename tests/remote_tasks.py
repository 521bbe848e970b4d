"""What tests send to other processes, which must be able to import it."""

import os
import signal
import threading
import time
from collections import Counter

import numpy as np

import waldvision as wv
from waldvision.parallel.threads import ordered_map

_ARRIVALS = Counter()


class Counted:
    """Tells which thread runs it, and how many copies of it that process has received."""

    def __init__(self):
        self.name, self.sent = os.urandom(8), 0

    def __getstate__(self):
        self.sent += 1
        return self.name

    def __setstate__(self, name):
        self.name, self.sent = name, 0
        _ARRIVALS[name] += 1

    def __call__(self, seconds):
        time.sleep(seconds)
        return (os.getpid(), threading.get_ident()), _ARRIVALS[self.name]


class Dying:
    """Detects, but kills its process the first time that it meets certain files."""

    def __init__(self, detector, fatal, folder):
        self.detector, self.fatal, self.folder = detector, fatal, folder

    def __call__(self, path):
        mark = self.folder / f"{path.name}.killed"
        if path.name in self.fatal and not mark.exists():
            mark.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return self.detector.detect(path)


class ThreeClasses:
    def joint_feature(self, x, y):
        return np.outer(np.eye(3)[y], x).ravel()

    def loss(self, truth, y):
        return float(truth != y)

    def argmax(self, w, x, truth):
        return int(np.argmax(w.reshape(3, -1) @ x + (truth is not None) * (np.arange(3) != truth)))


def red_box(image):
    rows, columns = np.nonzero((image == (220, 50, 40)).all(2))
    return [[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]]


def thread_counts(_):
    """The threads that the core may use, and those that nested Python work does use."""
    return wv.num_threads(), len(set(ordered_map(lambda _: threading.get_ident(), range(20))))


def stop(number):
    return next(iter(range(number, 5)))
