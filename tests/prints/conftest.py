import zipfile

import pytest

from .threemf_files import MODEL, PACKAGING


@pytest.fixture
def project(tmp_path):
    """Writes a 3MF from its model and any other members."""

    def write(content, others=None):
        with zipfile.ZipFile(tmp_path / "in.3mf", "w", zipfile.ZIP_DEFLATED) as archive:
            for name, member in {**PACKAGING, MODEL: content, **(others or {})}.items():
                archive.writestr(name, member)
        return tmp_path / "in.3mf"

    return write
