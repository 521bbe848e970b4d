"""Reading and writing videos through PyAV, which the ``video`` extra installs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from waldvision.data.files import StrPath, replacing
from waldvision.data.images import Pixels
from waldvision.extras import needs_extra

VIDEO_SUFFIXES = frozenset(
    {".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ogv", ".webm", ".wmv"}
)
_USUAL_RATE = Fraction(25)


@contextmanager
def _container(path: StrPath, mode: str, name: StrPath) -> Iterator[Any]:
    with needs_extra("video", f"{name}: a video"):
        import av
    open_container: Any = av.open
    try:
        # A playlist saved under a video's name must not make FFmpeg fetch anything.
        options = {"protocol_whitelist": "file"}
        with open_container(str(Path(path).absolute()), mode, options=options) as container:
            yield container
    except av.FFmpegError as error:
        verb = "read" if mode == "r" else "write"
        raise OSError(f"{name}: cannot {verb} the video: {error.strerror}") from None


def _first_stream(container: Any, path: StrPath) -> Any:
    if not container.streams.video:
        raise OSError(f"{path}: the file holds no video")
    return container.streams.video[0]


def frame_rate(path: StrPath) -> Fraction:
    with _container(path, "r", path) as container:
        return Fraction(_first_stream(container, path).average_rate or _USUAL_RATE)


def read_video(path: StrPath) -> Iterator[Pixels]:
    """Yield a video's frames as RGB, turned upright as a player would show them."""
    with _container(path, "r", path) as container:
        stream = _first_stream(container, path)
        packets = 0
        for packet in container.demux(stream):
            packets += packet.size > 0
            for frame in packet.decode():
                pixels = frame.to_ndarray(format="rgb24")
                yield np.rot90(pixels, round(frame.rotation / 90))
        # Only these containers count their packets exactly; AVI counts dropped frames too.
        if "mp4" in container.format.name and packets < stream.frames:
            raise OSError(f"{path}: the video is cut short at frame {packets} of {stream.frames}")


@contextmanager
def writing_video(path: StrPath, rate: Fraction) -> Iterator[Callable[[Pixels], None]]:
    """Yield a function that appends an RGB frame to an H.264 video."""
    with replacing(path) as temporary, _container(temporary, "w", path) as container:
        import av

        stream = container.add_stream("h264", rate=rate.limit_denominator(2**16 - 1))
        codec = stream.codec_context
        codec.options = {"preset": "veryfast"}
        started = False

        def append(pixels: Pixels) -> None:
            nonlocal started
            # Chroma at half resolution needs even sides.
            padding = [(0, side % 2) for side in pixels.shape[:2]]
            even = np.ascontiguousarray(np.pad(pixels, [*padding, (0, 0)], "edge"))
            if not started:
                codec.height, codec.width, started = *even.shape[:2], True
            container.mux(stream.encode(av.VideoFrame.from_ndarray(even, format="rgb24")))

        yield append
        container.mux(stream.encode())
