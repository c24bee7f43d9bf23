"""Gathers what a node on the tape holds: the edges to its inputs, and the values its rules read.

A gradient rule names what it needs in its parameters, and nothing else is kept alive:

    grad                the gradient of the result; always first
    input, dim, ...     an argument of the operator
    result              the result; several results have the names that the operator gives them
    input_shape, input_dtype, input_geometry, tensors_shape, ...
                        a fact about an argument, without its memory

The node, and everything that happens to it afterwards, is in `autograd/tape.py`.
"""

cimport cython
from cpython.list cimport PyList_GET_ITEM
from cpython.object cimport PyObject

from tinytensor._cext.dtypes cimport FLOATING
from tinytensor._cext.layout cimport is_dense
from tinytensor._cext.state cimport thread_state
from tinytensor._cext.tensor cimport alias, edge_of, needs_grad, new_edge, set_history, tape
from tinytensor._cext.transfer cimport duplicate


cdef extern from "Python.h":
    Py_ssize_t Py_REFCNT(PyObject*)

cdef enum:
    ARGUMENT, RESULT, FACT

cdef dict FACTS = {"shape": "shape", "dtype": "dtype", "geometry": "_geometry"}


@cython.final
@cython.no_gc_clear
@cython.freelist(64)
cdef class Saved:
    """A tensor kept for backward, with the version that it had."""

    def __init__(self, TensorBase tensor not None, str label):
        """Keep `tensor` itself, history and all."""
        fill(self, tensor, label, None, -1)

    def unpack(self, node):
        return restore(self, node)


cdef Saved fill(Saved saved, TensorBase value, str label, Edge edge, int output):
    if value.counter.inference:
        raise RuntimeError(
            f"backward would need {label!r}, which was made under inference_mode; clone it first"
        )
    saved.value, saved.version, saved.label = value, value.counter.writes, label
    saved.edge, saved.output = edge, output
    return saved


cdef object save_argument(object value, str label):
    # The alias has no history, so a later in-place write cannot close a reference cycle.
    if isinstance(value, TensorBase):
        return fill(Saved.__new__(Saved), alias(value), label, edge_of(value), -1)
    if type(value) is tuple:
        for item in <tuple>value:
            if isinstance(item, TensorBase):
                return [save_argument(item, label) for item in <tuple>value]
    return list(value) if type(value) is list else value


cdef TensorBase restore(Saved saved, object node):
    cdef TensorBase value = saved.value
    if value.counter.writes != saved.version:
        raise RuntimeError(
            f"backward: {node.operator} saved its {saved.label} (shape {tuple(value.shape)}) at "
            f"version {saved.version}, and an in-place operation has since modified it to version "
            f"{value.counter.writes}; use the out-of-place form or clone it first"
        )
    if (saved.edge is None and saved.output < 0) or not thread_state().grad_enabled:
        return value
    value = alias(value)  # create_graph: gradients of the gradient flow through this value too
    set_history(value, saved.edge if saved.output < 0 else new_edge(node, saved.output, value))
    return value


def unpack(tuple values, node):
    """What a rule asked for, each tensor checked against the version that it was saved at."""
    cdef list unpacked = list(values)
    cdef int place
    for place, value in enumerate(values):
        if type(value) is Saved:
            unpacked[place] = restore(<Saved>value, node)
        elif type(value) is list:
            unpacked[place] = tuple(unpack(tuple(value), node))
    return unpacked


cdef bint holds_memory(tuple values):
    for value in values:
        if type(value) is Saved or (type(value) is list and holds_memory(tuple(value))):
            return True
    return False


def release(list steps):
    """Drop the steps that hold tensors. The others cost nothing and may run again."""
    cdef int place
    for place in range(len(steps)):
        if steps[place] is not None and holds_memory((<tuple>steps[place])[1]):
            steps[place] = ((<tuple>steps[place])[0], None)


def is_unshared(list tensors not None, int place):
    """Whether nothing but this list can reach the memory of one of its tensors."""
    cdef PyObject* item = PyList_GET_ITEM(tensors, place)
    cdef int users = 1
    if Py_REFCNT(item) != 1 or not isinstance(<object>item, TensorBase):
        return False
    cdef TensorBase tensor = <TensorBase>item
    if tensor._base is not None:
        if Py_REFCNT(<PyObject*>tensor._base) != 1:
            return False
        users = 2
    return (
        Py_REFCNT(<PyObject*>tensor.memory) == users
        and not tensor.memory.shared
        and tensor.memory.length == tensor.count * tensor.dtype.itemsize
        and is_dense(tensor)
    )


@cython.final
cdef class Rule:
    """A function that gives the gradient of one input, or if `joint` one for each of several."""


