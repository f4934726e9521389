"""The real command in a real browser. It needs Playwright and Chromium, and is skipped without them."""

import io
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage import data

playwright = pytest.importorskip("playwright.sync_api")
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")


@pytest.fixture
def page(tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    command = [Path(sys.executable).with_name("watermark-lab"), "app", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | {"TMPDIR": temporary}) as server:
        try:
            with playwright.sync_playwright() as driver:
                browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
                page = browser.new_page(viewport={"width": 390, "height": 800})
                page.set_default_timeout(180_000)
                page.goto(server.stdout.readline().strip())
                yield page
        finally:
            server.terminate()
    assert not list(temporary.iterdir())


def wait_for_the_picture(editor):
    """The cat is brown, and the page is grey."""
    for _ in range(60):
        seen = np.array(Image.open(io.BytesIO(editor.screenshot())), int)
        if np.mean(seen[..., 0] - seen[..., 2] > 25) > 0.1:
            return
        time.sleep(1)
    pytest.fail("the editor is blank")


def test_a_picture_is_mended_on_a_phone_and_can_be_mended_again(page, tmp_path):
    Image.fromarray(clean := data.chelsea()[:200, :300]).save(upload := tmp_path / "cat.png")
    page.locator("input[type=file]").first.set_input_files(upload)
    page.locator('a[download="cat.png"]').wait_for()
    page.get_by_role("button", name="Restore", exact=True).click()
    wait_for_the_picture(editor := page.locator("#brush"))

    link = page.locator('a[download="cat.png"]').last
    before = link.get_attribute("href")
    editor.click(delay=200)
    page.get_by_role("button", name="Run again").click()
    playwright.expect(link).not_to_have_attribute("href", before, timeout=180_000)
    wait_for_the_picture(editor)

    with page.expect_download() as download:
        link.click()
    assert 0 < (np.array(Image.open(download.value.path())) != clean).any(axis=2).mean() < 0.05
    assert page.evaluate("document.documentElement.scrollWidth") == 390
