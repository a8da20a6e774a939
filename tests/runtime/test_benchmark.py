"""The benchmark's copies of the runtime's structures, which no compiler checks."""

import ctypes
import runpy
import subprocess
import sys
from pathlib import Path
from unittest.mock import MagicMock

ROOT = Path(__file__).parents[2]


def test_structures_match_the_header(monkeypatch):
    for name in ("torch", "rows"):
        monkeypatch.setitem(sys.modules, name, MagicMock())
    names = runpy.run_path(str(ROOT / "bench/tlcrt.py"))
    claims = []
    for name in ("Error", "DeviceOptions", "Param", "Arg", "Resources"):
        structure = names[name]
        claims.append(f"sizeof(Tlc{name}) == {ctypes.sizeof(structure)}")
        for field, _ in structure._fields_:
            claims.append(f"offsetof(Tlc{name}, {field}) == {getattr(structure, field).offset}")
    source = "#include <stddef.h>\n#include <tlc/runtime.h>\n"
    source += "".join(f'_Static_assert({claim}, "{claim}");\n' for claim in claims)
    command = ["cc", "-fsyntax-only", f"-I{ROOT}/include", "-xc", "-"]
    subprocess.run(command, input=source, text=True, check=True)
