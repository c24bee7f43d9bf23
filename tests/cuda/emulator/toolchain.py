"""NVRTC's stand-in. It compiles a kernel for the host with g++, into a shared library."""

import ctypes
import functools
import hashlib
import os
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
CACHE = HERE.parents[2] / "build" / "emulator"

# No optimiser and no library headers: a kernel then takes a tenth of a second.
_COMMON = ["g++", "-std=c++17", "-fPIC", "-shared", "-pipe", "-w", "-U_FORTIFY_SOURCE"]
_KERNEL_FLAGS = [
    *("-O0", "-nostdinc", "-nostdlib", "-include", str(HERE / "device.h"), "-fvisibility=hidden"),
    *(
        "-fno-exceptions",
        "-fno-threadsafe-statics",
        "-fno-asynchronous-unwind-tables",
        "-fno-stack-protector",
    ),
    *(
        "-ffp-contract=off",
        "-fsanitize=kernel-address,bounds",
        "-fno-sanitize-address-use-after-scope",
    ),
    *("--param=asan-instrumentation-with-call-threshold=0", "-fno-use-linker-plugin"),
]


@functools.cache
def _digest(*files):
    recipe = repr([_COMMON, _KERNEL_FLAGS[5:], *((HERE / name).read_text() for name in files)])
    return hashlib.sha256(recipe.encode()).hexdigest()[:16]


@functools.cache
def machine():
    """machine.cpp, loaded so that kernels find its names."""
    library = CACHE / f"machine-{_digest('machine.cpp', 'device.h')}.so"
    if not library.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        fresh = f"{library}.{os.getpid()}"
        subprocess.run([*_COMMON, "-O2", HERE / "machine.cpp", "-o", fresh], check=True)
        os.replace(fresh, library)
    loaded = ctypes.CDLL(str(library), ctypes.RTLD_GLOBAL)
    loaded.launch.restype = ctypes.c_char_p
    loaded.launch.argtypes = [*[ctypes.c_void_p] * 4, ctypes.c_size_t, ctypes.c_int]
    loaded.set_memory.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t]
    ctypes.CDLL("libm.so.6", ctypes.RTLD_GLOBAL)
    return loaded


class nvrtc:
    """A program is a dict, and holds one kernel."""

    class NVRTCError(RuntimeError):
        pass

    def getVersion():
        return "g++", _digest("device.h")

    def getSupportedArchs():
        return 75, 80, 90

    def createProgram(src, name, headers, include_names):
        files = {n.decode(): text for n, text in zip(include_names, headers, strict=True)}
        return {"source": src, "headers": files}

    def addNameExpression(prog, name):
        prog["source"] += f"\nEMULATE({name})\n"

    def compileProgram(prog, options):
        with tempfile.TemporaryDirectory() as folder:
            for name, text in {**prog["headers"], "kernel.cpp": prog["source"].encode()}.items():
                Path(folder, name).write_bytes(text)
            command = [*_COMMON, *_KERNEL_FLAGS, "kernel.cpp", "-o", "kernel.so"]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            prog["log"] = done.stderr
            if done.returncode:
                raise nvrtc.NVRTCError("g++ failed")
            prog["code"] = Path(folder, "kernel.so").read_bytes()

    def getCUBIN(prog):
        return prog["code"]

    def getPTX(prog):
        return prog["code"]

    def getLoweredName(prog, name):
        return "run"

    def getProgramLog(prog):
        return prog["log"]

    def destroyProgram(prog):
        prog.clear()
