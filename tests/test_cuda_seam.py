"""The emulator stands in for CuPy, so what it accepts must be what the installed CuPy accepts."""

import inspect
import re
from pathlib import Path

import pytest

from tests.cuda import ptx
from tests.cuda.emulator import cupy as stand_in
from tinytensor_cuda import compiler, runtime

cupy = pytest.importorskip("cupy")
cupyx = pytest.importorskip("cupyx")


def members(owner, path=""):
    for name, member in vars(owner).items():
        if name[0] != "_" or name == "__init__":
            if isinstance(member, type):
                yield from members(member, f"{path}{name}.")
            elif inspect.isfunction(member) or isinstance(member, int):
                yield path + name, member


def real_parameters(path):
    """Each name, and whether it has a default. Cython writes signatures into docstrings."""
    if path.startswith("cuda.cublas."):  # this module cannot be imported without cuBLAS itself
        (library,) = Path(cupy.__file__).parents[1].glob("cupy_backends/cuda/libs/cublas.*so")
        text = re.search(
            rb"\0%s\(intptr_t[^\0]*" % path.split(".")[-1].encode(), library.read_bytes()
        )
        text = text[0].decode()
    else:
        owner, found = None, cupyx if path == "errstate" else cupy
        for name in path.split("."):
            owner, found = found, getattr(found, name)
        if "wrapper" in type(found).__name__:  # a compiled class documents its own `__init__`
            text = owner.__doc__
        elif (
            inspect.isbuiltin(found) or inspect.ismethoddescriptor(found) or inspect.isclass(found)
        ):
            text = found.__doc__
        else:
            text = str(inspect.signature(found))
    words = re.search(r"\((.*?)\)(?: ->|$)", text, re.MULTILINE)[1].split(",")
    words = [word for word in words if word.strip() not in ("", "self", "*")]
    return {re.split("[:=]", word)[0].split()[-1]: "=" in word for word in words}


STAND_INS = dict(members(stand_in.cuda, "cuda.")) | {
    name: getattr(stand_in, name) for name in ("ndarray", "errstate", "get_default_memory_pool")
}


@pytest.mark.parametrize("path", STAND_INS)
def test_each_function_and_constant_is_as_in_cupy(path):
    member = STAND_INS[path]
    if isinstance(member, int):
        assert member == getattr(cupy.cuda.runtime, path.split(".")[-1])
        return
    ours = inspect.signature(member).parameters
    theirs = real_parameters(path)
    by_position = [n for n, p in ours.items() if n != "self" and p.kind is not p.KEYWORD_ONLY]
    assert by_position == list(theirs)[: len(by_position)]
    assert ours.keys() - {"self"} <= theirs.keys()
    assert all(has_default or name in ours for name, has_default in theirs.items())


def test_the_numbers_of_cublas_types():
    names = {"float": "R_{}F", "bfloat": "R_{}BF", "complex": "C_{}F"}
    for dtype, number in runtime._BLAS_TYPES.items():
        kind, bits = re.fullmatch(r"(\D+)(\d+)", dtype).groups()
        name = names[kind].format(int(bits) // (1 + (kind == "complex")))
        assert getattr(cupy.cuda.runtime, f"CUDA_{name}") == number


def test_only_the_seam_names_cupy():
    package = Path(runtime.__file__).parent
    users = [
        p.name
        for p in package.rglob("*.py")
        if re.search(r"\bcupy\.|gpu\.(cuda|runtime)", p.read_text())
    ]
    assert users == ["runtime.py"]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TINYTENSOR_CUDA_CACHE", str(tmp_path))
    return tmp_path


def build(capability=90, expression="arange<float, double>"):
    return compiler.build("random.cu", expression, capability)


def test_a_kernel_is_compiled_once_for_each_architecture(cache, monkeypatch):
    code, name = build()
    assert code.startswith(b"\x7fELF") and name.encode() in code and build(75)[0] != code
    monkeypatch.setattr(runtime, "compile_source", None)
    assert build() == (code, name) and len(list(cache.iterdir())) == 2


def test_a_damaged_or_unwritable_cache_only_costs_time(cache, monkeypatch):
    first = build()
    (entry,) = cache.iterdir()
    entry.write_bytes(entry.read_bytes()[:-9])
    assert build() == first
    monkeypatch.setenv("TINYTENSOR_CUDA_CACHE", str(entry))
    assert build() == first


def test_a_gpu_that_nvrtc_does_not_know(cache):
    assert b".entry" in build(990)[0]
    with pytest.raises(RuntimeError, match=r"the GPU has 3\.0"):
        build(30)


def test_a_compiler_error_comes_with_its_log(cache):
    with pytest.raises(RuntimeError, match=r"(?s)could not compile.*no_such_type"):
        build(expression="arange<no_such_type, double>")


def test_the_attributes_that_the_seam_reads_exist():
    cuda = cupy.cuda
    assert all(hasattr(one, "ptr") for one in (cuda.Function, cuda.MemoryPointer, cuda.Stream.null))
    assert hasattr(cuda.PinnedMemoryPointer, "ptr") and cuda.runtime.CUDARuntimeError(100).status
    assert {"type", "device"} <= vars(cuda.runtime.PointerAttributes).keys()
    assert issubclass(cuda.memory.OutOfMemoryError, MemoryError)


@pytest.mark.parametrize(
    ("file", "expression"),
    [
        ("map.cu", "map<gelu_, 4, Layout<u32, 4, 2>, float, Operand<float, float, 1>>"),
        ("map.cu", "map<sigmoid_, 8, Layout<u32, 4, 2>, float16, Operand<float16, float, 1>>"),
        ("reduce.cu", "reduce<Value<Sum, float>, 4, Layout<u32, 4, 2>, Layout<u32, 4, 1>, float>"),
    ],
)
def test_hot_kernels_load_16_bytes_and_use_no_doubles_or_local_memory(file, expression):
    code = ptx.compile_together(file, [expression], "compute_90")[0].decode()
    assert re.search(r"ld\.global\S*\.v(4\.\w32|2\.\w64)", code)
    assert not re.search(r"\.local|(add|mul|fma|cvt)\S*\.f64", code)
