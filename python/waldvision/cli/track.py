"""``waldvision track``."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import click
import numpy as np

import waldvision
from waldvision import tracking
from waldvision.cli.common import PATH, quiet_option, threads_option
from waldvision.data.images import Pixels
from waldvision.data.video import frame_rate, read_video, writing_video
from waldvision.detect.detections import Detections
from waldvision.detect.export import Record, format_for, write_records
from waldvision.parallel.progress import progress_bar


def _boxes(_: click.Context, __: click.Parameter, texts: Sequence[str]) -> list[list[float]]:
    try:
        return [
            [left, top, right, bottom]
            for left, top, right, bottom in (
                map(float, text.replace(",", " ").split()) for text in texts
            )
        ]
    except ValueError:
        raise click.BadParameter("write it like 10,20,60,90: left, top, right, bottom") from None


@click.command()
@click.argument("video", type=PATH)
@click.option(
    "--box",
    "boxes",
    multiple=True,
    required=True,
    callback=_boxes,
    metavar="L,T,R,B",
    help="A target in the first frame; repeat for more.",
)
@click.option("-o", "--output", type=PATH, help="A .csv or .jsonl file, in place of stdout.")
@click.option("--draw", type=PATH, metavar="FILE", help="Save the video with the boxes drawn.")
@threads_option
@quiet_option
def track(
    video: Path, boxes: list[list[float]], output: Path | None, draw: Path | None, quiet: bool
) -> None:
    """Follow targets through a video. Labels number them from 0, and scores are confidences.

    A frame has no box for a target that is lost.
    """
    if output and output.suffix.lower() not in (".csv", ".jsonl"):
        raise ValueError(f"--output {output} must end in .csv or .jsonl")
    if draw and draw.resolve() == video.resolve():
        raise ValueError(f"--draw {draw} is the input; choose another name")
    labels = np.arange(len(boxes)).astype(str)

    pixels: Pixels

    def frames() -> Iterator[Pixels]:
        """Leaves each in ``pixels`` too. ``itertools.tee`` would hold on to dozens."""
        nonlocal pixels
        for frame in read_video(video):
            yield (pixels := frame)

    def records() -> Iterator[Record]:
        with ExitStack() as stack, progress_bar(False if quiet else None, unit="frame") as bar:
            append = stack.enter_context(writing_video(draw, frame_rate(video))) if draw else None
            for index, targets in enumerate(tracking.track(frames(), boxes)):
                every = Detections(
                    np.array([one.box for one in targets]),
                    np.array([one.confidence for one in targets]),
                    labels,
                )
                found = every.select(np.array([not one.lost for one in targets]))
                if append:
                    append(np.asarray(waldvision.plot.draw_detections(pixels, found)))
                bar.update()
                yield Record(video, (pixels.shape[1], pixels.shape[0]), found, index)

    write_records(records(), output, format_for(output, None), labels.tolist())
