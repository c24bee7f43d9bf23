"""Compiled shortcuts for the two things that a model does all day: `layer(x)` and `self.weight`.

`nn.Module` defines both in Python, and that is their meaning. But Python reaches `__getattr__`
only after it has built an AttributeError, which costs as much as a small operator. So a class
that overrides neither method gets the functions below in its type's slots. They handle the plain
case and leave the rest to the Python methods. Python restores a slot if its method is reassigned.
"""

from cpython.dict cimport PyDict_Check, PyDict_GetItemWithError
from cpython.object cimport PyObject
from cpython.ref cimport Py_DECREF


cdef extern from "Python.h":
    ctypedef struct TypeSlots "PyTypeObject":
        object (*tp_getattro)(object, object)
        object (*tp_call)(object, object, PyObject*)

    Py_ssize_t PyDict_GET_SIZE(PyObject* table)
    object call_object "PyObject_Call" (object function, object args, PyObject* kwargs)
    dict instance_dict "PyObject_GenericGetDict" (object instance, void* context)
    # With `quiet`, a missing attribute gives NULL and no exception.
    PyObject* find_attribute "_PyObject_GenericGetAttrWithDict" (
        object instance, object name, PyObject* attributes, int quiet
    ) except? NULL

cdef tuple TABLES = ("_parameters", "_buffers", "_modules")
cdef tuple HOOKS = (
    "_forward_pre_hooks", "_forward_hooks", "_backward_pre_hooks", "_backward_hooks"
)
cdef tuple global_hooks = ()


cdef object get_attribute(object module, object name):
    cdef PyObject* found = find_attribute(module, name, NULL, True)
    if found != NULL:
        value = <object>found
        Py_DECREF(value)  # `found` was a new reference, and the cast took another
        return value
    cdef dict attributes = instance_dict(module, NULL)
    for table_name in TABLES:
        table = attributes.get(table_name)
        if type(table) is not dict:
            break
        found = PyDict_GetItemWithError(table, name)
        if found != NULL:
            return <object>found
    return type(module).__getattr__(module, name)


cdef inline bint is_empty(PyObject* table) noexcept:
    return table != NULL and PyDict_Check(<object>table) and PyDict_GET_SIZE(table) == 0


cdef bint has_hooks(dict attributes) except -1:
    for table_name in HOOKS:
        if not is_empty(PyDict_GetItemWithError(attributes, table_name)):
            return True
    for table in global_hooks:
        if not is_empty(<PyObject*>table):
            return True
    return False


cdef object call(object module, object args, PyObject* kwargs):
    if has_hooks(instance_dict(module, NULL)):
        return call_object(module._call_impl, args, kwargs)
    return call_object(module.forward, args, kwargs)


def watch_hooks(tuple tables):
    """While one of these dicts holds a hook, no call takes the shortcut."""
    global global_hooks
    global_hooks = tables


def shorten_attribute_access(cls):
    """For a class whose `__getattr__` is Module's and whose `__getattribute__` is object's."""
    (<TypeSlots*>cls).tp_getattro = get_attribute


def shorten_calls(cls):
    """For a class whose `__call__` is Module's."""
    (<TypeSlots*>cls).tp_call = call
