import subprocess
import sys

import pytest

HEAVY = {"cv2", "dspy", "joblib", "matplotlib", "pandas", "PIL", "spacy", "torch", "transformers"}


@pytest.mark.parametrize("code", ["import rsm", "import rsm.cli; rsm.cli._group()"])
def test_the_library_and_its_commands_load_nothing_heavy(code):
    script = f"import sys; {code}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "rsm.memory" in loaded
    assert not HEAVY & set(loaded)
