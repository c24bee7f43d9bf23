import ex8_card as card
import numpy as np

from tinytensor import Tensor
from tinytensor.devices import OutOfMemoryError, wrap_memory
from tinytensor.devices.reference.maps import MAPS

FOLDS = {"sum": np.add, "prod": np.multiply, "max": np.maximum, "min": np.minimum}


class CardBackend(card.BorrowingBackend):
    interface_version = 1

    def allocate(self, nbytes):
        try:
            block = card.Block(nbytes)
        except MemoryError as error:
            raise OutOfMemoryError(str(error)) from None
        return wrap_memory(self, block.address, nbytes, block)

    def as_array(self, tensor):
        strides = [stride * tensor.element_size() for stride in tensor.stride()]
        return card.array(tensor.data_ptr(), card.numpy_dtype(tensor.dtype), tensor.shape, strides)

    def values(self, operand):
        return self.as_array(operand) if isinstance(operand, Tensor) else np.asarray(operand)

    def upload(self, out, source):
        self.as_array(out)[...] = source.detach().numpy()

    def download(self, out, source):
        out.detach().numpy()[...] = self.as_array(source)

    def copy(self, out, source):
        self.as_array(out)[...] = self.values(source)

    def map(self, name, out, operands, dtype):
        arrays = [self.values(operand).astype(card.numpy_dtype(dtype)) for operand in operands]
        with np.errstate(all="ignore"):
            self.as_array(out)[...] = MAPS[name](*arrays)

    def reduce(self, name, out, input):
        dims = tuple(dim for dim, size in enumerate(out.shape) if size == 1)
        wide = np.float64 if out.is_floating_point() else card.numpy_dtype(out.dtype)
        self.as_array(out)[...] = FOLDS[name].reduce(
            self.as_array(input), dims, wide, keepdims=True
        )

    def matmul(self, out, first, second):
        self.as_array(out)[...] = self.as_array(first) @ self.as_array(second)
