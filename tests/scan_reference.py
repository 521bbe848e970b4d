"""The detector as docs/model-format.md defines it, with no tiles, lanes, queues or threads."""

import json
import math

import numpy as np
from safetensors.numpy import load

from support import overlap

#: Further cells across and down that each plane's values depend on.
REACH = [(0, 0)] * 8 + [(1, 0), (0, 1), (1, 1), (3, 3)] + [(1, 1)] * 4 + [(2, 2)] * 4
REACH += [(1, 1), (1, 1), (3, 3)]


def halve(channel):
    even = np.pad(channel, [(0, side % 2) for side in channel.shape], "edge")
    return (even[::2, ::2] + even[1::2, ::2] + even[::2, 1::2] + even[1::2, 1::2] + 2) >> 2


def channels(image):
    r, g, b = np.moveaxis(np.broadcast_to(image, (*image.shape[:2], 3)).astype(np.int64), 2, 0)
    luma = (19595 * r + 38470 * g + 7471 * b + 2**15) >> 16
    blue = (-11059 * r - 21709 * g + 32768 * b + 257 * 2**15 - 1) >> 16
    red = (32768 * r - 27439 * g - 5329 * b + 257 * 2**15 - 1) >> 16
    return [luma, halve(blue), halve(red)]


def resample(channel, first, count, ratio):
    for axis in (0, 1):
        length = channel.shape[1]
        middles = first[axis] + np.arange(count[axis]) + 0.5
        places = ((middles * ratio - 0.5) * 256 + 0.5).astype(int).clip(0, (length - 1) * 256)
        before, share = places >> 8, places & 255
        after = np.minimum(before + 1, length - 1)
        channel = ((channel[:, before] * (256 - share) + channel[:, after] * share + 128) >> 8).T
    return channel


def planes(luma, blue, red):
    def moved(plane, x, y):
        return np.roll(plane, (-y, -x), (0, 1))

    def mean(a, b):
        return (a + b + 1) >> 1

    def square(plane, step=1):
        across = mean(plane, moved(plane, step, 0))
        return mean(across, moved(across, 0, step))

    means = square(luma)[::2, ::2]
    pairs = [((0, 1), (2, 1)), ((1, 0), (1, 2)), ((0, 0), (2, 2)), ((2, 0), (0, 2))]
    edges = [square(abs(moved(luma, *a) - moved(luma, *b)))[::2, ::2] for a, b in pairs]
    block = np.array([moved(means, x, y) for x in range(4) for y in range(4)])
    spread = (16 * (block**2).sum(0) - block.sum(0) ** 2).astype(np.float32)
    return np.array(
        [
            *(luma[y::2, x::2] for y in (0, 1) for x in (0, 1)),
            *(blue, red, 0 * blue, means),
            *(mean(means, moved(means, 1, 0)), mean(means, moved(means, 0, 1))),
            *(square(means), square(square(means), 2)),
            *edges,
            *map(square, [*edges, blue, red]),
            (np.sqrt(spread) / 8).astype(np.int64),
        ]
    )


def leaves(fern, tables, xs, ys):
    total = 0
    for bit, (a, ax, ay, b, bx, by, threshold) in enumerate(fern.tolist()):
        total += (tables[a, ys + ay, xs + ax] - tables[b, ys + by, xs + bx] > threshold) << bit
    return total