@cython.final
cdef class Derivative:
    """The gradient rules of one operator.

    `outputs` is how many of its results, from the first, have a gradient; -1 means all of them.
    """

    def __init__(self, str name, tuple parameters, tuple results, int outputs):
        self.name, self.parameters, self.results, self.outputs = name, parameters, results, outputs
        self.rules, self.covered = [], set()

    def add(self, tuple inputs, function, bint joint):
        """Add a rule for the named parameters. With no function, they are constants."""
        cdef Rule rule = Rule.__new__(Rule)
        rule.inputs = tuple([self.parameters.index(name) for name in inputs])
        self.covered.update(rule.inputs)
        if function is None:
            return
        if self.rules and (joint or (<Rule>self.rules[0]).joint):
            raise TypeError(f"{self.name}: a joint gradient rule must be the only one")
        code, reads = function.__code__, []
        for name in code.co_varnames[1: code.co_argcount]:
            subject, _, fact = name.rpartition("_")
            if name in self.parameters:
                reads.append((ARGUMENT, self.parameters.index(name), name))
            elif name in self.results:
                reads.append((RESULT, self.results.index(name), name))
            elif subject in self.parameters and fact in FACTS:
                reads.append((FACT, self.parameters.index(subject), FACTS[fact]))
            else:
                raise TypeError(f"{self.name}: its gradient rule asks for unknown {name!r}")
        rule.function, rule.joint, rule.reads = function, joint, tuple(reads)
        self.rules.append(rule)

    cdef tuple snapshot(self, tuple args, TensorBase target):
        """The arguments as they are before a write to `target`, copied if a rule will read them."""
        cdef list before = list(args)
        cdef Rule rule
        cdef int place
        for place, value in enumerate(args):
            if isinstance(value, TensorBase) and (<TensorBase>value).counter is target.counter:
                is_read = False
                for rule in self.rules:
                    if rule.joint or wants(args[rule.inputs[0]]):
                        is_read |= (ARGUMENT, place, self.parameters[place]) in rule.reads
                before[place] = duplicate(value) if is_read else alias(value)
                if needs_grad(value):
                    set_history(before[place], edge_of(value))
        return tuple(before)

    cdef object record(self, tuple args, object result, bint in_place):
        """Put one call on the tape."""
        cdef tuple results = tuple(result) if isinstance(result, tuple) else (result,)
        cdef int outputs = len(results) if self.outputs < 0 else self.outputs, place
        cdef list edges = [], steps = []
        cdef bint any_edge = False
        cdef Rule rule = None
        if not results or not is_differentiable(results[0]):
            return
        if len(self.covered) < len(args):
            for place, value in enumerate(args):
                if wants(value) and place not in self.covered:
                    raise RuntimeError(
                        f"{self.name}: has no derivative for {self.parameters[place]!r}; "
                        "detach that argument"
                    )
        for rule in self.rules:
            active = False
            for place in rule.inputs:
                value = args[place]
                for item in <tuple>value if type(value) is tuple else (value,):
                    edge = edge_of(item) if isinstance(item, TensorBase) else None
                    edges.append(edge)
                    active |= edge is not None
            step = (rule.function, self.capture(rule, args, results, outputs)) if active else None
            steps.append(step)
            any_edge |= active
        if not any_edge:
            return
        node_class = tape.JointNode if rule.joint else tape.OperatorNode
        node = node_class(self.name, edges, steps, outputs if self.outputs != 1 else 0)
        if in_place:
            tape.rebase(result, new_edge(node, 0, result))
            return
        for place in range(outputs):
            if is_differentiable(results[place]):
                set_history(results[place], new_edge(node, place, results[place]))

    cdef tuple capture(self, Rule rule, tuple args, tuple results, int outputs):
        cdef list values = []
        cdef int source, place
        cdef str name
        for source, place, name in rule.reads:
            value = results[place] if source == RESULT else args[place]
            if source == ARGUMENT:
                value = save_argument(value, name)
            elif source == FACT and type(value) is tuple:
                value = tuple([getattr(item, name, None) for item in <tuple>value])
            elif source == FACT:
                value = getattr(value, name, None)
            elif value is not None:
                own = place if place < outputs else -1
                value = fill(Saved.__new__(Saved), alias(value), name, None, own)
            values.append(value)
        return tuple(values)


cdef inline bint is_differentiable(object value):
    return isinstance(value, TensorBase) and (<TensorBase>value).dtype.category >= FLOATING


cdef bint wants(object value):
    if type(value) is tuple:
        for item in <tuple>value:
            if wants(item):
                return True
    return isinstance(value, TensorBase) and needs_grad(<TensorBase>value)
