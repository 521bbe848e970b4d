import json
import struct
import warnings

import numpy as np
import pytest
from PIL import ExifTags, Image

import waldvision as wv

BOX = [10, 20, 40, 50]


@pytest.fixture
def put(tmp_path, monkeypatch):
    """Write text, bytes or, given neither, a 100x80 image, under the working folder."""
    monkeypatch.chdir(tmp_path)

    def put(name, content=None, size=(100, 80), **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            Image.new("L", size).save(path, **options)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return put


def read(*arguments, **options):
    """The data set and its notes, each of which must also be shown."""
    with warnings.catch_warnings(record=True) as shown:
        warnings.simplefilter("always")
        data = wv.read_dataset(*arguments, **options)
    assert len(shown) == bool(data.notes)
    assert all(text in str(shown[0].message) for text in data.notes)
    return data, {text: note.count for text, note in data.notes.items()}


def boxes(data):
    return [sample.boxes.round(3).tolist() for sample in data]


def voc(*objects, size=(100, 80), name="a.jpg", prolog=""):
    head = f"<filename>{name}</filename>"
    head += f"<size><width>{size[0]}</width><height>{size[1]}</height></size>"
    return f"{prolog}<annotation>{head}{''.join(objects)}</annotation>"


def voc_object(left=11, top=21, right=40, bottom=50, name="cat", extra=""):
    edges = f"<ymax>{bottom}</ymax><xmin>{left}</xmin><xmax>{right}</xmax><ymin>{top}</ymin>"
    return f"<object>{extra}<bndbox>{edges}</bndbox><name>{name}</name></object>"


def coco(name="a.jpg", annotations=None, **image):
    annotations = annotations or [{"image_id": 0, "category_id": 7, "bbox": [10, 20, 30, 30]}]
    categories = [{"id": 0, "name": "parent"}, {"id": "7", "name": "cat"}]
    images = [{"id": "0", "file_name": name, **image}]
    return json.dumps({"images": images, "annotations": annotations, "categories": categories})


def imglab(name="a.jpg", box="<box top='20' left='10' width='30' height='30'/>"):
    return f"<dataset><images><image file='{name}'>{box}</image></images></dataset>"


YOLO = "0 0.25 0.4375 0.3 0.375\n"
WRITERS = {
    "voc": ("{stem}.xml", lambda name: voc(voc_object(), name=name)),
    "coco": ("labels.json", coco),
    "imglab": ("labels.xml", imglab),
    "yolo": ("{stem}.txt", lambda name: YOLO),
    "opencv": ("info.dat", lambda name: f"\n{name} 1 10 20 30 30\n\n"),
    "csv": ("boxes.csv", lambda name: f"file,xmin,ymin,xmax,ymax\n{name},10,20,40,50\n"),
}


@pytest.mark.parametrize("form", WRITERS)
@pytest.mark.parametrize(("images", "labels"), [("", ""), ("images/", "labels/"), ("sub/", "sub/")])
@pytest.mark.parametrize("written", ["{}", "C:\\Users\\me\\old\\{}", "/gone/{}"])
def test_awkward_names_stale_paths_bom_and_crlf(put, form, images, labels, written):
    stem, (file, text) = "é 猫 images-1.v2", WRITERS[form]
    image = put(f"data/{images}{stem}.JPG")
    content = "\ufeff" + text(written.format(image.name)).replace("\n", "\r\n")
    file = put(f"data/{labels}{file.format(stem=stem)}", content)
    for given in [
        "data",
        image.parents[bool(images)],
        file.parent,
        *([] if form == "yolo" else [file]),
    ]:
        data, notes = read(given)
        assert (data.format, boxes(data), notes) == (form, [[BOX]], {})
        assert data[0].path.samefile(image)
        assert data[0].size == data[0].read().shape[::-1] == (100, 80)


@pytest.mark.parametrize("form", ["coco", "yolo", "opencv", "csv"])
def test_undecodable_text_names_the_file(put, form):
    put("a.jpg")
    file, text = WRITERS[form]
    file = put(file.format(stem="a"), text("a.jpg").encode() + b"\xe9")
    with pytest.raises(ValueError, match=rf"{file.name}: not UTF-8"):
        wv.read_dataset(".")


def test_xml_is_decoded_by_its_declaration(put):
    put("a.jpg")
    prolog = "<?xml version='1.0' encoding='ISO-8859-1'?>"
    put("a.xml", voc(voc_object(name="café"), prolog=prolog).encode("latin-1"))
    assert wv.read_dataset(".").counts == {"café": 1}
    put("a.xml", voc(voc_object())[:-9])
    with pytest.raises(ValueError, match=r"a\.xml: not well-formed"):
        wv.read_dataset(".")


def test_missing_and_ambiguous_images_are_errors(put):
    put("labels.json", coco("/old/day/a.jpg"))
    with pytest.raises(FileNotFoundError, match=r"labels\.json, image 0: cannot find"):
        wv.read_dataset("labels.json")
    put("one/a.jpg"), put("two/a.jpg")
    with pytest.raises(ValueError, match=r"could be .*one.* or .*two"):
        wv.read_dataset("labels.json")
    put("day/a.jpg")
    assert wv.read_dataset("labels.json")[0].path.parent.name == "day"


def test_repairs_are_made_and_counted(put):
    put("a.jpg"), put("empty.jpg"), put("unlabelled.jpg"), put("empty.xml", voc(size=(0, 0)))
    part = "<part><name>head</name><bndbox><xmin>1</xmin></bndbox></part>"
    objects = [
        voc_object(extra=part),
        voc_object(),
        voc_object(60, 70, 51.5, 61),
        voc_object(0, 0, 103, 9),
        voc_object(5, 5, 5, 9),
        voc_object(200, 5, 300, 9),
        voc_object(1, 1, 9, 9, extra="<difficult>1</difficult>"),
    ]
    put("a.xml", voc(*objects, name="renamed since.jpg"))
    data, notes = read(".")
    assert boxes(data) == [[BOX, [50.5, 60, 60, 70], [0, 0, 100, 9]], []]
    assert data[0].ignored.tolist() == [[0, 0, 9, 9]]
    assert notes == {
        "duplicate boxes dropped": 1,
        "boxes whose reversed corners were reordered": 1,
        "boxes clipped to their image": 1,
        "empty boxes dropped": 1,
        "boxes outside their image dropped": 1,
        "images with no labels left out": 1,
    }


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["png", "tif", "jpg"])
def test_the_stated_size_tells_which_frame_boxes_are_in(put, orientation, suffix):
    stored, exif, name = np.zeros((80, 100), np.uint8), Image.Exif(), f"a.{suffix}"
    stored[20:50, 10:40], exif[ExifTags.Base.Orientation] = 255, orientation
    Image.fromarray(stored).save(name, exif=exif)
    rows, columns = np.nonzero(wv.read_image(name) > 127)
    upright = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    size = wv.read_image(name).shape[::-1]
    cases = [(voc_object(upright[0] + 1, upright[1] + 1, *upright[2:]), size)]
    for item, stated in cases + [(voc_object(), (100, 80))] * (orientation > 4):
        put("a.xml", voc(item, size=stated))
        data, _ = read(".")
        assert (boxes(data), data[0].size) == ([[upright]], size)
    put("a.xml", voc(voc_object(), size=(50, 40)))
    with pytest.raises(ValueError, match=r"a\.xml: the labels are for a 50x40 image"):
        wv.read_dataset(".")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.xml",
            voc(
                "<object><robndbox><cx>25</cx><cy>35</cy><w>20</w><h>10</h><angle>1.5707963</angle></robndbox></object>"
            ),
        ),
        (
            "a.json",
            coco(annotations=[{"image_id": 0, "category_id": 7, "bbox": [25, 35, 20, 10, 90]}]),
        ),
        ("b.xml", imglab(box="<box left='15' top='30' width='20' height='10' angle='1.5707963'/>")),
        ("a.txt", "0 .25 .3125 .3 .4375 .25 .5625 .2 .4375"),
    ],
)
def test_rotated_boxes_become_the_box_around_them(put, name, text):
    put("a.jpg"), put(name, text)
    data, notes = read(".")
    assert boxes(data) == [[[20, 25, 30, 45]]]
    assert "rotated" in next(iter(notes))


