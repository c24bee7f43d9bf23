"""The call path. Every operator is an instance of a class here, and every call goes:

    handlers -> `__torch_function__` -> a hollow tensor's handler
             -> bind the arguments -> `run` -> record on the tape

The classes differ in `run`. `operators/declare.py` has the decorators that make them.
"""

from cpython.object cimport PyObject, PyObject_TypeCheck, PyTypeObject, Py_TYPE

from tinytensor._cext.dtypes cimport DTYPE_COUNT, DType, FLOATING
from tinytensor._cext.layout cimport may_overlap
from tinytensor._cext.pointwise cimport KernelCall, Promotion, evaluate
from tinytensor._cext.recording cimport Derivative
from tinytensor._cext.signature cimport Signature, as_number
from tinytensor._cext.state cimport ThreadState, thread_state
from tinytensor._cext.tensor cimport TensorBase, edge_of, needs_grad, tape, tensor_class
from tinytensor._cext.transfer cimport copy_into, duplicate
from tinytensor._cext.writing cimport check_fits, check_writable, out_tensors, store_outs

import functools
import inspect

from tinytensor._cext.storage_only import admitted


cdef extern from "Python.h":
    unsigned long Py_TPFLAGS_METHOD_DESCRIPTOR
    object PyMethod_New(object function, object instance)
    object PyObject_Vectorcall(object function, PyObject** args, size_t count, PyObject* names)
    PyObject** PySequence_Fast_ITEMS(object sequence)
    PyObject* find_in_class "_PyType_Lookup" (PyTypeObject* kind, object name)

# What a look at the arguments can find.
cdef enum:
    NEEDS_GRAD = 1
    OVERRIDDEN = 2
    HOLLOW = 4

# Why a view must not be written to while gradients are recorded.
MADE_WITHOUT_GRAD = "was made under no_grad or inference_mode"
ONE_OF_SEVERAL = "is one of several views that one operator returned"

cdef object run_overrides = None
cdef object no_override = None
cdef object run_hollow = None
cdef type hollow_class = None


def install_overrides(dispatcher, disabled):
    """`dispatcher` runs `__torch_function__`; a class opts out by setting that to `disabled`."""
    global run_overrides, no_override
    run_overrides, no_override = dispatcher, disabled


def install_hollow_handler(type cls, dispatcher):
    """`dispatcher` takes every call that has an instance of `cls` among its arguments."""
    global hollow_class, run_hollow
    hollow_class, run_hollow = cls, dispatcher


cdef inline object call_body(object function, tuple args):
    """`function(*args)`, by the shortest way."""
    return PyObject_Vectorcall(function, PySequence_Fast_ITEMS(args), len(args), NULL)


cdef inline bint is_recording(ThreadState state) noexcept:
    return state.grad_enabled and not state.inference


cdef inline int survey(object value) except -1:
    if type(value) is tensor_class:
        return needs_grad(<TensorBase>value)
    if type(value) is int or type(value) is float or type(value) is slice or value is None:
        return 0
    return survey_other(value)


cdef int survey_other(object value) except -1:
    cdef int found = 0
    if isinstance(value, (tuple, list)):
        for item in tuple(value):
            if not isinstance(item, (tuple, list)):
                found |= survey(item)
        return found
    # `getattr` would build an AttributeError for every dtype and string, only to drop it.
    cdef PyObject* hook = find_in_class(Py_TYPE(value), "__torch_function__")
    if hook != NULL and type(value).__torch_function__ is not no_override:
        found = OVERRIDDEN
    if PyObject_TypeCheck(value, <PyTypeObject*>hollow_class):
        found |= HOLLOW
    return found | (isinstance(value, TensorBase) and needs_grad(<TensorBase>value))


cdef inline int survey_call(tuple args, dict kwargs) except -1:
    cdef int found = 0
    for value in args:
        found |= survey(value)
    if kwargs:
        for value in kwargs.values():
            found |= survey(value)
    return found


