import json
import zlib

import numpy as np
import pytest
import safetensors
import safetensors.numpy

import waldvision as wv

TABLES = ("ferns", "outputs", "reject", "box_ferns", "box_outputs")


def forged(face, tmp_path, change):
    """The face model, changed and given a right checksum, as an attacker would."""
    face.save(tmp_path / "face")
    with safetensors.safe_open(tmp_path / "face", "numpy") as file:
        metadata = json.loads(file.metadata()["waldvision"])
        tables = {name: file.get_tensor(f"0.{name}") for name in TABLES}
    change(metadata, metadata["header"]["classes"][0], tables)
    content = json.dumps(metadata["header"]).encode() + b"".join(
        bytes(tables[name]) for name in sorted(tables)
    )
    metadata["checksum"] = zlib.crc32(content)
    tensors = {f"0.{name}": table for name, table in tables.items()}
    return safetensors.numpy.save(tensors, {"waldvision": json.dumps(metadata)})


def test_a_file_written_by_the_documented_format_loads(face, tmp_path):
    assert wv.Detector.load(forged(face, tmp_path, lambda *_: None)).to_bytes() == face.to_bytes()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda m, c, t: np.put(t["ferns"], 0, 23), "outside its window or planes"),
        (lambda m, c, t: np.put(t["ferns"], 1, 200), "outside its window or planes"),
        (lambda m, c, t: np.put(t["box_ferns"], 5, 64), "outside its window or planes"),
        (lambda m, c, t: np.put(t["ferns"], [0, 1, 2], [4, 0, 0]), "outside its window or planes"),
        (lambda m, c, t: t.update(outputs=t["outputs"][1:]), "wrong type or shape"),
        (lambda m, c, t: t.update(reject=t["reject"].astype(np.int32)), "wrong type or shape"),
        (lambda m, c, t: t.update(extra=np.zeros(1)), "belong to no class"),
        (lambda m, c, t: c.update(window=[2**40, 24]), "sides must be even"),
        (lambda m, c, t: c.update(window=[8, 8], object=[8, 8]), "outside its window"),
        (lambda m, c, t: c.update(object=[1e-9, 20]), "object box"),
        (lambda m, c, t: c.update(min_size=1e-9), "min_size"),
        (lambda m, c, t: m["header"].update(scale_step=1.0), "scale step"),
        (lambda m, c, t: m["header"].update(miss_rate=0.987), "miss rates"),
        (lambda m, c, t: m.update(format_version=2), "upgrade waldvision"),
    ],
)
def test_hostile_files_are_refused_with_the_cause(face, tmp_path, change, cause):
    with pytest.raises(ValueError, match=cause):
        wv.Detector.load(forged(face, tmp_path, change))


def test_a_flipped_bit_or_a_cut_is_noticed(face):
    whole, rng = face.to_bytes(), np.random.default_rng(0)
    for place in [*range(0, 3000, 7), *rng.integers(len(whole), size=100)]:
        damaged = bytearray(whole)
        damaged[place] ^= 1 << int(rng.integers(8))
        for data in (damaged, whole[:place]):
            with pytest.raises(ValueError, match="not a usable waldvision model"):
                wv.Detector.load(data)


def test_other_files_are_refused_by_name(tmp_path):
    (tmp_path / "page").write_text("<!DOCTYPE html><title>face.safetensors</title>")
    safetensors.numpy.save_file({"weight": np.zeros(3)}, tmp_path / "network")
    with pytest.raises(ValueError, match=r"page: .*not a safetensors file"):
        wv.Detector.load(tmp_path / "page")
    with pytest.raises(ValueError, match=r"network: .*another program"):
        wv.Detector.load(tmp_path / "network")
    with pytest.raises(FileNotFoundError, match="absent"):
        wv.Detector.load(tmp_path / "absent")
    with pytest.raises(ValueError, match=r"choose from .*face"):
        wv.Detector.pretrained("cat")


def test_save_and_load_under_any_name(face, tmp_path):
    path = tmp_path / "顔 v1.2.safetensors"
    path.write_text("older")
    face.save(str(path))
    assert wv.Detector.load(path).to_bytes() == face.to_bytes()
    assert list(tmp_path.iterdir()) == [path]
    with pytest.raises(OSError, match=r"cannot write .*absent"):
        face.save(tmp_path / "absent" / "model")