def test_coco_crowds_masks_and_polygons(put):
    put("a.jpg")
    common = {"image_id": 0.0, "category_id": 7}
    annotations = [
        {**common, "bbox": [10, 20, 30.0, 30], "iscrowd": None},
        {
            **common,
            "bbox": [0, 0, 9, 9],
            "iscrowd": 1,
            "segmentation": {"counts": "0a", "size": [80, 100]},
        },
        {**common, "segmentation": [[1, 2, 7, 2, 4, 8]]},
        {**common, "image_id": 5, "bbox": [1, 1, 1, 1]},
    ]
    data, notes = read(put("a.json", coco(annotations=annotations, width=None, height=0)))
    assert (boxes(data), data.counts, len(data[0].ignored)) == (
        [[BOX, [1, 2, 7, 8]]],
        {"cat": 2},
        1,
    )
    assert list(notes.values()) == [1]
    with pytest.raises(ValueError, match=r"no box is labelled 'parent'; the data has \['cat'\]"):
        data.classes("parent")


@pytest.mark.parametrize("names", ["names: [no, '007']", "names:\n  1: 007\n  0: no"])
def test_yolo_layout_and_rows(put, names):
    put("set/data.yaml", f"path: /content/set\ntrain: ../day/images\nval: night/images\n{names}\n")
    for name in (
        "day/images/images-18",
        "day/images/empty",
        "day/images/missing",
        "night/images/a",
    ):
        put(f"set/{name}.jpg")
    put("set/day/labels/images-18.txt", "0 .25 .4375 .3 .375 0.9\n\n1 0.5 0.4999995 1.0004 1\n")
    put("set/day/labels/empty.txt", ""), put("set/night/labels/a.txt", YOLO)
    for given in ("set", "set/data.yaml"):
        data, notes = read(given, "train")
        assert boxes(data) == [[], [BOX, [0, 0, 100, 80]]]
        assert data[1].labels.tolist() == ["no", "007"]
        assert notes == {"images with no labels left out": 1}
        assert [sample.path.name for sample in wv.read_dataset(given, "valid")] == ["a.jpg"]


