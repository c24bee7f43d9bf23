"""Builds the Cython modules in tinytensor/_cext. The rest of the packaging is in pyproject.toml.

Every `.pyx` file, and every `.pyx.tp` Tempita template, becomes one extension module. Those in
`simd/` are translated to C once and compiled once per instruction set, each into its own folder.

    TINYTENSOR_OPENMP=0   build without OpenMP
    TINYTENSOR_DEBUG=1    keep debug symbols and turn Cython's run-time checks back on
    TINYTENSOR_SANITIZE=1 the same, with ASan and UBSan and without the cache of freed memory
"""

import os
import platform
import tempfile
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, LinkError

SOURCES = Path("tinytensor/_cext")
SIMD = SOURCES / "simd"
GENERATED = Path("build/generated")
SANITIZE = os.environ.get("TINYTENSOR_SANITIZE") == "1"
DEBUG = SANITIZE or os.environ.get("TINYTENSOR_DEBUG") == "1"

INSTRUCTION_SETS = {"baseline": []}
if platform.machine().lower() in ("x86_64", "amd64"):
    INSTRUCTION_SETS["avx2"] = ["-mavx2", "-mfma", "-mf16c"]
    INSTRUCTION_SETS["avx512"] = ["-mfma", *(f"-mavx512{part}" for part in ("f", "bw", "dq", "vl"))]

# Integers wrap, and one block of memory may be read as several types.
FLAGS = ["-g" if DEBUG else "-g0", "-fwrapv", "-fno-strict-aliasing"]
# Neither of these changes a result: they say that nobody reads errno or unmasks float traps.
FLAGS += ["-fno-math-errno", "-fno-trapping-math"]
# A register tile stays in registers only if the function that holds it is inlined.
SIMD_FLAGS = ["-O3", "-ffp-contract=fast", "-DCYTHON_INLINE=inline __attribute__((always_inline))"]
SANITIZERS = ["-fsanitize=address,undefined"]
# Line numbers are all that a report needs, and checks by call compile much faster than inline ones.
SANITIZE_FLAGS = [*SANITIZERS, "-O1", "-g1", "--param=asan-instrumentation-with-call-threshold=0"]
SANITIZE_FLAGS += ["-DEXACT_BLOCKS=1", "-DCYTHON_USE_FREELISTS=0"]
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": DEBUG,
    "nonecheck": DEBUG,
    "wraparound": False,
    "cdivision": True,
    "auto_pickle": False,
    "binding": False,
}


def module_name(source: Path) -> str:
    return ".".join([*source.parent.parts, source.name.partition(".")[0]])


def extensions(source: Path) -> list[Extension]:
    """The modules that one source file is compiled into."""
    if source.parent != SIMD:
        level = "-O3" if source.suffix == ".tp" else "-O2"  # templates hold loops to vectorise
        return [Extension(module_name(source), [str(source)], extra_compile_args=[*FLAGS, level])]
    return [
        Extension(
            module_name(SIMD / build / source.name),
            [str(source)],
            include_dirs=[str(SIMD)],
            depends=[str(header) for header in SIMD.glob("*.h")],
            define_macros=[("REAL_IS_DOUBLE", None)] if "_double." in source.name else [],
            extra_compile_args=[*FLAGS, *SIMD_FLAGS, *flags],
        )
        for build, flags in INSTRUCTION_SETS.items()
    ]


def write_if_changed(path: Path, text: str) -> str:
    """Leave an unchanged file's date alone, so that it is not compiled again."""
    if not path.exists() or path.read_text(encoding="utf-8") != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    return str(path)


def translate(sources: list[Path], jobs: int) -> dict[Path, str]:
    """Expand the templates and run Cython. Returns the C file of each source."""
    from Cython import Tempita
    from Cython.Build import cythonize

    modules = []
    for source in sources:
        pyx = str(source)
        if source.suffix == ".tp":
            template = Tempita.Template(source.read_text(encoding="utf-8"), name=pyx)
            # One dict as globals and locals, so that a template's functions see its tables.
            names = template.default_namespace = dict(template.default_namespace)
            pyx = write_if_changed(GENERATED / source.with_suffix(""), template.substitute(names))
        modules.append(Extension(module_name(source), [pyx]))
    done = cythonize(modules, build_dir="build/c", compiler_directives=DIRECTIVES, nthreads=jobs)
    c_files = {module.name: module.sources[0] for module in done}
    return {source: c_files[module_name(source)] for source in sources}


class BuildKernels(build_ext):
    def run(self) -> None:
        self.parallel = self.parallel or os.cpu_count() or 1
        if self.inplace:  # `pip install -e` and `build_ext --inplace` share their compiled files
            self.build_lib, self.build_temp = "build/inplace", "build/objects"
            for build in INSTRUCTION_SETS:
                (SIMD / build).mkdir(exist_ok=True)
        c_files = translate(sorted({Path(e.sources[0]) for e in self.extensions}), self.parallel)
        for extension in self.extensions:
            # A one-line file of its own gives each build of a shared C file its own object file.
            c_file = c_files[Path(extension.sources[0])]
            stub = write_if_changed(GENERATED / f"{extension.name}.c", f'#include "{c_file}"\n')
            extension.sources, extension.depends = [stub], [c_file, *extension.depends]
            extension.include_dirs.append(".")
            if SANITIZE:
                extension.extra_compile_args += SANITIZE_FLAGS
                extension.extra_link_args += SANITIZERS
        super().run()

    def build_extensions(self) -> None:
        if os.environ.get("TINYTENSOR_OPENMP") != "0" and self.has_openmp():
            (parallel,) = (e for e in self.extensions if e.name.endswith(".parallel"))
            parallel.extra_compile_args.append("-fopenmp")
            parallel.extra_link_args.append("-fopenmp")
        else:
            self.warn("building without OpenMP: tinytensor will run on one thread")
        super().build_extensions()

    def has_openmp(self) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            probe = Path(folder, "probe.c")
            probe.write_text("#include <omp.h>\nint main(void) { return omp_get_thread_num(); }\n")
            try:
                objects = self.compiler.compile([str(probe)], folder, extra_postargs=["-fopenmp"])
                self.compiler.link_executable(objects, "probe", folder, extra_postargs=["-fopenmp"])
            except (CompileError, LinkError):
                return False
        return True


if __name__ == "__main__":  # Cython's worker processes may import this file
    sources = sorted([*SOURCES.rglob("*.pyx"), *SOURCES.rglob("*.pyx.tp")])
    setup(
        ext_modules=[extension for source in sources for extension in extensions(source)],
        cmdclass={"build_ext": BuildKernels},
    )
