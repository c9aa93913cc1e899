"""The wheel, as pip installs and upgrades it. Compiling the search is slow, so the tests share what they can."""

import json
import re
import shutil
import subprocess
import sys
import venv

import pytest

from tests.shared_data import ROOT
from tests.unprivileged import make_read_only, needs_permissions, run_python

PACKAGES = ("casebase", "retrievers", "cbr")
QUERY = """
import json, logging
logging.basicConfig(level=logging.INFO, format="%(levelname)s %(name)s %(message)s")
import cbr
assert cbr.__file__.startswith(os.getcwd())
cases = cbr.CaseBase.in_memory([{"x": 0.0}, {"x": 10.0}])
matches = cbr.Reasoner(cases, retriever="scan").retrieve({"x": 2.5}, k=2)
print(json.dumps([match.similarity for match in matches]))
"""
HALVE_EVERY_LOSS = """
_whole_loss = loss

@inlined
def loss(term, tables, low, high, mask):
    return _whole_loss(term, tables, low, high, mask) / 2
"""


def build_and_install(folder, version, added_to_terms=""):
    """Build a wheel from a copy of the tree, and have pip put it in the environment ``folder / "env"``."""
    source = folder / version
    for package in PACKAGES:
        shutil.copytree(ROOT / package, source / package, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "README.md", source)
    project = (ROOT / "pyproject.toml").read_text("utf-8")
    project = re.sub(r"(?m)^version = .*", f'version = "{version}"', project)
    (source / "pyproject.toml").write_text(project, "utf-8")
    with (source / "retrievers" / "terms.py").open("a") as terms:
        terms.write(added_to_terms)

    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel"], cwd=source, check=True)
    (wheel,) = source.glob("dist/*.whl")
    # Isolated, so that pip cannot see, and replace, the copy that is under test.
    pip = [sys.executable, "-I", "-m", "pip", "--python", folder / "env"]
    subprocess.run([*pip, "install", "--upgrade", "--no-deps", "--no-index", wheel], check=True)


def site_packages(folder):
    return next(folder.glob("env/**/site-packages"))


def query(site, **environment):
    """The similarities and the notices. Our packages come from ``site``, their dependencies from outside."""
    done = run_python(QUERY, site, **environment)
    return json.loads(done.stdout), done.stderr.splitlines()


@pytest.fixture(scope="module")
def used_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    venv.create(folder / "env", symlinks=sys.platform != "win32")
    build_and_install(folder, "1")
    similarities, notices = query(site_packages(folder))
    assert similarities == [0.75, 0.25]
    assert len(notices) == 1 and notices[0].startswith("INFO cbr Compiling")
    return folder


@pytest.fixture
def installed(used_once, tmp_path):
    """A folder whose ``env`` has the wheel, and the kernels that one query compiled."""
    shutil.copytree(used_once / "env", tmp_path / "env", symlinks=True)
    return tmp_path


def test_an_upgrade_that_changes_only_a_helper_changes_the_answers(installed):
    site = site_packages(installed)
    old_kernels = set(site.rglob("*.nbc"))
    build_and_install(installed, "2", HALVE_EVERY_LOSS)
    assert old_kernels and old_kernels == set(site.rglob("*.nbc"))  # pip leaves them behind
    assert query(site)[0] == [0.875, 0.625]


@needs_permissions
def test_it_runs_with_nothing_writable_and_says_once_how_to_keep_kernels(installed):
    site = site_packages(installed)
    for kernel in list(site.rglob("*.nbc")):
        kernel.unlink()
    make_read_only(site)
    temporary = installed / "temporary"
    temporary.mkdir()

    similarities, notices = query(site, TMPDIR=temporary)
    assert similarities == [0.75, 0.25]
    assert len(notices) == 1 and notices[0].startswith("WARNING cbr") and "NUMBA_CACHE_DIR" in notices[0]
    assert not list(installed.rglob("*.nbc"))


@needs_permissions
def test_kernels_compiled_into_an_image_serve_it_when_it_is_read_only(installed):
    make_read_only(site_packages(installed))
    assert query(site_packages(installed)) == ([0.75, 0.25], [])