def test_yolo_classes_txt_holds_no_boxes(put):
    put("a.jpg"), put("a.txt", YOLO), put("classes.txt", "big cat\ndog\n")
    assert wv.read_dataset(".").counts == {"big cat": 1}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.txt", YOLO + "0 25 35 30 30", r"a\.txt, line 2: 35 is no fraction"),
        ("a.txt", "0 .1 .2", "line 1: a YOLO line is"),
        ("a.txt", "0 .1 .2 nan .3", "line 1: a coordinate must be a number"),
        ("info.dat", "a.jpg 0\na.jpg 2 1 2 3 4", r"info\.dat, line 2: a count of 2 needs 8"),
        ("a.xml", voc(voc_object(left="")), "object 1: <xmin> of <bndbox> must be a number"),
        ("a.json", coco(annotations=[{"image_id": 0, "category_id": 3}]), "category_id 3"),
        ("a.json", coco()[:-5], "not valid JSON"),
        ("a.csv", "file,a,b,c,d\na.jpg,1,2,3,4", "columns do not say.*file,a,b,c,d"),
        ("a.csv", "file,x,y,width,height\na.jpg,9,9,100,80", "x, y, width, height.*image's size"),
        ("a.csv", "file;x;y;w;h\na.jpg;1.024;9;9;9", "1.024 could be a decimal or thousands"),
        ("a.csv", "file,x,y,w,h\na.jpg,1,5,9,9,9", "line 2: more cells than columns"),
        ("a.csv", "file,x,y,w,h\na.jpg,1,,9,9", "line 2: column y must be a number"),
        ("a.vec", b"<html>" * 9, "not a .vec file"),
    ],
)
def test_errors_name_the_place_and_the_cause(put, name, text, cause):
    put("a.jpg"), put(name, text)
    with pytest.raises(ValueError, match=cause):
        wv.read_dataset("." if name == "a.txt" else name)


