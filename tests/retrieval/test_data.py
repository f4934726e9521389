import json

import cv2
import numpy as np
import pytest
from PIL import Image

from watermark_lab import InputError
from watermark_lab.retrieval.annotated import Annotated
from watermark_lab.retrieval.annotations import read_annotations
from watermark_lab.retrieval.datamodule import RetrievalDataModule

POINTS = [[60 + 40 * column, 50 + 40 * row] for column in range(5) for row in range(3) if (row + column) % 4]


def save_photo(path):
    """White discs on black, stored on its side as a phone would."""
    picture = np.zeros((200, 300, 3), np.uint8)
    for point in POINTS:
        cv2.circle(picture, point, 12, (255, 255, 255), -1)
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(picture)).save(path, exif=exif)


@pytest.fixture
def folder(tmp_path):
    """Two photos of each of five plates."""
    names = [f"plate{plate}-{shot}.jpg" for plate in range(5) for shot in (1, 2)]
    for name in names:
        save_photo(tmp_path / name)
    lines = [json.dumps({"file": name, "bumps": POINTS, "filament": name[:6]}) for name in names]
    (tmp_path / "labels.jsonl").write_text("\r\n".join(lines) + "\r\n\r\n", encoding="utf-8-sig")
    return tmp_path


def source(folder, pitch=(12, 30)):
    return Annotated(folder, val=0.2, test=0.2, simulated_share=0, pitch=pitch)


def test_labelme_points(tmp_path):
    (tmp_path / "photos").mkdir()
    save_photo(tmp_path / "photos/lid.jpg")
    shapes = [{"label": "bump", "shape_type": "point", "points": [point]} for point in POINTS]
    shapes += [{"label": "Landmark 1", "shape_type": "point", "points": [[5, 5]]}]
    shapes += [{"label": "plate", "shape_type": "rectangle", "points": [[0, 0], [9, 9]]}]
    (tmp_path / "lid.json").write_text(json.dumps({"imagePath": "photos\\lid.jpg", "shapes": shapes}))
    (annotation,) = read_annotations(tmp_path)
    assert annotation.bumps.tolist() == sorted(POINTS)
    assert annotation.size == (300, 200)


def labelme(folder, *shapes):
    save_photo(folder / "lid.jpg")
    shapes = [{"label": label, "shape_type": kind, "points": points} for label, kind, points in shapes]
    (folder / "lid.json").write_text(json.dumps({"imagePath": "lid.jpg", "shapes": shapes}))
    return read_annotations(folder)[0].bumps.tolist()


@pytest.mark.parametrize("clicked", [0, 5])
def test_a_labelme_circle_is_a_bump_unless_it_surrounds_others(tmp_path, clicked):
    points = [("bump", "point", [point]) for point in POINTS[:clicked]]
    circles = [("dot", "circle", [[x, y], [x + 12, y]]) for x, y in POINTS[clicked:]]
    others = [("lid", "circle", [[150, 100], [150, 5]]), ("landmark", "circle", [[9, 9], [9, 12]])]
    assert labelme(tmp_path, *points, *circles, *others) == sorted(POINTS)


@pytest.mark.parametrize("kind", ["rectangle", "polygon", "line"])
def test_a_bump_of_another_shape_is_not_dropped_silently(tmp_path, kind):
    with pytest.raises(InputError, match=f"lid.json: the {kind} labelled 'b'"):
        labelme(tmp_path, ("b", "point", [[5, 5]]), ("B", kind, [[20, 20], [30, 30]]))


def test_no_object_is_in_two_splits(folder):
    data = source(folder)
    plates = [[data.photo(split, i).filament for i in range(data.count(split))] for split in ("train", "val", "test")]
    assert [len(names) for names in plates] == [6, 2, 2]
    assert [len(set(names)) for names in plates] == [3, 1, 1]


@pytest.mark.parametrize("pitch", [(12, 30), None])
def test_labels_follow_the_augmentation_and_its_echoes(folder, pitch):
    data = RetrievalDataModule(source(folder, pitch), batch_size=1, workers=0, seed=0, patch=96, echoes=3)
    samples = [data.training_sample(index) for index in range(0, 3000, 128)]
    under_peaks = np.concatenate([s["picture"][::2, ::2, 0][s["density"][0] > 0.8] for s in samples])
    assert len(under_peaks) > 100
    assert (under_peaks > 120).mean() > 0.99
    assert not any(sample["dots_labelled"] for sample in samples)


def test_a_sample_depends_on_its_index_alone(folder):
    def pictures(indices):
        data = RetrievalDataModule(source(folder), batch_size=1, workers=0, seed=0, patch=64, echoes=3)
        return [data.training_sample(index)["picture"] for index in indices]

    first, echo, later = pictures([7, 519, 1543])
    assert all(map(np.array_equal, pictures([1543, 519, 7]), [later, echo, first]))
    assert not np.array_equal(first, echo)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"file": "plate0-1.jpg"}', "line 1: the key 'bumps'"),
        ('{"file": "gone.jpg", "bumps": []}', "gone.jpg"),
        ('{"file": "plate0-1.jpg", "bumps": [[20, 290]]}', "outside.*300 × 200"),
        ('{"file": "plate0-1.jpg", "bumps": [1, 2]}', r"\[x, y\]"),
        ('{"file": "plate0-1.jpg", "bumps": [[1, 2]], "bits": ["01"]}', "2 bits"),
        ('{"file": "plate0-1.jpg", "bumps": [[1, 2]]}', "1 object"),
        ('{"file": ', "line 1"),
        ("", "no annotations"),
    ],
)
def test_bad_annotations_name_their_cause(folder, line, cause):
    (folder / "labels.jsonl").write_text(line)
    with pytest.raises(InputError, match=cause):
        source(folder)