cdef object backend_of(str operator, tuple args, object backend=None):
    """The back end of the tensors among `args`, which must all have the same one."""
    for value in args:
        if type(value) is tuple:
            backend = backend_of(operator, <tuple>value, backend)
        elif isinstance(value, TensorBase) and (<TensorBase>value)._backend is not backend:
            if backend is not None:
                raise RuntimeError(
                    f"{operator}: got tensors on {backend.device} and on {value.device}; move "
                    "them to one device with .to()"
                )
            backend = (<TensorBase>value)._backend
    return backend


cdef bint has_wrapper(tuple args, dict kwargs) except -1:
    """Whether an argument has `__torch_function__` but is no tensor, and so may hide some."""
    for value in (*args, *kwargs.values()):
        for item in value if isinstance(value, (tuple, list)) else (value,):
            if not isinstance(item, TensorBase) and survey(item) & OVERRIDDEN:
                if not hasattr(type(item), "_holds_no_tensors"):  # as a traced size does not
                    return True
    return False


cdef inline tuple computable(str operator, tuple args):
    """Kernels have no loops for the dtypes that only store, such as float8."""
    for value in args:
        if isinstance(value, TensorBase):
            value = (<TensorBase>value).dtype
        if type(value) is DType and (<DType>value).code >= DTYPE_COUNT:
            return admitted(operator, args)
    return args


cdef inline bint writes_to_history(TensorBase target):
    """Whether `target` is a view that needs no gradient itself, of a base that does."""
    return target._base is not None and target._base.wants_grad and is_recording(thread_state())


