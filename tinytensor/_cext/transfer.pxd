from tinytensor._cext.tensor cimport TensorBase


cpdef TensorBase duplicate(TensorBase source)
cpdef copy_into(TensorBase target, TensorBase source)
cpdef resize(TensorBase tensor, object shape, object strides)
