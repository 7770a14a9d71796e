import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.slow
def test_shape_annotations_hold_at_run_time():
    """In a new process, because the hook must be installed before jaxorg is imported."""
    command = [sys.executable, "-m", "tests.shape_checker"]
    assert subprocess.run(command, cwd=Path(__file__).parents[1], check=False).returncode == 0