cdef class Operator:
    """A composite: a function of other operators, which record their own gradients."""

    cdef readonly str name
    cdef Signature signature
    cdef bint casts_out  # whether `out=` may have another dtype than the result
    cdef dict __dict__
    cdef object __weakref__

    def __init__(self, str name, function):
        functools.update_wrapper(self, function)
        self.name = self.__name__ = self.__qualname__ = name
        self.signature = Signature(name, function)

    def __repr__(self):
        return f"<operator {self.name}>"

    def __get__(self, instance, owner):
        """Only a tensor binds it, so that any other class can hold it as a plain function."""
        return PyMethod_New(self, instance) if isinstance(instance, TensorBase) else self

    def __call__(self, *args, **kwargs):
        return self.call(args, kwargs)

    def __copy__(self):
        return self

    def __deepcopy__(self, memo):
        return self

    @property
    def __signature__(self):
        return inspect.signature(self.__wrapped__)

    @property
    def is_composite(self):
        """Whether the body is written in other operators, so that `decompose` can run it."""
        return type(self) is Operator or type(self) is Fused

    def bind(self, *args, **kwargs):
        """The arguments of a call by name, in normal form and with defaults filled in."""
        return dict(zip(self.signature.names, self.signature.bind(args, kwargs)))

    def decompose(self, *args, **kwargs):
        """Run the body as a composite, so that the active handlers see the operators in it."""
        if not self.is_composite:
            raise RuntimeError(f"{self.name}: is a primitive, so it has no composite form")
        out = kwargs.pop("out", None)
        result = call_body(self.signature.body, self.signature.bind(args, kwargs))
        if out is None:
            return result
        store_outs(self.name, out_tensors(self.name, out), result, self.casts_out)
        return out

    def run_unhandled(self, *args, **kwargs):
        """Skip the handlers for this call alone, so that they see the operators inside it."""
        return self.route(thread_state(), args, kwargs)

    def run_plainly(self, *args, **kwargs):
        """Run and record the call here, although it has hollow arguments."""
        return self.proceed(thread_state(), args, kwargs, survey_call(args, kwargs))

    cdef object call(self, tuple args, dict kwargs):
        cdef ThreadState state = thread_state()
        if state.handlers is not None:  # the interception point
            return self.intercept(state, args, kwargs or {})
        return self.route(state, args, kwargs)

    cdef inline object route(self, ThreadState state, tuple args, dict kwargs):
        cdef int found = survey_call(args, kwargs)
        if found & OVERRIDDEN and state.overrides_enabled:
            return run_overrides(self, args, kwargs or {})
        if found & HOLLOW:
            return run_hollow(self, args, kwargs or {})
        return self.proceed(state, args, kwargs, found)

    cdef inline object proceed(self, ThreadState state, tuple args, dict kwargs, int found):
        cdef bint recording = found & NEEDS_GRAD and is_recording(state)
        cdef bint outermost = state.operands is None
        try:
            if kwargs and "out" in kwargs:
                out = kwargs.pop("out")
                if out is not None:
                    return self.call_with_out(state, args, kwargs, out, recording)
            args = self.signature.bind(args, kwargs)
            if outermost:
                state.operands = args
            return self.run(args, recording)
        finally:
            if outermost:
                state.operands = state.kept = None

    cdef object intercept(self, ThreadState state, tuple args, dict kwargs):
        cdef tuple stack = state.handlers
        if survey_call(args, kwargs) & OVERRIDDEN and state.overrides_enabled:
            if not stack[0].sees_wrappers and has_wrapper(args, kwargs):
                return run_overrides(self, args, kwargs)
        handler, state.handlers = stack
        try:
            return handler.handle(self, args, kwargs)
        finally:
            state.handlers = stack

    cdef object call_with_out(
        self, ThreadState state, tuple args, dict kwargs, object out, bint recording
    ):
        cdef tuple outs = out_tensors(self.name, out)
        cdef TensorBase target
        for target in outs:
            if target.dtype.category >= FLOATING and (recording or writes_to_history(target)):
                raise RuntimeError(
                    f"{self.name}: 'out' is not recorded for backward, but an argument requires "
                    "grad"
                )
        for option in ("dtype", "device"):  # unless the call says, they are those of `out`
            if outs and self.signature.is_left_out(option, args, kwargs):
                kwargs[option] = getattr(outs[0], option)
        destination = outs[0] if len(outs) == 1 else None
        args = self.signature.bind(args, kwargs)
        if state.operands is None:
            state.operands = (args, outs)
        result = self.compute(args, destination)
        store_outs(self.name, outs, result, self.casts_out)
        if isinstance(result, tuple):
            return tuple.__new__(type(result), outs)
        return outs[0]

    cdef object run(self, tuple args, bint recording):
        return self.compute(args, None)

    cdef object compute(self, tuple args, TensorBase destination):
        """The result. It may be stored in `destination`, if there is one, but need not be."""
        return call_body(self.signature.body, args)


cdef class Primitive(Operator):
    """An operator that goes on the tape as one node. Its body runs with recording off."""

    cdef readonly Derivative derivative
    cdef bint mixes_devices

    def __init__(self, str name, function, *, results=("result",), outputs=1, mixes_devices=False):
        Operator.__init__(self, name, function)
        self.derivative = Derivative(name, self.signature.names, tuple(results), outputs)
        self.mixes_devices = mixes_devices

    def gradient(self, rule=None, /, **rules):
        """Give the rule for the first parameter, or rules by parameter; None marks a constant."""
        if rule is not None:
            rules = {self.signature.names[0]: rule, **rules}
        for parameter, function in rules.items():
            self.derivative.add((parameter,), function, False)
        return rule

    def joint_gradient(self, *parameters):
        """Decorate one rule that returns a gradient for each tensor in `parameters`.

        It also gets the keyword argument `needs`, which says for each whether it is wanted.
        """
        return functools.partial(self.derivative.add, parameters, joint=True)

    def account_for(self, tuple args not None, result, bint recording):
        """Tell the tape of a call, given by its bound arguments, that was computed elsewhere."""
        return self.conclude(args, result, recording)

    cdef object run(self, tuple args, bint recording):
        result = self.compute_unrecorded(args, None) if recording else self.compute(args, None)
        return self.conclude(args, result, recording)

    cdef inline object conclude(self, tuple args, object result, bint recording):
        if isinstance(result, tuple):
            for value in <tuple>result:
                if isinstance(value, TensorBase):
                    self.adopt(<TensorBase>value, args, True)
        elif isinstance(result, TensorBase):
            self.adopt(<TensorBase>result, args, False)
        if recording:
            self.derivative.record(args, result, False)
        return result

    cdef object compute(self, tuple args, TensorBase destination):
        if not self.mixes_devices:
            backend_of(self.name, args)
        if type(self) is not View:
            args = computable(self.name, args)
        return call_body(self.signature.body, args)

    cdef object compute_unrecorded(self, tuple args, TensorBase destination):
        cdef ThreadState state = thread_state()
        state.grad_enabled = False
        try:
            return self.compute(args, destination)
        finally:
            state.grad_enabled = True

    cdef void adopt(self, TensorBase result, tuple args, bint several) noexcept:
        """If the body made its result as a view of a temporary, nobody else need know."""
        if result._base is not None:
            result._base = result.base_edge = result._view_limit = None


