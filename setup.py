"""Compile every .pyx under src against the stable ABI or, for a free-threaded Python, against that version.

SINKRANK_CHECKED=1 builds with bounds checks, AddressSanitizer and UBSan.
"""

import os
import sys
import sysconfig
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup

CHECKED = os.environ.get("SINKRANK_CHECKED") == "1"
STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")  # a free-threaded Python has none
GENERATED = Path("build", "checked" if CHECKED else "generated")
TARGETS = ("BASELINE", "AVX2", "AVX512")
MEMORYVIEWS = "sinkrank._memoryviews"  # Cython's support code, compiled once for all modules

if sys.platform == "win32":
    compile_flags, link_flags = ["/O2", "/std:c11"], []
elif CHECKED:
    link_flags = ["-pthread", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    compile_flags = ["-O1", "-g1", "-ffp-contract=off", "-fno-wrapv", *link_flags]
else:
    # Compensated sums rely on each product and sum being rounded as written.
    compile_flags = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fvisibility=hidden", "-pthread"]
    link_flags = ["-pthread"]


def extension(name: str, sources: list[str]) -> Extension:
    abi_macros = [("Py_LIMITED_API", "0x030B0000")] if STABLE_ABI else []
    return Extension(
        name,
        sources,
        include_dirs=["csrc", numpy.get_include()],
        define_macros=[*abi_macros, ("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")],
        py_limited_api=STABLE_ABI,
        extra_compile_args=compile_flags,
        extra_link_args=link_flags,
    )


def compile_once_per_target(module: Extension) -> None:
    """Replace each source from csrc/vector by one wrapper for each instruction set."""
    for body in [source for source in module.sources if Path(source).parent == Path("csrc/vector")]:
        module.sources.remove(body)
        module.depends += [body, "csrc/vector/lanes.h", "csrc/vector/float_lanes.h"]
        for target in TARGETS:
            wrapper = GENERATED / f"{module.name}.{Path(body).stem}.{target.lower()}.c"
            text = f'#define SR_TARGET SR_{target}\n#include "vector/{Path(body).name}"\n'
            if not wrapper.exists() or wrapper.read_text() != text:
                wrapper.write_text(text)
            module.sources.append(wrapper.as_posix())


if __name__ == "__main__":
    kernels = [
        extension(".".join(path.with_suffix("").parts[1:]), [path.as_posix()])
        for path in sorted(Path("src").rglob("*.pyx"))
    ]
    modules = cythonize(
        [extension(MEMORYVIEWS, ["src/sinkrank/_memoryviews.c"]), *kernels],
        build_dir=str(GENERATED),
        include_path=["src"],
        shared_utility_qualified_name=MEMORYVIEWS,
        nthreads=os.cpu_count() if sys.platform == "linux" else 0,
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
            "binding": False,
            "freethreading_compatible": True,
            "show_performance_hints": False,
        },
    )
    for module in modules:
        compile_once_per_target(module)
    setup(
        ext_modules=modules,
        options={
            "bdist_wheel": {"py_limited_api": "cp311"} if STABLE_ABI else {},
            "build_ext": {"parallel": os.cpu_count()},
        },
    )
