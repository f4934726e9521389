import signal
import subprocess
import sys
import time

import pytest
from click.testing import CliRunner

from watermark_lab.cli.main import main


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        (b"", "empty or damaged"),
        (b'{"version": 1', "empty or damaged"),
        (b"\xff\0", "not UTF-8"),
        (b"[]", "other photos"),
    ],
)
def test_a_damaged_manifest_is_named_and_left_alone(photo_folder, tmp_path, manifest, cause):
    path = tmp_path / "set/dataset.json"
    path.parent.mkdir()
    path.write_bytes(manifest)
    done = CliRunner().invoke(main, ["dataset", str(photo_folder), "--out", str(path.parent)])
    assert done.exit_code == 2 and cause in done.stderr
    assert list(path.parent.iterdir()) == [path] and path.read_bytes() == manifest


@pytest.mark.skipif(sys.platform == "win32", reason="it has no SIGINT to send")
def test_ctrl_c_stops_cleanly_and_the_same_command_resumes(photo_folder, tmp_path):
    out = tmp_path / "set"
    words = ["dataset", str(photo_folder), "--out", str(out), "--per-mark", "5", "--workers", "4"]
    # A test runner in the background passes on that SIGINT is to be ignored.
    program = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
        "; from watermark_lab.cli.main import main; main()"
    )
    with subprocess.Popen([sys.executable, "-c", program, *words], stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (out / "train/image/000003.png").exists():
            time.sleep(0.005)
        process.send_signal(signal.SIGINT)
        _, message = process.communicate(timeout=30)
    assert (process.returncode, message.strip()) == (130, "Stopped. Run the same command again to resume.")
    assert not list(out.rglob(".partial*")) and not (out / "test/boxes.json").exists()

    assert CliRunner().invoke(main, words).exit_code == 0
    assert len(list(out.rglob("*.png"))) == 80 * 5 * 4