@pytest.mark.parametrize(
    "text",
    [
        "filename,width,height,class,xmin,ymin,xmax,ymax\na.jpg,100,80,cat,10,20,40,50\nb.jpg,,,,,,,",
        "My boxes\n\nLabel;Image Path;X (px);Y (px);W;H\n"
        ';;;;;\n"cat";a.jpg;10,0;20;30,00;30\n;b.jpg',
        "sep=|\nfile|animal|x0|y0|x1|y1\na.jpg|cat|10|20|40|50\nb.jpg",
        "image\tname\tx_center\ty_center\tw\th\na.jpg\tcat\t0.25\t0.4375\t0.3\t0.375\nb.jpg",
        "label_name, bbox_x, bbox_y, bbox_width, bbox_height, image_name\n"
        "cat, 10, 20, 30, 30, a.jpg\n,,,,,b.jpg",
    ],
)
def test_csv_as_people_save_it(put, text):
    put("a.jpg"), put("b.jpg"), put("boxes.CSV", text)
    data = wv.read_dataset(".")
    assert (boxes(data), data.counts) == ([[BOX], []], {"cat": 1})


def test_imglab_ignored_and_unnamed_boxes(put):
    put("photos/a.jpg")
    items = "<box top='-4' left='0' width='9' height='9' ignore='1'/>"
    items += "<box top='20' left='10' width='30' height='30'><part name='eye' x='1' y='1'/></box>"
    data, _ = read(put("lists/training.xml", imglab("../photos/a.jpg", items)))
    assert (boxes(data), data[0].ignored.tolist(), data[0].split) == (
        [[BOX]],
        [[0, 0, 9, 5]],
        "train",
    )
    assert data.classes("face") == {"face": ["object"]}


def test_opencv_backgrounds_are_sought_by_the_list_and_then_the_working_folder(put):
    put("set/a.jpg"), put("set/neg/n.png"), put("elsewhere/far.png")
    (
        put("set/info.dat", "a.jpg 1 10 20 30 30"),
        put("set/bg.txt", "# mine\n\nneg/n.png\nelsewhere/far.png"),
    )
    assert boxes(wv.read_dataset("set")) == [[BOX], [], []]
    assert boxes(wv.read_dataset("set/bg.txt")) == [[], []]


def test_vec_files(put):
    pixels = np.arange(2 * 24).reshape(2, 4, 6)
    samples = b"".join(b"\0" + sample.astype("<i2").tobytes() for sample in pixels)
    path = put("cars.vec", struct.pack("<iihh", 2**31 - 1, 24, 0, 0) + samples)
    with pytest.raises(ValueError, match="vec_width"):
        wv.read_dataset(path)
    data, notes = read(path, vec_width=6)
    np.testing.assert_array_equal([sample.read() for sample in data], pixels)
    assert (boxes(data), list(notes.values())) == ([[[0, 0, 6, 4]]] * 2, [2**31 - 3])


@pytest.mark.parametrize(
    "names", [("positives/a", "Negatives/b"), ("pos-1", "neg-1"), ("p/1", "n/1")]
)
def test_folders_of_crops(put, names):
    put(f"{names[0]}.png", size=(30, 20)), put(f"{names[1]}.png")
    assert boxes(wv.read_dataset(".")) == [[[0, 0, 30, 20]], []]


def test_arrays_in_memory():
    frame = np.zeros((80, 100, 3), np.uint8) + np.array([1, 2, 3], np.uint8)
    data = wv.read_dataset([(frame, [BOX], ["cat"]), (frame, [])], bgr=True)
    assert (boxes(data), data[0].path, data[0].read()[0, 0].tolist()) == (
        [[BOX], []],
        None,
        [3, 2, 1],
    )
    assert (data[:1] + data).counts == {"cat": 2}
    with pytest.raises(ValueError, match="item 0 has 1 boxes but 2 labels"):
        wv.read_dataset([(frame, [BOX], ["a", "b"])])
    with pytest.raises(ValueError, match="item 0: boxes must be"):
        wv.read_dataset([(frame, [[1, 2, 3]])])


