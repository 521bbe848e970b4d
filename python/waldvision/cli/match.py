"""``waldvision match``."""

import json
from itertools import compress
from pathlib import Path
from typing import Any

import click

from waldvision.cli.common import PATH, threads_option
from waldvision.data.files import check_writable, replacing
from waldvision.matching.images import MODELS, match_images
from waldvision.plot import draw_matches


@click.command()
@click.argument("first", type=PATH)
@click.argument("second", type=PATH)
@click.option("--model", type=click.Choice(MODELS), default=MODELS[0], show_default=True)
@click.option(
    "--draw", type=PATH, metavar="FILE", help="Save a picture of inliers and grown regions."
)
@click.option("--keypoints", default=8000, show_default=True, help="The most in each image.")
@click.option("--threshold", type=float, help="An inlier's greatest error, in pixels.")
@click.option("--seed", default=0, show_default=True)
@threads_option
def match(first: Path, second: Path, draw: Path | None, **options: Any) -> int:
    """Find how two photos are related, and print the matrix as JSON.

    The exit status is 1 if there is none.
    """
    if draw:
        if draw.suffix.lower() not in (".png", ".jpg", ".jpeg") or draw.resolve() in (
            first.resolve(),
            second.resolve(),
        ):
            raise ValueError(f"--draw {draw} must be a .png or .jpg other than the inputs")
        check_writable(draw)
    found = match_images(first, second, **options)
    fit = found.fit
    matrix = None if fit.matrix is None else fit.matrix.tolist()
    counts = {
        "tentative": found.tentative,
        "verified": len(fit.inliers),
        "inliers": int(fit.inliers.sum()),
    }
    click.echo(json.dumps({"status": fit.status, "matrix": matrix, **counts}))
    if draw:
        regions = list(compress(found.verification.regions or [], fit.inliers))
        with replacing(draw) as temporary:
            draw_matches(
                first, second, *found.matches[:2], fit.inliers, regions=regions, most=80
            ).save(temporary)
    return int(matrix is None)