cdef class View(Primitive):
    """A primitive whose results share the memory of its first argument."""

    cdef void adopt(self, TensorBase result, tuple args, bint several) noexcept:
        cdef TensorBase source = <TensorBase>args[0]
        # A view that was made a leaf is a base in its own right: gradients stop there.
        is_root = source._base is None or (source.wants_grad and not source.has_history)
        result._base = source if is_root else source._base
        result.base_edge = result._base.edge
        result._view_limit = None if is_root else source._view_limit
        if not is_recording(thread_state()):
            result._view_limit = MADE_WITHOUT_GRAD
        elif several and result._view_limit is None:
            result._view_limit = ONE_OF_SEVERAL


cdef class Pointwise(Primitive):
    """A primitive whose body returns `kernel(...)`: one map over its broadcast operands."""

    cdef Promotion promotion
    cdef int accepts  # one bit for each dtype category

    def __init__(self, str name, function, Promotion promotion, int accepts):
        Primitive.__init__(self, name, function)
        self.promotion, self.accepts, self.casts_out = promotion, accepts, True

    cdef object compute(self, tuple args, TensorBase destination):
        result = call_body(self.signature.body, args)
        if type(result) is not KernelCall:
            return result
        return evaluate(self.name, <KernelCall>result, self.promotion, self.accepts, destination)


cdef class Fused(Primitive):
    """A composite for which a back end may have one kernel.

    With gradient rules it is one node on the tape. Without, a call that needs recording runs the
    composite, which is how the gradient of a fused gradient comes about.
    """

    cdef str kernel_name
    cdef tuple written  # the places of the arguments that it updates

    def __init__(self, str name, function, *, writes=(), **options):
        Primitive.__init__(self, name, function, **options)
        self.kernel_name = name.lstrip("_")
        self.written = tuple([self.signature.names.index(parameter) for parameter in writes])

    cdef object run(self, tuple args, bint recording):
        if recording and not self.derivative.rules:
            return call_body(self.signature.body, args)
        return Primitive.run(self, args, recording)

    cdef object compute(self, tuple args, TensorBase destination):
        args = computable(self.name, args)
        kernel = backend_of(self.name, args).kernels.get(self.kernel_name)
        if kernel is None:
            return call_body(self.signature.body, args)
        targets = [args[place] for place in self.written if args[place] is not None]
        for target in targets:
            check_writable(self.name, target)
        result = call_body(kernel, args)
        if result is NotImplemented:
            return call_body(self.signature.body, args)
        for target in targets:
            (<TensorBase>target).counter.writes += 1
        return result


