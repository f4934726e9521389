import numpy as np
import pandas as pd
import pytest
import torch
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from watermark_lab.datasets.backgrounds import BuiltinPhotos
from watermark_lab.datasets.generated import GeneratedSource
from watermark_lab.datasets.paper_recipe import PaperRecipe
from watermark_lab.detection.datamodule import DetectionDataModule
from watermark_lab.detection.inference import Detector, one_box_per_mark
from watermark_lab.detection.metrics import CURVE_THRESHOLDS, DetectionRecord, ap_by_iou, flagged_share, threshold_for
from watermark_lab.detection.network import COVERAGE, IGNORED, MAPS, NEARNESS
from watermark_lab.nn.devices import to_tensor
from watermark_lab.nn.weights import build_network

NONE = np.zeros((0, 4), np.float32)


def test_ap_matches_pycocotools():
    rng, outcomes = np.random.default_rng(0), []
    for _ in range(40):
        corner = rng.uniform(0, 200, (rng.integers(4), 2))
        true = np.hstack([corner, corner + rng.uniform(20, 90, corner.shape)]).astype(np.float32)
        boxes = np.vstack([true[: rng.integers(1, 4)], [[5, 5, 50, 40]]])
        boxes = (boxes + rng.uniform(-7, 7, boxes.shape)).astype(np.float32)
        outcomes.append(DetectionRecord(true, boxes, rng.random(len(boxes), np.float32)))

    def entry(image, box, **more):
        size = (box[2:] - box[:2]).tolist()
        return {"image_id": image, "category_id": 1, "bbox": [*box[:2].tolist(), *size], "area": np.prod(size), **more}

    truth = COCO()
    marks = [entry(i, box, iscrowd=0) for i, one in enumerate(outcomes) for box in one.true]
    truth.dataset = {"info": {}, "images": [{"id": i} for i in range(40)], "categories": [{"id": 1}]}
    truth.dataset["annotations"] = [mark | {"id": number} for number, mark in enumerate(marks, 1)]
    truth.createIndex()
    found = [
        entry(i, b, score=float(s)) for i, o in enumerate(outcomes) for b, s in zip(o.boxes, o.scores, strict=True)
    ]
    reference = COCOeval(truth, truth.loadRes(found), "bbox")
    reference.evaluate(), reference.accumulate(), reference.summarize()

    ap = ap_by_iou(outcomes, CURVE_THRESHOLDS)
    ours = [np.mean([ap[iou] for iou in ap if iou >= 0.5]), ap[0.5], ap[0.75]]
    assert ours == pytest.approx(reference.stats[:3], abs=1e-5) and 0.05 < ap[0.75] < ap[0.5] <= ap[0.1]


def test_finding_nothing_scores_zero():
    assert ap_by_iou([DetectionRecord(np.array([[0, 0, 9, 9.0]]), NONE, np.zeros(0))], [0.5]) == {0.5: 0}


def test_the_threshold_allows_the_stated_false_alarms():
    clean = [DetectionRecord(NONE, np.ones((1, 4)), np.array([score])) for score in np.linspace(0, 0.8, 200)]
    assert 0.01 <= flagged_share(clean, threshold_for(np.linspace(0, 0.8, 200), 0.02), marked=False) <= 0.02


def test_parts_of_a_mark_are_dropped():
    boxes = np.array([[0, 0, 100, 20], [10, 0, 90, 20], [20, 0, 40, 20], [200, 0, 220, 20]], float)
    kept, scores = one_box_per_mark(boxes, np.array([0.9, 0.8, 0.7, 0.6]))
    assert kept.tolist() == [[0, 0, 100, 20], [200, 0, 220, 20]] and scores.tolist() == [0.9, 0.6]


