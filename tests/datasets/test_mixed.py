import pickle

import cv2
import numpy as np
import pytest
from PIL import Image
from skimage import data

from watermark_lab.datasets.layouts import SHARES, TILED, Layouts
from watermark_lab.datasets.mixed import MixedSource
from watermark_lab.datasets.splitting import split_of
from watermark_lab.detection.inference import Detector
from watermark_lab.errors import InputError
from watermark_lab.images import read_rgb
from watermark_lab.nn.weights import read_weights
from watermark_lab.suite.ship import ship

FOLDERS = {"photos/a": 2, "products/b": 1, "graphics/c": 1}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("mixed")
    for name in FOLDERS:
        (root / name).mkdir(parents=True)
        for number in range(70):
            picture = Image.fromarray(data.coffee()[number : number + 150, 5 * number : 5 * number + 200])
            (picture if name == "photos/a" else Image.new("RGB", (200, 150), "white")).save(
                root / name / f"{number}.png"
            )
    (root / "difficult.txt").write_text("photos/a/1.png\n")
    return root


@pytest.fixture(scope="module")
def source(root):
    return MixedSource(root, FOLDERS, {}, restage=0.3)


@pytest.mark.parametrize("layout", SHARES["photos"] | SHARES["products"])
def test_every_layout_gives_a_valid_layer_inside_the_picture(source, layout):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        height, width = rng.integers(64, 400, 2).tolist()
        overlay = getattr(
            Layouts(source.recipe.designers["train"], (height, width), (height * width) ** 0.5, rng), layout
        )()
        rows, columns = overlay.layer.shape[:2]
        assert 0 <= overlay.x <= width - columns and 0 <= overlay.y <= height - rows
        assert ((rows, columns) == (height, width)) >= overlay.tiled == (layout in TILED)
        assert overlay.layer.dtype == np.float32 and 0 < overlay.opacity <= 1
        assert overlay.layer.min() > -1e-3 and (overlay.layer <= overlay.layer[..., 3:] + 1e-3).all()
        assert 0.1 < overlay.layer[..., 3].max() < 1.001


def test_a_page_never_gets_a_mark_that_could_be_its_own_text(source):
    samples = [source.sample("train", index, seed=0) for index in range(120)]
    strongest = {kind: max(one.alpha.max() for one in samples if one.kind == kind) for kind in SHARES}
    assert strongest["graphics"] < 200 and strongest["products"] == strongest["photos"] == 255


@pytest.mark.parametrize("size", [(96, 160), (128, 128), (330, 201)])
def test_whole_pictures_and_crops_have_the_wanted_size_and_their_marks_lie_in_their_boxes(source, size):
    for index in range(25):
        for sample in (source.whole(index, 0, 2, size), source.crop(index, 0, size)):
            assert sample.marked.shape[:2] == sample.clean.shape[:2] == sample.mask.shape == sample.alpha.shape == size
            unboxed = sample.mask > 90
            for x0, y0, x1, y1 in (sample.boxes + np.array([-1, -1, 2, 2])).clip(min=0).astype(int):
                unboxed[y0:y1, x0:x1] = False
            assert not unboxed.any()


def test_a_crop_differs_from_its_clean_copy_only_near_the_mark(source):
    for index in range(40):
        sample = source.crop(index, 0, (96, 96))
        changed = (sample.marked != sample.clean).any(axis=2)
        near = cv2.dilate(sample.mask, np.ones((43, 43))) > 0  # A JPEG's block rings as a whole.
        assert not changed[~near].any() and changed[sample.alpha > 40].sum() >= 0.5 * (sample.alpha > 40).sum()


def test_reused_pictures_and_marks_meet_in_every_combination(root):
    source = MixedSource(root, {"photos/a": 1}, {}, reuse=4)
    for make in (lambda index: source.crop(index, 0, (96, 96)), lambda index: source.whole(index, 0, 1, (96, 96))):
        samples = [make(index) for index in range(32)]
        masks = [sample.mask.tobytes() for sample in samples]
        assert masks == masks[:4] * 4 + masks[16:20] * 4 and len(set(masks)) == 8
        assert len({sample.marked.tobytes() for sample in samples}) == 32


@pytest.mark.parametrize("reuse", [1, 3])
def test_samples_depend_only_on_seed_and_index_also_in_another_process(root, reuse):
    source = MixedSource(root, FOLDERS, {}, restage=0.3, reuse=reuse)
    copy = pickle.loads(pickle.dumps(source))
    for make in (lambda of, index: of.crop(index, 3, (64, 64)), lambda of, index: of.whole(index, 3, 1, (64, 96))):
        first = [make(source, index).marked for index in range(9)]
        assert np.array_equal(first[::-1], [make(copy, index).marked for index in range(8, -1, -1)])
        assert len({picture.tobytes() for picture in first}) == 9


def test_a_pictures_split_follows_from_its_name_alone():
    splits = [split_of(f"{number}.jpg") for number in range(4000)]
    assert [splits.count(name) / 4000 for name in ("test", "val")] == pytest.approx([0.05, 0.1], abs=0.015)


@pytest.mark.parametrize(("shares", "cause"), [({"photos/none": 1}, "expected photos/none"), ({"a": 1}, "graphics")])
def test_a_wrong_folder_is_named(root, shares, cause):
    with pytest.raises(InputError, match=cause):
        MixedSource(root, shares, {})


def release(task, root):
    folders = ",".join(f"{name}:{share}" for name, share in FOLDERS.items())
    for_detection = ["task.canvases=[[64,96]]", f"data.difficult={root}/difficult.txt"]
    own = for_detection if task == "detection" else ["compile=false", "task.crop=[32,32]"]
    small = ["model.pretrained=false", "model.width=4", "loader.batch_size=2", "data.sizes={val:2,test:2}"]
    data = [f"data.root={root}", "~data.shares", f"+data.shares={{{folders}}}"]
    return [f"experiment=release_{task}", "logger=csv", "trainer.max_steps=2", *own, *small, *data]


@pytest.mark.parametrize("task", ["detection", "removal"])
def test_the_release_recipes_train(task, root, job, tmp_path):
    metrics = job(tmp_path, *release(task, root))
    assert metrics["train/steps"] == 2 and metrics["data/skipped"] == 0
    assert not any(values.any() for name, values in read_weights(task, tmp_path)[1].items() if "running_mean" in name)


def test_a_shipped_detector_is_calibrated_and_flags_few_held_out_pictures(root, source, job, tmp_path):
    job(tmp_path / "job", *release("detection", root), "data.sizes.val=12")
    ship(tmp_path / "job", tmp_path)
    detector = Detector(tmp_path / "detection.safetensors")
    balanced = detector.find([source.sample("val", index, 0, index % 2).marked for index in range(24)])
    assert np.mean([found.score for found in balanced]) == pytest.approx(0.5, abs=0.02)
    held_out = [read_rgb(path) for splits in source.paths.values() for path in splits["val"] + splits["test"]]
    assert not any(found.watermarked for found in detector.find(held_out))
    assert detector.network.removal_threshold >= detector.network.threshold > 0
    in_int8 = Detector(tmp_path / "detection.int8.onnx")
    assert in_int8.removal_threshold == pytest.approx(detector.removal_threshold, abs=1e-5)
    for quick, exact in zip(in_int8.find(held_out), detector.find(held_out), strict=True):
        assert (quick.score, quick.threshold) == pytest.approx((exact.score, exact.threshold), abs=0.1)
