from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[1] / "notebooks"


@pytest.mark.parametrize("task", ["detection", "removal", "retrieval"])
def test_each_notebook_runs_and_shows_a_picture(task):
    notebook = NotebookClient(nbformat.read(FOLDER / f"{task}.ipynb", 4)).execute(cwd=FOLDER)
    assert any("image/png" in output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", []))
