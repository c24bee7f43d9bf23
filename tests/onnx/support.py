import onnx
import onnxruntime

import tinytensor as tt
from tinytensor.testing import assert_close
from tinytensor.utils._pytree import tree_leaves


def runner(model):
    """Checks an ONNX model, and gives a function that runs it in onnxruntime."""
    onnx.checker.check_model(model, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
    session = onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"])

    def run(*tensors):
        names = [each.name for each in session.get_inputs()]
        feeds = {name: x.numpy(force=True).copy() for name, x in zip(names, tensors, strict=True)}
        return tuple(tt.from_numpy(result) for result in session.run(None, feeds))

    return run


def matches(model, function, *calls):
    run = runner(model)
    for inputs in calls:
        with tt.no_grad():
            expected = tree_leaves(function(*[x.clone() for x in inputs]))
        assert_close(list(run(*inputs)), expected, rtol=1e-4, atol=1e-4)
