import shutil

import pytest


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(request, tmp_path, monkeypatch):
    """The tutorials read ``examples`` and write pictures and pages beside it."""
    shutil.copytree(request.config.rootpath / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
