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
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM

from tinytensor._cext.dtypes cimport FLOATING
from tinytensor._cext.layout cimport is_dense
from tinytensor._cext.state cimport thread_state
from tinytensor._cext.tensor cimport (
    MAX_RANK, alias, edge_of, needs_grad, new_edge, new_tensor, read_ints, set_history, tape
)
from tinytensor._cext.transfer cimport copy_into, duplicate


cdef extern from "Python.h":
    Py_ssize_t Py_REFCNT(PyObject*)

cdef enum:
    ARGUMENT, RESULT, FACT

cdef dict FACTS = {"shape": "shape", "dtype": "dtype", "geometry": "_geometry"}

cdef object packer = None


def set_packer(function):
    """`function(tensor)` may take over each saved tensor, and return what will bring it back."""
    global packer
    packer = function


@cython.final
@cython.no_gc_clear
@cython.freelist(64)
cdef class Saved:
    """A tensor kept for backward, with the version that it had."""

    def __init__(self, TensorBase tensor not None, str label):
        """Keep `tensor` itself, history and all."""
        fill(self, tensor, tensor, label, None, -1)
        if self.unpacker is not None:
            self.edge = edge_for(tensor)

    def unpack(self, node):
        return restore(self, node, True)

    def facts(self):
        """Its label, dtype and shape, and whether it has been written to since. No hook runs."""
        if self.value is None:
            return self.label, self.form[0].dtype, self.form[0].shape, False
        is_modified = self.value.counter.writes != self.version
        return self.label, self.value.dtype, self.value.shape, is_modified


cdef inline int check_savable(TensorBase value, str label) except -1:
    if value.counter.inference:
        raise RuntimeError(
            f"backward would need {label!r}, which was made under inference_mode; clone it first"
        )
    return 0


cdef inline Saved fill(Saved saved, TensorBase value, shown, str label, Edge edge, int output):
    """`shown` has the elements of `value`, and is what a hook gets."""
    check_savable(value, label)
    saved.value, saved.version, saved.label = value, value.counter.writes, label
    saved.edge, saved.output = edge, output
    if packer is not None:
        saved.unpacker = packer(shown)
        if saved.unpacker is not None:
            saved.value, saved.counter = None, value.counter
            saved.form = (value._geometry, value._backend, is_dense(value))
    return saved


cdef inline Edge edge_for(object value):
    return edge_of(<TensorBase>value) if wants(value) else None


cdef object save_argument(object value, str label):
    # The alias has no history, so a later in-place write cannot close a reference cycle.
    if isinstance(value, TensorBase):
        bare = alias(<TensorBase>value)
        return fill(Saved.__new__(Saved), bare, value, label, edge_for(value), -1)
    if type(value) is tuple:
        for item in <tuple>value:
            if isinstance(item, TensorBase):
                return [save_argument(item, label) for item in <tuple>value]
    return tuple(value) if type(value) is list else value


cdef TensorBase as_it_was(Saved saved, TensorBase value, object node):
    """What a hook has unpacked, in the form that was packed. Backward kernels rely on that."""
    cdef int64_t strides[MAX_RANK]
    (shape, old_strides, _, dtype), backend, was_dense = saved.form
    if value.shape != shape:
        raise RuntimeError(
            f"backward: {node.operator} saved its {saved.label} with shape {shape}, and a hook "
            f"unpacked it with shape {tuple(value.shape)}"
        )
    if value.dtype is dtype and value._backend is backend:
        if not was_dense or value.stride() == old_strides:
            return value
    read_ints(old_strides, strides)
    copy = new_tensor(backend, dtype, value.rank, value.sizes, &strides[0] if was_dense else NULL)
    copy_into(copy, value)
    return copy


cdef TensorBase restore(Saved saved, object node, bint with_history):
    cdef TensorBase value = saved.value
    cdef bint is_original = value is not None
    if not is_original:
        value = as_it_was(saved, alias(<TensorBase?>saved.unpacker()), node)
        is_original = value.counter is saved.counter  # a copy is safe from later writes
    if is_original and value.counter.writes != saved.version:
        raise RuntimeError(
            f"backward: {node.operator} saved its {saved.label} (shape {tuple(value.shape)}) at "
            f"version {saved.version}, and an in-place operation has since modified it to version "
            f"{value.counter.writes}; use the out-of-place form or clone it first"
        )
    if saved.edge is None and saved.output < 0:
        return value
    if not (with_history or thread_state().grad_enabled):
        return value
    value = alias(value)  # create_graph: gradients of the gradient flow through this value too
    set_history(value, saved.edge if saved.output < 0 else new_edge(node, saved.output, value))
    return value


