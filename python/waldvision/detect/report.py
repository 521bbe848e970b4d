"""One self-contained HTML page on how a detector does, and where it fails."""

import base64
import io
import math
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

import numpy as np

from waldvision import _core
from waldvision.boxes import around, middles, sides
from waldvision.charts import Axis, line_chart
from waldvision.data.dataset import Sample
from waldvision.data.files import StrPath, replacing
from waldvision.detect.cascade import cascades_of
from waldvision.detect.detector import Detector
from waldvision.detect.finder import Finder
from waldvision.metrics import Evaluation, Marks

#: Pictures of each kind of mistake, and their side in pixels.
_WORST, _SIDE = 12, 150
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2330; max-width: 1040px; margin: 2em auto;
  padding: 0 1em; overflow-wrap: anywhere }
h2 { margin-top: 1.8em; border-bottom: 1px solid #d5d9e0 }
table { border-collapse: collapse } th, td { padding: .25em .7em; text-align: right }
th { overflow-wrap: normal } th:first-child, td:first-child { text-align: left; padding-left: 0 }
tr + tr { border-top: 1px solid #e4e7ec }
.row { display: flex; flex-wrap: wrap; gap: 16px } svg { width: 500px; max-width: 100% }
figure { margin: 0; width: 150px } figcaption { font-size: 12px; color: #556 }
"""


def write_report(
    path: StrPath,
    detector: Finder,
    evaluation: Evaluation,
    data: Sequence[Sample],
    *,
    title: str = "Evaluation",
) -> None:
    """Write the curves, stages and worst mistakes of an ``evaluate`` on ``data`` as HTML."""
    classes, facts = evaluation.classes, detector.facts
    header = ["class", *(name.replace("_", " ") for name in evaluation.summary())]
    rows = [[label, *own.summary().values()] for label, own in classes.items()]
    parts = [
        f"<h1>{escape(title)}</h1>",
        _table(header, rows),
        f"<p>A detection is correct from an overlap of {evaluation.overlap:g}. Recall, precision "
        "and false alarms are at the default threshold.</p>",
    ]
    cascades = cascades_of(detector.to_bytes()) if isinstance(detector, Detector) else []
    for label, own in classes.items():
        charts = _curves(own)
        for cascade in (one for one in cascades if one.spec.label == label):
            reject = [stage.reject for stage in cascade.stages[facts["miss_rate"]]]
            charts += _stages(reject, facts["info"].get("survivors", {}).get(label))
        parts.append(f'<h2>{escape(label)}</h2><div class="row">{"".join(charts)}</div>')
        if record := facts["info"].get("training", {}).get(label):
            parts.append(f"<p>Training stopped: {escape(str(record.get('stopped')))}.</p>")
        parts += _mistakes(own, data)
    page = (
        '<!DOCTYPE html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
        f"<title>{escape(title)}</title><style>{_STYLE}</style>\n" + "\n".join(parts) + "</html>\n"
    )
    with replacing(path) as temporary:
        temporary.write_text(page, encoding="utf-8", errors="replace")


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(tag: str, cells: Sequence[object]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(str(cell))}</{tag}>' for cell in cells)}</tr>"

    return f"<table>{line('th', header)}{''.join(line('td', row) for row in rows)}</table>"


def _curves(own: Evaluation) -> list[str]:
    recall, alarms = Axis("recall", 0, 1), own.false_alarms_per_image
    least = 10 ** math.floor(math.log10(0.5 / own.images))
    alarm_axis = Axis("false alarms per image", least, 10, log=True)
    shown = alarms <= alarm_axis.high
    steps = (
        np.r_[alarms[shown], alarm_axis.high],
        np.r_[own.recall[shown], own.recall_at(alarm_axis.high)],
    )
    return [
        line_chart(
            "Precision and recall",
            recall,
            Axis("precision", 0, 1),
            {"": (own.recall, own.precision)},
        ),
        line_chart("Recall against false alarms", alarm_axis, recall, {"": steps}),
    ]


def _stages(reject: Sequence[float], survivors: Any) -> list[str]:
    stages = Axis("stage", 1, max(len(reject), 10), log=True)
    scores, charts = np.array(reject) * _core.SCORE_UNIT, []
    if survivors:
        at, objects, background = np.transpose(survivors)
        shares = Axis("share still undecided", min(max(background.min(), 1e-12), 0.1), 1, log=True)
        lines = {"objects": (at, objects), "background": (at, background)}
        charts.append(line_chart("Survivors", stages, shares, lines))
    if len(active := np.flatnonzero(np.isfinite(scores))):
        axis = Axis("score", math.floor(scores[active].min()), math.floor(scores[active].max()) + 1)
        lines = {"": (active + 1, scores[active])}
        charts.append(line_chart("Rejection thresholds", stages, axis, lines))
    return charts


def _mistakes(own: Evaluation, samples: Sequence[Sample]) -> list[str]:
    missed = own.objects.select(np.flatnonzero(~own.above_threshold(own.objects))[::-1])
    alarms = own.detections.select(~own.detections.matched)
    shown = int(own.above_threshold(alarms).sum())
    return [
        f"<h3>Worst misses ({len(missed)} in all)</h3>",
        _gallery(missed, samples, "#ffd23f"),
        f"<h3>Worst false alarms ({shown} above the threshold)</h3>",
        _gallery(alarms, samples, "#ff4d5e"),
    ]


def _gallery(marks: Marks, samples: Sequence[Sample], color: str) -> str:
    from PIL import Image, ImageDraw

    figures = []
    for index, box, score in zip(marks.images[:_WORST], marks.boxes, marks.scores, strict=False):
        sample, side = samples[index], 1.8 * sides(box[None]).max()
        region = around(middles(box[None]), np.full((1, 2), side))[0]
        picture = Image.fromarray(sample.read()).transform(
            (2 * _SIDE, 2 * _SIDE),
            Image.Transform.EXTENT,
            region.tolist(),
            Image.Resampling.BILINEAR,
        )
        picture, data = picture.reduce(2).convert("RGB"), io.BytesIO()
        edges = (box - np.tile(region[:2], 2)) * _SIDE / side
        ImageDraw.Draw(picture).rectangle(edges.tolist(), outline=color, width=2)
        picture.save(data, "JPEG", quality=85)
        encoded = base64.b64encode(data.getvalue()).decode()
        name = sample.path.name if sample.path else f"image {index}"
        verdict = f"score {score:.1f}" if np.isfinite(score) else "no box on it"
        figures.append(
            f'<figure><img alt="" src="data:image/jpeg;base64,{encoded}">'
            f"<figcaption><b>{verdict}</b><br>{escape(name)}</figcaption></figure>"
        )
    return f'<div class="row">{"".join(figures)}</div>' if figures else "<p>None.</p>"
