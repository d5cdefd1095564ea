import gc
import os
import subprocess
import sys
import threading
from pathlib import Path

import numba
import pytest

from adm_lib.engines import compiled
from adm_lib.engines.compiled import quick_compiling

ROOT = Path(__file__).parents[2]
KERNEL = """
from adm_lib.engines.compiled import kernel
from helper import step

@kernel
def twice(x):
    return step(step(x))

print(twice(0))
"""
HELPER = """
from adm_lib.engines.compiled import inner

@inner
def step(x):
    return x + {}
"""
ANOTHER_CPU = """
import llvmlite.binding as llvm

features = llvm.get_host_cpu_features()
llvm.get_host_cpu_name = lambda: "generic"
llvm.get_host_cpu_features = lambda: type(features)()
import main
"""


@pytest.fixture
def source(tmp_path):
    (folder := tmp_path / "source").mkdir()
    (folder / "main.py").write_text(KERNEL)
    (folder / "elsewhere.py").write_text(ANOTHER_CPU)
    (folder / "helper.py").write_text(HELPER.format(1))
    return folder


def run(script, *launcher):
    """What the script prints, and how many compiles it announces."""
    home = script.parents[1]
    environment = {name: text for name, text in os.environ.items() if "NUMBA" not in name}
    environment |= {"HOME": str(home), "XDG_CACHE_HOME": str(home / "cache")}
    command = [*launcher, sys.executable, "-B", script]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    return int(done.stdout), done.stderr.count("compiling")


def test_a_read_only_install_compiles_once_and_again_when_a_callee_changes(source):
    (source / "__pycache__").touch()  # in the way, even for root
    assert [run(source / "main.py"), run(source / "main.py")] == [(2, 1), (2, 0)]
    (source / "helper.py").write_text(HELPER.format(5))
    assert run(source / "main.py") == (10, 1)


def test_the_cache_is_named_after_the_shared_code_too(source, tmp_path, monkeypatch):
    monkeypatch.setattr(compiled, "_SHARED", tmp_path)
    digests = set()
    for step in (1, 5):
        (tmp_path / "shared.py").write_text(HELPER.format(step))
        digests.add(compiled._digest.__wrapped__(source))
    assert len(digests) == 2


def test_a_save_that_was_cut_short_does_not_bring_back_old_code(source):
    run(source / "main.py")
    old = {path: path.read_bytes() for path in source.glob("__pycache__/*.nbc")}
    (source / "helper.py").write_text(HELPER.format(5))
    run(source / "main.py")
    # numba writes the index first. Undo the writing of the code.
    for path in source.glob("__pycache__/*.nbc"):
        path.write_bytes(old[path]) if path in old else path.unlink()
    assert old
    assert run(source / "main.py") == (10, 1)


def test_code_for_one_cpu_is_not_run_on_another(source):
    assert [run(source / "main.py"), run(source / "elsewhere.py")] == [(2, 1), (2, 1)]


@pytest.mark.skipif(os.name != "posix", reason="runs a shell script")
def test_what_binder_compiles_serves_another_cpu(source):
    start = ROOT / ".binder" / "start"
    assert [run(source / "main.py", start), run(source / "elsewhere.py", start)] == [(2, 1), (2, 0)]


def test_threads_that_compile_together_leave_the_settings_as_they_were():
    second_is_in, first_is_out = threading.Event(), threading.Event()

    def second():
        with quick_compiling():
            second_is_in.set()
            first_is_out.wait()

    before, thread = (numba.config.OPT, gc.isenabled()), threading.Thread(target=second)
    with quick_compiling():
        thread.start()
        second_is_in.wait(0.2)  # its chance to overlap
    first_is_out.set()
    thread.join()
    assert (numba.config.OPT, gc.isenabled()) == before


@pytest.mark.parametrize("method", ["solve", "exact"])
def test_without_the_compiler_the_error_names_the_switch(method):
    script = "import sys; from adm_lib.cli import main; sys.exit(main())"
    command = [
        sys.executable,
        "-c",
        script,
        "solve",
        "dec_tiger",
        "--horizon=2",
        "--method",
        method,
    ]
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "NUMBA_DISABLE_JIT" in done.stderr