cdef object unpack(object value, object node):
    if type(value) is Saved:
        return restore(<Saved>value, node, False)
    if type(value) is list:
        return tuple([unpack(item, node) for item in <list>value])
    return value


def call_rule(node, tuple step not None, grad, needs=None):
    """`rule(grad, *values)`, each tensor checked against the version that it was saved at."""
    rule, values = step
    if values is None:
        raise node.freed()
    cdef tuple args = PyTuple_New(1 + len(<tuple>values))
    cdef int slot
    for slot in range(len(args)):
        value = unpack((<tuple>values)[slot - 1], node) if slot else grad
        Py_INCREF(value)
        PyTuple_SET_ITEM(args, slot, value)
    return rule(*args) if needs is None else rule(*args, needs=needs)


cdef bint holds_memory(tuple values):
    for value in values:
        if type(value) is Saved or (type(value) is list and holds_memory(tuple(value))):
            return True
    return False


def release(list steps not None):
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
cdef class Read:
    """One parameter of a rule: an ARGUMENT, a RESULT or a FACT, and which one."""

    def __init__(self, int source, int place, str name):
        self.source, self.place, self.name = source, place, name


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
        self.rules, self.uncovered = [], tuple(range(len(parameters)))

    def add(self, tuple inputs, function, bint joint):
        """Add a rule for the named parameters. With no function, they are constants."""
        cdef Rule rule = Rule.__new__(Rule)
        rule.inputs = tuple([self.parameters.index(name) for name in inputs])
        self.uncovered = tuple([place for place in self.uncovered if place not in rule.inputs])
        if function is None:
            return
        if self.rules and (joint or (<Rule>self.rules[0]).joint):
            raise TypeError(f"{self.name}: a joint gradient rule must be the only one")
        code, reads = function.__code__, []
        for name in code.co_varnames[1: code.co_argcount]:
            subject, _, fact = name.rpartition("_")
            if name in self.parameters:
                reads.append(Read(ARGUMENT, self.parameters.index(name), name))
            elif name in self.results:
                reads.append(Read(RESULT, self.results.index(name), name))
            elif subject in self.parameters and fact in FACTS:
                reads.append(Read(FACT, self.parameters.index(subject), FACTS[fact]))
            else:
                raise TypeError(f"{self.name}: its gradient rule asks for unknown {name!r}")
        rule.function, rule.joint, rule.reads = function, joint, tuple(reads)
        rule.bare_step = None if reads else (function, ())
        self.rules.append(rule)

    # The function transforms record calls themselves, and derive forward mode from the rules.

    @property
    def has_rules(self):
        return bool(self.rules)

    @property
    def ruleless(self):
        """The places of the parameters that have no rule and are not constants."""
        return self.uncovered

    @property
    def output_count(self):
        return self.outputs

    def reads_argument(self, tuple args not None, int place):
        return self.will_read(args, place)

    def record_write(self, tuple before not None, TensorBase target not None):
        self.record(before, target, True)

    def applied_to(self, tuple args not None, result):
        """For each rule: the places of its inputs, its function, what it reads, and if joint."""
        cdef Rule rule
        cdef Read read
        cdef list found = [], values
        for rule in self.rules:
            values = []
            for read in rule.reads:
                if read.source == RESULT:
                    values.append(result[read.place] if isinstance(result, tuple) else result)
                elif read.source == FACT:
                    values.append(fact_about(args[read.place], read.name))
                else:
                    values.append(args[read.place])
            found.append((rule.inputs, rule.function, values, rule.joint))
        return found

    cdef bint will_read(self, tuple args, int place) except -1:
        """Whether a rule that this call needs asks for one of its arguments."""
        cdef Rule rule
        cdef Read read
        for rule in self.rules:
            if rule.joint or any_wants(args[<int>rule.inputs[0]]):
                for read in rule.reads:
                    if read.source == ARGUMENT and read.place == place:
                        return True
        return False

    cdef tuple snapshot(self, tuple args, TensorBase target):
        """The arguments as they are before a write to `target`, copied if a rule will read them.

        Whatever could make `record` fail is tried here, while nothing has been written yet.
        """
        cdef list before = list(args)
        cdef int place
        for place, value in enumerate(args):
            for item in <tuple>value if type(value) is tuple else (value,):
                if isinstance(item, TensorBase):
                    edge_for(item)
                    if (<TensorBase>item).counter.inference and self.will_read(args, place):
                        check_savable(item, self.parameters[place])
            if isinstance(value, TensorBase) and (<TensorBase>value).counter is target.counter:
                before[place] = duplicate(value) if self.will_read(args, place) else alias(value)
                if wants(value):
                    set_history(before[place], edge_of(value))
        return tuple(before)

    cdef int record(self, tuple args, object result, bint in_place) except -1:
        """Put one call on the tape."""
        cdef bint several = isinstance(result, tuple)
        cdef int outputs = self.outputs if self.outputs >= 0 else len(result), place
        if outputs == 0 or not is_differentiable((<tuple>result)[0] if several else result):
            return 0
        node = self.make_node(args, result, outputs)
        if node is None and in_place and wants(args[0]):
            node = tape.ErasedNode(self.name, (edge_of(args[0]),))
        if node is None:
            return 0
        if in_place:
            tape.rebase(result, new_edge(node, 0, result))
            return 0
        for place in range(outputs):
            output = (<tuple>result)[place] if several else result
            if is_differentiable(output):
                set_history(<TensorBase>output, new_edge(node, place, <TensorBase>output))
        return 0

    cdef object make_node(self, tuple args, object result, int outputs):
        """The node for one call, or None if only constants among its arguments require grad."""
        cdef list edges = [], steps = []
        cdef bint any_edge = False, active
        cdef int place, listed = outputs if self.outputs != 1 else 0
        cdef Rule rule = None
        for place in self.uncovered:
            if any_wants(args[place]):
                for value in args:
                    add_edges(edges, value)
                return tape.RulelessNode(self.name, edges, self.parameters[place], listed)
        for rule in self.rules:
            active = False
            for place in rule.inputs:
                active |= add_edges(edges, args[place])
            steps.append(self.capture(rule, args, result, outputs) if active else None)
            any_edge |= active
        if not any_edge:
            return None
        node_class = tape.JointNode if rule.joint else tape.OperatorNode
        return node_class(self.name, edges, steps, listed)

    cdef tuple capture(self, Rule rule, tuple args, object result, int outputs):
        """A step for the tape: the rule's function, and the values that it reads."""
        if rule.bare_step is not None:
            return rule.bare_step
        cdef tuple values = PyTuple_New(len(rule.reads))
        cdef Read read
        cdef int slot, own
        for slot in range(len(values)):
            read = <Read>rule.reads[slot]
            if read.source == ARGUMENT:
                value = save_argument(args[read.place], read.name)
            elif read.source == FACT:
                value = fact_about(args[read.place], read.name)
            else:
                value = (<tuple>result)[read.place] if isinstance(result, tuple) else result
                if isinstance(value, TensorBase):
                    own = read.place if read.place < outputs and is_differentiable(value) else -1
                    value = alias(value)
                    value = fill(Saved.__new__(Saved), value, value, read.name, None, own)
            Py_INCREF(value)
            PyTuple_SET_ITEM(values, slot, value)
        return rule.function, values


cdef object fact_about(object value, str name):
    if type(value) is tuple:
        return tuple([getattr(item, name, None) for item in <tuple>value])
    return getattr(value, name, None)


cdef inline bint add_edges(list edges, object value) except -1:
    """Append an edge or None for an argument, or for each item of one. True if any is an edge."""
    cdef bint found = False
    if type(value) is not tuple:
        edge = edge_for(value)
        edges.append(edge)
        return edge is not None
    for item in <tuple>value:
        edges.append(edge_for(item))
        found |= wants(item)
    return found


cdef inline bint is_differentiable(object value) noexcept:
    return isinstance(value, TensorBase) and (<TensorBase>value).dtype.category >= FLOATING


cdef inline bint wants(object value) noexcept:
    return isinstance(value, TensorBase) and needs_grad(<TensorBase>value)


cdef bint any_wants(object value) noexcept:
    if type(value) is tuple:
        for item in <tuple>value:
            if wants(item):
                return True
    return wants(value)
