import signal

import torch

torch.set_num_threads(1)  # the oracle's spinning threads would only slow ours
# A shell ignores Ctrl-C in a background job, and the programs that tests start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption(
        "--all",
        action="store_true",
        help="run composites too on every back end and dtype, and not only primitives and kernels",
    )
    parser.addoption(
        "--large", action="store_true", help="also run the tests that fill 4.5 GB of memory"
    )
    parser.addoption(
        "--gpu", action="store_true", help="run tests/cuda on a real GPU, and not on the emulator"
    )
    parser.addoption(
        "--family",
        action="append",
        default=[],
        help="take operator rows from this file of tests/table alone; may be given several times",
    )