@pytest.mark.parametrize(
    "layout", ["voc lists", "voc folders", "coco years", "yolo folders", "yolo lists", "csv column"]
)
def test_splits(put, layout):
    rows = "file,split,x,y,w,h"
    for split, stem in (("train", "a"), ("val", "b")):
        match layout:
            case "voc lists":
                put(f"JPEGImages/{stem}.jpg"), put(f"SegmentationClass/{stem}.png")
                put(f"Annotations/{stem}.xml", voc(voc_object()))
                put(f"ImageSets/Main/{split}.txt", f"{stem}\n")
            case "voc folders":
                put(f"{split}/img/1.jpg"), put(f"{split}/xml/1.xml", voc(voc_object()))
            case "coco years":
                (
                    put(f"{split}2017/1.jpg"),
                    put(f"annotations/instances_{split}2017.json", coco("1.jpg")),
                )
            case "yolo folders":
                put(f"images/{split}/1.jpg"), put(f"labels/{split}/1.txt", YOLO)
            case "yolo lists":
                (
                    put(f"{stem}/1.jpg"),
                    put(f"{stem}/1.txt", YOLO),
                    put(f"{split}.txt", f"data/{stem}/1.jpg"),
                )
            case _:
                rows += f"\n{put(f'{stem}.jpg').name},{split.title()},10,20,30,30"
                put("all.csv", rows)
    whole = wv.read_dataset(".")
    assert ([sample.split for sample in whole], boxes(whole)) == (["train", "val"], [[BOX]] * 2)
    for name, expected in (("training", whole[0]), ("Valid", whole[1])):
        assert [sample.path for sample in wv.read_dataset(".", name)] == [expected.path]
    assert whole[0].path != whole[1].path
    with pytest.raises(ValueError, match="no split 'test'; its splits are: train, val"):
        wv.read_dataset(".", "test")


def test_a_second_format_is_mentioned_and_can_be_chosen(put):
    put("a.jpg"), put("a.xml", voc(voc_object())), put("a.txt", YOLO)
    data, notes = read(".")
    assert data.format == "voc"
    assert "format='yolo'" in next(iter(notes))
    assert wv.read_dataset(".", format="yolo").counts == {"0": 1}


def test_nothing_to_read(put):
    put("a.jpg"), put("README.txt", "Some photos, taken in 2020")
    with pytest.raises(ValueError, match="found no VOC"):
        wv.read_dataset(".")
    with pytest.raises(FileNotFoundError, match="absent"):
        wv.read_dataset("absent")


@pytest.mark.parametrize(
    ("form", "output"),
    [("coco", "out/a.json"), ("csv", "a.csv"), ("voc", "out"), ("yolo", "labels")],
)
def test_written_detections_read_back(put, form, output):
    images, label = [put("images/=a.png"), put("images/b.png")], '=<b>&"é", x'
    put("out/.keep", "")
    found = wv.Detections(np.array([BOX], float), np.array([1.5]), np.array([label]))
    wv.write_detections(output, images, [found, found.select(slice(0))], format=form, labels=["z"])
    data = wv.read_dataset(output)
    assert (boxes(data)[0], data.counts) == ([BOX], {label: 1})
    assert data[0].path.samefile(images[0])
    if form in ("voc", "yolo"):
        with pytest.raises(FileExistsError, match="may be true labels"):
            wv.write_detections(output, images[:1], [found], format=form)


@pytest.mark.parametrize(
    ("path", "split", "images", "label", "count"),
    [
        ("byo/bccd_voc", "train", 205, "Platelets", 209),
        ("byo/chess_coco", "test", 29, "white-pawn", 88),
        ("byo/stop_yolo", ["valid", "test"], 45, "Sign", 49),
        ("byo/faces_imglab", "train", 4, "object", 18),
        ("uiuc_cars/TrainImages", None, 1050, "object", 550),
        ("voc2007", "test", 505, "car", 303),
        ("logos", None, 160, "DHL", 21),
    ],
)
def test_real_data_sets(shared, path, split, images, label, count):
    data, _ = read(shared / "objects" / path, split)
    assert (len(data), data.counts[label]) == (images, count)
