from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[1] / "notebooks"


def shows_a_picture(notebook):
    return any("image/jpeg" in output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", []))


@pytest.mark.parametrize("task", ["detection", "removal", "retrieval"])
def test_each_notebook_runs_and_shows_a_picture(task):
    path = FOLDER / f"{task}.ipynb"
    notebook = nbformat.read(path, 4)
    assert shows_a_picture(notebook) and path.stat().st_size < 60_000
    assert shows_a_picture(NotebookClient(notebook).execute(cwd=FOLDER))
