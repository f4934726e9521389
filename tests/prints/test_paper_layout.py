import json

import numpy as np
import pytest

from watermark_lab import InputError
from watermark_lab.prints.paper_layout import as_rows, parse_bits

BITS = np.random.default_rng(0).random((20, 20)) < 0.5
ROWS = as_rows(BITS)


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(ROWS),
        "# plate 7\r\n\r\n" + "\r\n".join(ROWS) + "\r\n\r\n",
        "\n".join(";".join(row) for row in ROWS),
        "\n".join("\t".join(row) + " " for row in ROWS),
        "\n".join(" ".join(f"{bit:.18e}" for bit in row) for row in BITS * 1.0),
        json.dumps(ROWS),
        json.dumps(ROWS, indent=2),
        json.dumps(BITS.astype(int).tolist()),
        json.dumps(BITS.astype(int).tolist(), indent=2),
        json.dumps(BITS.astype(float).tolist(), indent="\t"),
        json.dumps(BITS.tolist(), indent=4),
        json.dumps(BITS.astype(int).ravel().tolist(), indent=2),
        json.dumps({"path": "plate1.3mf", "bits": ROWS}, indent=2),
    ],
)
def test_bits_as_people_save_them(text):
    assert np.array_equal(parse_bits(text, "bits.txt"), BITS)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (ROWS[:19], "19 rows"),
        ([*ROWS[:2], ROWS[2][1:], *ROWS[3:]], "line 3 has 19 bits"),
        (["1.01E+19", *ROWS[1:]], r"line 1 holds '\.'"),
        ([], "0 rows"),
        ([json.dumps([[0] * 20, [0] * 19], indent=2)], "row 2 has 19 bits"),
    ],
)
def test_wrong_bits_name_their_line(rows, cause):
    with pytest.raises(InputError, match=cause):
        parse_bits("\n".join(rows), "bits.txt")