cdef class InPlace(Operator):
    """The form of an operator that stores the result in its first argument.

    If `mutates`, the body of `inner` does the writing itself. `uniform` is as in `check_writable`.
    """

    cdef readonly Operator inner
    cdef readonly bint mutates
    cdef bint uniform

    def __init__(self, str name, Operator inner, *, mutates=False, uniform=False):
        functools.update_wrapper(self, inner.__wrapped__)
        self.name = self.__name__ = self.__qualname__ = name
        self.inner, self.signature = inner, inner.signature
        self.mutates, self.uniform = mutates, uniform
        if not mutates:
            self.__doc__ = f"`{inner.name}`, stored in place."

    def gradient(self, rule=None, /, **rules):
        """See `Primitive.gradient`."""
        return self.inner.gradient(rule, **rules)

    cdef object compute(self, tuple args, TensorBase destination):
        raise TypeError(f"{self.name}: has no argument 'out'")

    cdef object run(self, tuple args, bint recording):
        if not isinstance(args[0], TensorBase):
            raise TypeError(f"{self.name}: can only write to a tensor")
        cdef TensorBase target = <TensorBase>args[0]
        cdef bint reshapes = type(self.inner) is View
        if recording or (not reshapes and writes_to_history(target)):
            tape.check_write(self.name, target)
        if reshapes:
            return self.reshape(target, self.inner.run(args, recording), recording)
        check_writable(self.name, target, self.uniform)
        if type(self.inner) is Operator or type(self.inner) is Fused:
            # The operators inside may save their input, and that must not see the write.
            result = self.inner.run((target.clone(),) + args[1:] if recording else args, recording)
            check_fits(self.name, target, result)
            return target.copy_(result)

        cdef Primitive inner = <Primitive>self.inner
        cdef tuple before = inner.derivative.snapshot(args, target) if recording else None
        if self.mutates:
            args = (target,) + apart_from(target, args[1:])
        if recording:
            result = inner.compute_unrecorded(args, target)
        else:
            result = inner.compute(args, target)
        if result is not target:
            check_fits(self.name, target, <TensorBase?>result)
            if recording and (<TensorBase>result).dtype.category < FLOATING:  # as from `x.lt_(y)`
                return target.copy_(result)
            copy_into(target, result)
        target.counter.writes += 1
        if recording:
            inner.derivative.record(before, target, True)
        return target

    cdef object reshape(self, TensorBase target, TensorBase view, bint recording):
        edge = edge_of(view) if recording else None
        target._become(view)
        target.counter.writes += 1
        if edge is not None:
            tape.replace_history(target, edge)
        return target


cdef tuple apart_from(TensorBase target, tuple args):
    """`args`, with a copy in place of each tensor that a write to `target` could change."""
    cdef list safe = list(args)
    for place, value in enumerate(args):
        if type(value) is tuple:
            safe[place] = apart_from(target, <tuple>value)
        elif isinstance(value, TensorBase) and may_overlap(target, <TensorBase>value):
            safe[place] = duplicate(<TensorBase>value)
    return tuple(safe)


cdef class Method:
    """An operator in its place on `Tensor`."""

    cdef readonly Operator inner

    def __init__(self, Operator inner):
        self.inner = inner

    def __get__(self, instance, owner):
        return self.inner if instance is None else PyMethod_New(self.inner, instance)

    def __call__(self, *args, **kwargs):
        return self.inner.call(args, kwargs)


cdef class Infix:
    """An operator behind a symbol such as `+`. It leaves operands of other types to Python."""

    cdef readonly Operator inner
    cdef bint reflected

    def __init__(self, Operator inner, bint reflected=False):
        self.inner, self.reflected = inner, reflected

    def __get__(self, instance, owner):
        return self if instance is None else PyMethod_New(self, instance)

    def __call__(self, *args):
        if len(args) != 2:
            raise TypeError(f"{self.inner.name}: takes 2 operands, got {len(args)}")
        other = args[1]
        if not isinstance(other, TensorBase) and as_number(other) is None:
            if not hasattr(type(other), "__torch_function__"):
                return NotImplemented
        return self.inner.call((other, args[0]) if self.reflected else args, None)


# Lets Python call `x.add(y)` as `add(x, y)`, as it does a function, without making a bound method.
for kind in (Method, Infix):
    (<PyTypeObject*>kind).tp_flags |= Py_TPFLAGS_METHOD_DESCRIPTOR
