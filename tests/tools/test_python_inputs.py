import io
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from PIL import Image

import watermark_lab
from watermark_lab import BatchDetector, InputError, detect, remove, stamp


def encoded(pixels, file_format="PNG"):
    Image.fromarray(pixels).save(file := io.BytesIO(), file_format)
    return file.getvalue()


def forms_of(pixels):
    content, tensor = encoded(pixels), torch.from_numpy(pixels).permute(2, 0, 1)
    (just_written := io.BytesIO()).write(content)
    return [content, bytearray(content), memoryview(content), just_written, tensor, tensor / 255, torch.tensor(pixels)]


@pytest.fixture(scope="module")
def marked(scenes):
    return stamp(scenes[8], text="© Ada Lovel", size=0.7, opacity=0.7).pixels


def test_bytes_files_and_tensors_give_the_answer_of_the_array(marked):
    expected = detect(marked).record()
    assert all(detect(form).record() == expected for form in forms_of(marked))
    batch = torch.from_numpy(np.stack([marked] * 2)).permute(0, 3, 1, 2)
    assert [found.record() for found in detect(batch)] == [expected] * 2


def test_the_other_tools_take_them_for_every_picture(scenes):
    clean, logo = scenes[0][:96, :96].copy(), scenes[5][:40, :40].copy()
    mask = np.pad(np.full((20, 20, 3), 255, np.uint8), ((38, 38), (38, 38), (0, 0)))
    stamped, restored = stamp(clean, logo=logo).pixels, remove(clean, mask=mask).pixels
    for number in (0, 3, 5):
        assert np.array_equal(stamp(forms_of(clean)[number], logo=forms_of(logo)[number]).pixels, stamped)
        assert np.array_equal(remove(forms_of(clean)[number], mask=forms_of(mask)[number]).pixels, restored)
    assert np.array_equal(watermark_lab.read(forms_of(clean)[3]).bumps, watermark_lab.read(clean).bumps)


def test_bytes_are_saved_in_their_own_format_with_their_metadata(scenes, tmp_path):
    (exif := Image.Exif())[0x8298] = "Ada"
    Image.fromarray(scenes[0]).save(file := io.BytesIO(), "JPEG", exif=exif)
    result = stamp(file, text="Ada")
    result.save(tmp_path / "a.jpeg")
    saved = Image.open(tmp_path / "a.jpeg")
    assert (saved.format, saved.getexif()[0x8298]) == ("JPEG", "Ada")
    with pytest.raises(InputError, match=r"save it as \.png or \.jpg"):
        result.save(tmp_path / "a.webp")


@pytest.mark.parametrize("tool", [detect, lambda pictures: stamp(pictures, text="Ada")])
def test_a_list_says_which_picture_failed(tool, scenes):
    whole = encoded(scenes[0], "JPEG")
    for cut in (whole[:2000], Image.open(io.BytesIO(whole[:2000]))):
        with pytest.raises(InputError, match=r"^pictures\[1\]: .*truncated"):
            tool([whole, cut, whole])


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [(torch.full((3, 8, 8), -1.2), "from 0 to 1"), (io.StringIO("a"), "'rb'"), (b"\xff\xd8", "not a picture")],
)
def test_a_picture_in_the_wrong_form_is_explained(wrong, cause):
    with pytest.raises(InputError, match=cause):
        detect(wrong)


@pytest.mark.parametrize("kind", [dict, pd.DataFrame, pa.table])
def test_a_batch_keeps_its_rows_and_gains_verdicts(kind, marked):
    scorer = BatchDetector("jpg", min_score=0)
    result = scorer(kind({"key": list("abc"), "jpg": [b"junk", encoded(marked), None]}))
    assert type(result) is type(kind({}))
    bad, good, missing = pa.table(result).drop_columns("jpg").to_pylist()
    assert good == {"key": "b", "error": None} | detect(marked, min_score=0).record()
    assert (bad["score"], bad["error"]) == (None, "not a picture, or not in a supported format")
    assert missing["error"] == "no picture"


def test_a_used_scorer_pickles_small_and_maps_an_iterator_of_frames(marked):
    frame = pd.DataFrame({"image": [{"bytes": encoded(marked), "path": None}]}, index=[7])
    expected = (scorer := BatchDetector("image", threshold=1))(frame)
    pickled = pickle.dumps(scorer)
    assert len(pickled) < 1000
    again, empty = pickle.loads(pickled)(iter([frame, frame[:0]]))
    assert again.equals(expected) and again.score[7] > 0 and not again.watermarked[7]
    assert empty.empty and empty.dtypes.equals(again.dtypes)


@pytest.mark.parametrize(
    ("batch", "cause"),
    [({"png": []}, "it has png"), ({"jpg": [], "score": []}, "already has"), ({"jpg": b"one"}, "not a batch")],
)
def test_a_wrong_batch_is_explained(batch, cause):
    with pytest.raises(InputError, match=cause):
        BatchDetector()(batch)


def test_a_hugging_face_set_whose_first_batch_has_no_box_and_no_error(marked):
    datasets = pytest.importorskip("datasets")
    pictures = [encoded(np.zeros((32, 32, 3), np.uint8)), encoded(marked), b"junk"]
    rows = datasets.Dataset.from_dict({"image": pictures}).cast_column("image", datasets.Image())
    scorer = BatchDetector("image", min_score=0.3)
    blank, good, bad = rows.map(scorer, batched=True, batch_size=1, remove_columns="image")
    assert not blank["boxes"] and good == detect(marked, min_score=0.3).record() | {"error": None} and bad["error"]
    with pytest.raises(InputError, match="batched=True"):
        rows.map(scorer)