def scan_level(image, scale, spec, tensors, reject):
    """Survivors as (score, box), then the windows and the evaluations."""
    window, size = np.array(spec["window"]), np.array(spec["object"])
    outside = (window - size) / 2 + spec["overhang"] * size
    first = np.ceil(-outside / 2).astype(int)
    count = np.floor((image.shape[1::-1] / np.array(scale) + outside - window) / 2) + 1 - first
    if count.min() <= 0:
        return [], 0, 0
    sources, ratio = channels(image), scale
    while ratio >= 2:
        sources, ratio = [halve(source) for source in sources], ratio / 2
    cells = count.astype(int) + window // 2
    luma = resample(sources[0], 2 * first, 2 * cells, ratio)
    tables = planes(luma, *(resample(source, first, cells, ratio) for source in sources[1:]))

    ys, xs = np.indices(count.astype(int)[::-1]).reshape(2, -1)
    scores, windows, evaluations = 0 * xs, len(xs), 0
    for fern, outputs, least in zip(tensors["ferns"], tensors["outputs"], reject, strict=True):
        evaluations += len(xs)
        scores = (scores + outputs[leaves(fern, tables, xs, ys)]).clip(-(2**15), 2**15 - 1)
        xs, ys, scores = xs[scores > least], ys[scores > least], scores[scores > least]
    offsets = np.zeros((len(xs), 4))
    for fern, outputs in zip(tensors["box_ferns"], tensors["box_outputs"], strict=True):
        offsets += outputs.T[leaves(fern, tables, xs, ys)] / 1024
    middles = (2 * (np.c_[xs, ys] + first) + window / 2 + offsets[:, :2] * size) * scale
    halves = size * np.exp(offsets[:, 2:]) * scale / 2
    boxes = np.c_[middles - halves, middles + halves]
    return list(zip(scores / 64, boxes, strict=True)), windows, evaluations


def group(survivors, spec):
    def area(box):
        return (box[2] - box[0]) * (box[3] - box[1])

    def same(a, b):
        shared = (np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])).clip(0).prod()
        return overlap(a, b) > spec["overlap"] or (
            shared > 0.7 * min(area(a), area(b)) and not spec.get("nested")
        )

    groups = []
    for score, box in survivors:
        voters = next((voters for voters in groups if same(voters[0][1], box)), None)
        if voters is None:
            groups.append([(score, box)])
        elif overlap(voters[0][1], box) > 0.5:
            voters.append((score, box))
    for voters in groups:
        scores, boxes = map(np.array, zip(*voters, strict=True))
        box = np.average(boxes, 0, np.exp((scores - scores[0]) / 4))
        yield scores[0] + spec["support"] * math.log(len(voters)), box


def detect(model_bytes, image, *, grouped):
    """Boxes, scores, labels, windows and evaluations, unclipped and with no threshold."""
    metadata = json.loads(model_bytes[8 : 8 + int.from_bytes(model_bytes[:8], "little")])
    header = json.loads(metadata["__metadata__"]["waldvision"])["header"]
    stored, step = load(model_bytes), header["scale_step"]
    lows = [spec["min_size"] / min(spec["object"]) for spec in header["classes"]]
    fitting = [
        index
        for index, (spec, low) in enumerate(zip(header["classes"], lows, strict=True))
        if (low * np.array(spec["object"]) <= np.array(image.shape[1::-1]) + 1e-6).all()
    ]
    rows, windows, evaluations = [], 0, 0
    for index in fitting:
        spec, survivors = header["classes"][index], []
        tensors = {k.split(".")[1]: v for k, v in stored.items() if k.startswith(f"{index}.")}
        reject = tensors["reject"][header["miss_rates"].index(header["miss_rate"])]
        scale = min(lows[other] for other in fitting)
        while scale <= max(image.shape[:2]):
            if lows[index] / math.sqrt(step) <= scale:
                found, tried, needed = scan_level(image, scale, spec, tensors, reject)
                survivors += found
                windows, evaluations = windows + tried, evaluations + needed
            scale *= step
        survivors.sort(key=lambda survivor: -survivor[0])
        rows += [
            (*row, spec["label"]) for row in (group(survivors, spec) if grouped else survivors)
        ]
    rows.sort(key=lambda row: -row[0])
    scores, boxes, labels = ([row[column] for row in rows] for column in range(3))
    return np.reshape(boxes, (-1, 4)), np.array(scores), labels, windows, evaluations
