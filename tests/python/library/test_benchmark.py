"""bench/llm.py, at its tiny sizes."""

import os
import re
import subprocess
import sys
from pathlib import Path

from ..conftest import EXAMPLES
from .compare import tlc

BENCH = EXAMPLES.parent / "bench"
REFUSE_SLOW_CODE = """
def slow_path(file, name, **_):
    raise AssertionError(f"the fast variant of {name} in {file}.tl refused a model's call")
kernels.launching.launch = slow_path
"""


def benchmark(*arguments, patch="", status=0):
    """The benchmark forks, which is safe only in a process that has started no threads."""
    program = f"import sys, llm\nfrom tlc import kernels\n{patch}\nsys.exit(llm.main())"
    path = os.pathsep.join([str(BENCH), str(Path(tlc.__file__).parents[1])])
    done = subprocess.run(
        [sys.executable, "-B", "-c", program, "--tiny", *arguments],
        env=os.environ | {"PYTHONPATH": path},
        cwd=BENCH,
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


def test_every_case_runs_and_is_right():
    cases = "decode/32", "prefill"
    printed = benchmark("--peers", "eager", "--kernels", *cases, patch=REFUSE_SLOW_CODE)
    printed += benchmark("--peers", "compile", "decode/1", patch=REFUSE_SLOW_CODE)
    assert "failed" not in printed and "compile, math" in printed
    assert printed.count("over PyTorch's best") == 3 and printed.count("gated_linear") == 2


def test_a_wrong_result_stops_every_case():
    patch = "attend = kernels.paged_attention\n"
    patch += "kernels.paged_attention = lambda q, *a, **k: attend(q * 0.9, *a, **k)"
    assert "WrongResult" in benchmark("decode/1", "prefill", patch=patch, status=1)


def test_the_sweep_and_the_compile_time():
    printed = benchmark("--peers", "eager", "--sweep", "decode/1", "compiling")
    assert "failed" not in printed and printed.count(" us with ") == 3
    assert re.search(r"first token.*prefill.*second token.*decode", printed, re.DOTALL)
