"""Compiled kernels are kept, are never stale, and never stop a query. Tiny kernels stand in for the real ones."""

import ast
import errno
import os
import shutil
import signal
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numba
import pytest
from numba.core import event

from retrievers.kernels import cache as kernel_cache
from retrievers.kernels.compiled import kernel
from retrievers.kernels.sources import Sources, imported_by
from tests.shared_data import ROOT
from tests.unprivileged import make_read_only, needs_permissions, run_python

PACKAGES = ("casebase", "retrievers", "cbr")


def double(x):
    return 2 * x


def first(pair):
    return pair.a


def is_loaded(argument=21):
    """Call `double` as a new process would, and say whether it came from the disk."""
    fresh = kernel(double)
    assert fresh(argument) == 2 * argument
    return bool(fresh.stats.cache_hits)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty cache for this process."""
    # numba reads the environment again whenever it compiles.
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "kernels"))
    numba.config.reload_config()
    kernel_cache._say_once.cache_clear()
    yield tmp_path / "kernels"
    monkeypatch.undo()
    numba.config.reload_config()


@pytest.fixture
def site(tmp_path):
    """A copy of our packages with a new kernel, whose helper takes a constant from a third file."""
    site = tmp_path / "site"
    for package in PACKAGES:
        shutil.copytree(ROOT / package, site / package, ignore=shutil.ignore_patterns("__pycache__"))
    (site / "casebase" / "toy_constant.py").write_text("FACTOR = 2\n")
    (site / "retrievers" / "toy_helper.py").write_text(
        "from casebase.toy_constant import FACTOR\n"
        "from retrievers.kernels.compiled import helper\n"
        "scaled = helper(lambda x: FACTOR * x)\n"
    )
    (site / "cbr" / "toy.py").write_text(
        "from retrievers import toy_helper\n"
        "from retrievers.kernels.compiled import kernel\n"
        "@kernel\n"
        "def answer(x):\n"
        "    return toy_helper.scaled(x)\n"
    )
    return site


def ask(site, before="", **environment):
    """What a new process answers and whether it compiled, followed by any warnings."""
    code = f"""{before}
from cbr.toy import answer
print(answer(21), "loaded" if answer.stats.cache_hits else "compiled")
"""
    done = run_python(code, site, PYTHONDONTWRITEBYTECODE=1, **environment)
    return (done.stdout + done.stderr).strip()


def test_each_signature_is_compiled_once(folder):
    assert [is_loaded(21), is_loaded(0.25), is_loaded(21), is_loaded(0.25)] == [False, False, True, True]


def test_a_kernel_for_another_version_of_the_tools_is_not_used(folder, monkeypatch):
    is_loaded()
    monkeypatch.setattr(kernel_cache, "_TOOLS", ("another numba",))
    assert not is_loaded()


def test_arguments_whose_classes_share_a_name_do_not_share_a_kernel(folder):
    assert kernel(first)(namedtuple("Pair", "a b")(1, 2.0)) == 1
    assert kernel(first)(namedtuple("Pair", "b a")(1, 2.0)) == 2.0


def with_a_bit_flipped(data):
    at = len(data) // 4  # in the machine code, where pickle would notice nothing
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


DAMAGE = {
    "empty": lambda data: b"",
    "truncated": lambda data: data[: len(data) // 2],
    "zeros": lambda data: bytes(len(data)),
    "a hole": lambda data: data[:1000] + bytes(1000) + data[2000:],
    "garbage": lambda data: b"not a kernel" * 100,
    "one bit": with_a_bit_flipped,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_compiled_again_and_replaced(folder, damage):
    is_loaded()
    (file,) = folder.iterdir()
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    assert [is_loaded(), is_loaded()] == [False, True]


def test_a_whole_file_under_the_name_of_another_is_not_used(folder):
    kernel(lambda x: 3 * x)(21)
    (other,) = folder.iterdir()
    is_loaded()
    (file,) = set(folder.iterdir()) - {other}
    other.replace(file)
    assert not is_loaded()


def test_a_full_disk_costs_one_warning_and_leaves_no_file(folder, monkeypatch, caplog):
    def fail(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "replace", fail)
    assert [is_loaded(), is_loaded()] == [False, False]
    assert caplog.text.count("NUMBA_CACHE_DIR") == 1
    assert not list(folder.iterdir())


def test_only_the_latest_versions_of_a_kernel_are_kept(folder):
    is_loaded()
    (file,) = folder.iterdir()
    variant = file.name.rsplit(".", 2)[0]
    for day in range(1, 7):
        older = folder / f"{variant}.day{day}.nbc"
        older.touch()
        os.utime(older, (day * 86400, day * 86400))
    file.unlink()
    is_loaded()
    assert {path.name.split(".")[-2] for path in folder.iterdir() if path != file} == {"day4", "day5", "day6"}
    assert is_loaded()


def test_a_changed_constant_is_seen_and_two_versions_can_share_a_folder(site, tmp_path):
    constant = site / "casebase" / "toy_constant.py"
    written = constant.stat()
    answers = []
    for factor in (2, 3, 2):
        constant.write_text(f"FACTOR = {factor}\n")
        os.utime(constant, ns=(written.st_atime_ns, written.st_mtime_ns))  # only the content tells
        answers.append(ask(site, NUMBA_CACHE_DIR=tmp_path / "shared"))
    assert answers == ["42 compiled", "63 compiled", "42 loaded"]


def test_unrelated_edits_and_imports_compile_nothing(site):
    assert ask(site) == "42 compiled"
    for unrelated in ("cbr/reasoner.py", "casebase/errors.py", "retrievers/terms.py"):
        with (site / unrelated).open("a") as file:
            file.write("# edited\n")
    assert ask(site, before="import retrievers.indexes.boxes.walk") == "42 loaded"


def test_a_process_that_outlives_an_upgrade_does_not_save_old_code_as_new(site):
    upgrade = """
