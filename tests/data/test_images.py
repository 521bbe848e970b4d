import numpy as np
import pytest
from PIL import ExifTags, Image

import waldvision as wv
from support import assert_same

GREYS = np.arange(256, dtype=np.uint8).reshape(8, 32)


@pytest.mark.parametrize(
    ("orientation", "stored"),
    [
        (2, np.fliplr),
        (3, lambda a: np.rot90(a, 2)),
        (4, np.flipud),
        (5, np.transpose),
        (6, np.rot90),
        (7, lambda a: np.rot90(a, 2).T),
        (8, lambda a: np.rot90(a, -1)),
    ],
)
@pytest.mark.parametrize("suffix", ["png", "tif", "jpg"])
def test_exif_orientation_turns_images_upright(tmp_path, orientation, stored, suffix):
    exif, path = Image.Exif(), tmp_path / f"turned.{suffix}"
    exif[ExifTags.Base.Orientation] = orientation
    quality = {"quality": 100} if suffix == "jpg" else {}
    Image.fromarray(stored(GREYS)).save(path, exif=exif, **quality)
    np.testing.assert_allclose(wv.read_image(path), GREYS, atol=2)
    with Image.open(path) as image:
        np.testing.assert_allclose(wv.read_image(image), GREYS, atol=2)


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_deep_images_keep_their_range(tmp_path, bits):
    deep = np.rint(GREYS * ((2**bits - 1) / 255)).astype(np.uint16)
    Image.fromarray(deep).save(tmp_path / "deep.png")
    Image.fromarray(deep.astype(">u2")).save(tmp_path / "deep.tif")
    for image in (deep, deep.astype(np.int64), tmp_path / "deep.png", tmp_path / "deep.tif"):
        np.testing.assert_array_equal(wv.read_image(image), GREYS)


@pytest.mark.parametrize("image", [GREYS / 255, GREYS.astype(np.float32), GREYS.astype(int)])
def test_floats_and_wide_integers(image):
    np.testing.assert_array_equal(wv.read_image(image), GREYS)


@pytest.mark.parametrize(
    ("image", "error", "cause"),
    [
        (None, TypeError, "cv2.imread"),
        ([[1, 2]], TypeError, "not list"),
        (np.array([[np.nan]]), ValueError, "NaN"),
        (np.array([[-1.0, 1.0]]), ValueError, "from 0 to 1"),
        (np.array([[4000.0]]), ValueError, "from 0 to 255"),
        (np.array([[-1]]), ValueError, "integers must"),
        (np.array([["a"]]), TypeError, "must hold"),
        (np.zeros((0, 5)), ValueError, "empty"),
        (np.zeros((3, 9, 9)), ValueError, "shape"),
    ],
)
def test_bad_images_name_the_cause(image, error, cause):
    with pytest.raises(error, match=cause):
        wv.read_image(image)


def test_modes_give_true_values(tmp_path):
    palette = Image.fromarray(255 - GREYS)
    palette.putpalette(np.repeat(np.arange(255, -1, -1), 3).tolist())
    palette.save(tmp_path / "palette.png", transparency=bytes([128] * 256))
    Image.fromarray(GREYS).convert("LA").save(tmp_path / "alpha.png")
    Image.fromarray(GREYS).convert("RGBA").save(tmp_path / "rgba.png")
    Image.fromarray(GREYS).convert("CMYK").save(tmp_path / "cmyk.jpg", quality=100)
    Image.fromarray(GREYS).save(tmp_path / "really-png.jpg", "PNG")
    for path in tmp_path.iterdir():
        np.testing.assert_allclose(np.atleast_3d(wv.read_image(path))[..., 0], GREYS, atol=2)
    np.testing.assert_array_equal(wv.read_image(Image.fromarray(GREYS > 99)), 255 * (GREYS > 99))


@pytest.mark.parametrize("suffix", ["jpg", "png", "bmp", "webp"])
def test_damaged_files_are_errors_that_name_them(tmp_path, astronaut, suffix):
    path = tmp_path / f"cut.{suffix}"
    with pytest.raises(FileNotFoundError, match=path.name):
        wv.read_image(path)
    Image.fromarray(astronaut).save(path)
    whole = path.read_bytes()
    for length in (len(whole) // 2, 20, 0):
        path.write_bytes(whole[:length])
        with pytest.raises(OSError, match=path.name):
            wv.read_image(path)


def test_a_file_that_claims_too_many_pixels_is_not_decoded(tmp_path):
    (tmp_path / "bomb.pgm").write_bytes(b"P5 100000 100000 255 ")
    with pytest.raises(ValueError, match=r"bomb.pgm: over the limit"):
        wv.read_image(tmp_path / "bomb.pgm")


def test_every_form_of_an_image_detects_alike(face, astronaut, tmp_path):
    picture = Image.fromarray(astronaut)
    picture.save(tmp_path / "a.png")
    grey, rgba = np.asarray(picture.convert("L")), np.asarray(picture.convert("RGBA"))
    expected = face.detect(astronaut, threshold=-np.inf)
    strided = astronaut.repeat(2, 1)[:, ::2]
    forms = [picture, tmp_path / "a.png", grey, grey[..., None], rgba, np.asfortranarray(grey)]
    for form in [*forms, strided, astronaut / 255, astronaut[..., ::-1].copy()[..., ::-1]]:
        assert_same(face.detect(form, threshold=-np.inf), expected)
    for form in (
        astronaut[..., ::-1],
        astronaut[..., ::-1].copy(),
        rgba[..., [2, 1, 0, 3]],
        picture,
    ):
        assert_same(face.detect(form, threshold=-np.inf, bgr=True), expected)
