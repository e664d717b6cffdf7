"""The rules of docs/architecture.md that import-linter cannot check."""

import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import denoise

PACKAGE = Path(denoise.__file__).parent
SOURCES = {path.relative_to(PACKAGE).as_posix(): path.read_text(encoding="utf-8") for path in PACKAGE.rglob("*.py")}


def files_with(pattern):
    return {name for name, text in SOURCES.items() if re.search(pattern, text)}


def test_only_the_core_and_head_geometry_decompose_a_matrix():
    assert files_with(r"linalg(?!\.norm)") == {"pca/basis.py", "pca/groups.py", "eeg/steps/head.py"}


def test_no_class_name_is_used_twice():
    names = Counter(re.findall(r"^\s*class _?(\w+)", "".join(SOURCES.values()), re.MULTILINE))
    assert [name for name, count in names.items() if count > 1] == []


def test_a_folder_holds_a_dozen_modules_at_most():
    assert max(Counter(Path(name).parent for name in SOURCES).values()) <= 12


def test_files_and_figures_name_no_flag():
    assert [name for name in files_with(r"--[a-z]") if name.startswith(("io/", "plot/"))] == []


def test_every_public_name_works_after_a_bare_import():
    code = "import denoise as d; print(d.__version__, d.io.images.read_image, d.explain, d.estimate_signal_noise)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).count("<function") == 3
