import json

import numpy as np
import pytest
from PIL import Image

from watermark_lab.datasets.sample import Sample
from watermark_lab.detection import module
from watermark_lab.detection.inference import Detections
from watermark_lab.detection.labelled import boxed_pictures
from watermark_lab.errors import InputError

BOX = [20, 10, 60, 30]


def save_pictures(folder, count=3):
    folder.mkdir(parents=True)
    for number in range(count):
        Image.new("RGB", (100, 50), (number, 90, 90)).save(folder / f"{number}.jpg")


def coco(file_name, size=(200, 100)):
    """Drawn on pictures of twice the size. The last one is clean."""
    return {
        "images": [{"id": n, "file_name": file_name.format(n), "width": size[0], "height": size[1]} for n in range(4)],
        "annotations": [
            {"image_id": n, "category_id": kind, "bbox": [40, 20, 80, 40]} for n in range(3) for kind in (1, 2)
        ],
        "categories": [{"id": 1, "name": "mark"}, {"id": 2, "name": "cat"}],
    }


def boxes_of(source):
    return [source.sample(split, 0, 0).boxes.tolist() for split in ("val", "test")]


@pytest.mark.parametrize(
    ("pictures", "annotations", "file_name"),
    [
        ("train", "train/_annotations.coco.json", "{}.jpg"),
        ("train2017", "annotations/instances_train2017.json", "{}.jpg"),
        ("images", "result.json", "C:\\upload\\{}.jpg"),
    ],
)
def test_coco_is_read_as_labelling_tools_lay_it_out(pictures, annotations, file_name, tmp_path):
    save_pictures(tmp_path / pictures, 4)
    (tmp_path / annotations).parent.mkdir(exist_ok=True)
    (tmp_path / annotations).write_text(json.dumps(coco(file_name)), encoding="utf-8-sig")
    assert boxes_of(boxed_pictures(tmp_path, "coco", ["mark"], {})) == [[BOX]] * 2
    with pytest.raises(InputError, match=r"data\.classes"):
        boxed_pictures(tmp_path, "coco", ["dog"], {})
    (tmp_path / annotations).write_text(json.dumps(coco(file_name, (100, 200))))
    with pytest.raises(InputError, match="turned"):
        boxes_of(boxed_pictures(tmp_path, "coco", None, {}))


@pytest.mark.parametrize(
    "text", ["0 0.4 0.4 0.4 0.4", "\ufeff0\t.4 .4 .4 .4 0.9\r\n\r\n", "0 .2 .2 .6 .2 .6 .6 .2 .6\n1 .5 .5 .1 .1"]
)
def test_yolo_boxes_and_polygons_are_read(text, tmp_path):
    save_pictures(tmp_path / "images")
    (tmp_path / "labels").mkdir()
    for number in range(3):
        (tmp_path / f"labels/{number}.txt").write_bytes(text.encode())
    assert np.allclose(boxes_of(boxed_pictures(tmp_path, "yolo", [0], {})), [[BOX]] * 2)
    (tmp_path / "labels/1.txt").write_text("0 20 10 40 20")
    with pytest.raises(InputError, match=r"1\.txt, line 1"):
        boxed_pictures(tmp_path, "yolo", None, {})


def test_boxes_train_a_detector_but_no_remover(tmp_path, job, tiny):
    save_pictures(tmp_path / "set", 4)
    (tmp_path / "set/boxes.json").write_text(json.dumps(coco("{}.jpg")))
    data = ["data=coco", f"data.root={tmp_path / 'set'}"]
    metrics = job(tmp_path / "job", *tiny["detection"], "model=mark_net", "task.canvases=[[64,128]]", *data)
    assert "test/ap" in metrics and metrics["test/threshold"] == 0.5  # No clean picture validates.
    with pytest.raises(InputError, match="not one for task=removal"):
        job(tmp_path / "refused", *tiny["removal"], *data)


def test_two_folders_fine_tune_the_shipped_detector(tmp_path, job):
    from watermark_lab import stamp

    for kind in ("marked", "clean"):
        (tmp_path / kind).mkdir()
    for number in range(3):
        picture = np.full((128, 160, 3), 40 + 20 * number, np.uint8)
        Image.fromarray(picture).save(tmp_path / f"clean/{number}.png")
        Image.fromarray(np.asarray(stamp(picture, text="© Acme Photo").pixels)).save(tmp_path / f"marked/{number}.png")
    words = ["task=detection", "weights=shipped", "data=sorted", f"data.root={tmp_path}", "callbacks=freeze"]
    metrics = job(tmp_path / "job", *words, "logger=csv", "trainer.max_steps=2", "loader.batch_size=2", "optim.lr=1e-5")
    assert metrics["val/auc"] == metrics["test/auc"] == 1 and "test/ap" not in metrics


def test_an_example_shows_each_boxs_iou(monkeypatch):
    sample, labels = Sample.unmarked(np.zeros((50, 100, 3), np.uint8)), []
    sample.boxes = np.array([BOX], np.float32)
    monkeypatch.setattr(module, "draw_boxes", lambda _, boxes, texts=(), **__: labels.extend(texts))
    module._drawn(sample, Detections(np.array([[20.0, 10, 40, 30]]), np.array([0.9]), 0.5))
    assert labels == ["0.90 IoU 0.50"]