def test_training_boxes_follow_their_marks_onto_the_canvas():
    source = GeneratedSource(BuiltinPhotos(), PaperRecipe(), {})
    data = DetectionDataModule(source, {"train": [0.3, 0.4, 0.3]}, [[96, 384], [256, 128]], 200, batch_size=2)
    counts = []
    for index in range(40):
        pixels, boxes, maps = data.training_sample(index)
        assert pixels.shape[:2] == [(96, 384), (256, 128)][index // 2 % 2]
        counts.append(len(boxes))
        assert all(maps[y0:y1, x0:x1, COVERAGE].mean() > 10 for x0, y0, x1, y1 in boxes.round().astype(int))
    assert min(counts) == 0 and max(counts) >= 3


@pytest.mark.parametrize("model", ["retinanet", "yolov2", "judged_mark_net"])
def test_a_canvas_may_end_within_a_cell(model, job, tiny, tmp_path):
    assert job(tmp_path, *tiny["detection"], f"model={model}", "task.canvases=[[67,99],[93,70]]")["train/steps"] == 2


def test_a_crop_keeps_its_distance_to_the_edges_of_its_photo():
    data = DetectionDataModule(GeneratedSource(BuiltinPhotos(), PaperRecipe(), {}), {"train": [1]}, [[64, 64]], 512)
    nearest = [data.training_sample(index)[2][..., NEARNESS].max() for index in range(40)]
    assert min(nearest) < 30 and max(nearest) > 230


def test_only_what_a_crop_leaves_of_a_cut_mark_is_unclear():
    source = GeneratedSource(BuiltinPhotos(), PaperRecipe(), {})
    whole, cropped = (DetectionDataModule(source, {"train": [0, 0, 0, 1]}, [[s, s]], 320) for s in (320, 160))
    assert not any(whole.training_sample(index)[2][..., IGNORED].any() for index in range(20))
    unclear = [cropped.training_sample(index)[2][..., IGNORED] for index in range(20)]
    assert any(one.any() for one in unclear) and not any(one[33:-33, 33:-33].any() for one in unclear)


@pytest.mark.parametrize("model", ["retinanet", "faster_rcnn", "yolov2", "mark_net", "global_mark_net"])
def test_each_detector_can_learn_one_picture(model, compose, tiny, tmp_path):
    torch.manual_seed(0)
    network = build_network("detection", compose(tmp_path, *tiny["detection"], f"model={model}")["model"])
    pictures = np.random.default_rng(0).integers(60, size=(2, 64, 96, 3), dtype=np.uint8)
    pictures[0, 20:32, 30:74] = 255
    boxes, maps = [torch.tensor([[30.0, 20, 74, 32]]), torch.zeros(0, 4)], torch.zeros(2, MAPS, 64, 96)
    if model == "yolov2":
        network.fit_anchors(boxes[0] * torch.linspace(0.5, 2, 9)[:, None])
    optimiser = torch.optim.Adam(network.parameters(), 1e-3, fused=True)
    for step in range(70):
        optimiser.param_groups[0]["lr"] = 1e-3 * (1 - step / 70)
        optimiser.zero_grad()
        sum(network.losses(to_tensor(pictures), boxes, maps).values()).backward()
        optimiser.step()

    doubled = pictures[0].repeat(2, axis=0).repeat(2, axis=1)
    large, clean = Detector(network.eval()).find([doubled, pictures[1]])

    assert large.boxes[0] == pytest.approx([60, 40, 148, 64], abs=8)
    assert large.score > 2 * clean.score


def test_iou_thresholds_vary_without_training(tmp_path, job, tiny):
    job(tmp_path / "a", *tiny["detection"], "model=yolov2")
    again = ["task=detection", "logger=csv", "data.sizes.test=3", "train=false", f"weights={tmp_path / 'a'}"]
    metrics = job(tmp_path / "b", *again, "task.iou_thresholds=0.03")
    curve = pd.read_csv(tmp_path / "b/figures/ap_against_iou.csv", index_col="iou")["ap"]
    assert curve.index.tolist() == [0.03, *CURVE_THRESHOLDS]
    assert metrics["test/ap_at_iou"] == pytest.approx(curve[0.03]) and "train/steps" not in metrics