import pathlib, retrievers.toy_helper
pathlib.Path("casebase/toy_constant.py").write_text("FACTOR = 3")
"""
    assert ask(site, before=upgrade) == "42 compiled"
    assert ask(site) == "63 compiled"


def test_the_search_is_stamped_with_its_helpers_intrinsics_and_options():
    names = {file.name for file in Sources(ROOT / "retrievers" / "indexes" / "boxes" / "walk.py").files}
    assert names >= {"walk.py", "terms.py", "screen.py", "best.py", "tree.py", "lanes.py", "compiled.py"}


def test_no_import_that_python_sees_is_missed():
    for file in (file for package in PACKAGES for file in (ROOT / package).rglob("*.py")):
        modules = set()
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                modules |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{file} has a relative import"
                modules |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
        paths = [ROOT.joinpath(*name.split(".")) for name in modules if name.split(".")[0] in PACKAGES]
        candidates = [found for path in paths for found in (path / "__init__.py", path.with_suffix(".py"))]
        assert imported_by(file) >= {found for found in candidates if found.exists()}, file


@needs_permissions
def test_a_read_only_installation_keeps_kernels_in_the_users_home(site, tmp_path):
    make_read_only(site)
    home = tmp_path / "home"
    home.mkdir()
    assert [ask(site, HOME=home), ask(site, HOME=home)] == ["42 compiled", "42 loaded"]


@needs_permissions
def test_a_home_that_anyone_can_write_is_not_used(site, tmp_path):
    make_read_only(site)
    home = tmp_path / "home"
    home.mkdir()
    home.chmod(0o1777)
    said = ask(site, HOME=home)
    assert said.startswith("42 compiled") and "NUMBA_CACHE_DIR" in said
    assert not list(home.iterdir())


@needs_permissions
def test_an_unreadable_file_such_as_root_leaves_is_replaced(site):
    ask(site)
    (file,) = site.rglob("*.nbc")
    file.chmod(0)
    if os.geteuid() == 0:
        os.chown(file, 54321, 54321)
    assert [ask(site), ask(site)] == ["42 compiled", "42 loaded"]


class InterruptAtFirstPass(event.Listener):
    passes = 0

    def on_start(self, compiler_pass):
        self.passes += 1
        if self.passes == 1:
            signal.raise_signal(signal.SIGINT)

    def on_end(self, compiler_pass):
        pass


@pytest.fixture
def ctrl_c_raises():
    """Python leaves SIGINT ignored when it starts as a background job."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_ctrl_c_stops_a_compilation_promptly_and_the_next_call_works(folder, ctrl_c_raises):
    fresh, listener = kernel(double), InterruptAtFirstPass()
    with event.install_listener("numba:run_pass", listener), pytest.raises(KeyboardInterrupt):
        fresh(21)
    assert listener.passes <= 2
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert fresh(21) == 42 and is_loaded()


@pytest.mark.parametrize(
    ("file", "function"),
    [("unicode.py", "<module>"), ("executionengine.py", "_raw_object_cache_notify")],
    ids=["while numba fills its registries", "in a callback from LLVM"],
)
def test_ctrl_c_where_numba_cannot_bear_it_is_neither_lost_nor_harmful(site, file, function):
    interrupted_call = f"""
import signal, sys
from cbr.toy import answer
signal.signal(signal.SIGINT, signal.default_int_handler)

def interrupt(frame, event, argument):
    code = frame.f_code
    if event == "return" and code.co_name == "{function}" and code.co_filename.endswith("{file}"):
        sys.setprofile(None)
        signal.raise_signal(signal.SIGINT)

sys.setprofile(interrupt)
try:
    answer(21)
except KeyboardInterrupt:
    print("interrupted")
"""
    assert ask(site, before=interrupted_call) == "interrupted\n42 compiled"


def test_a_kernel_compiles_in_another_thread(folder):
    with ThreadPoolExecutor(1) as pool:
        assert not pool.submit(is_loaded).result()
    assert is_loaded()
