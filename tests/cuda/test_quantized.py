"""Quantization runs on the GPU, by the composites of its kernels."""

from tests.ao.test_workflows import check_device


def test_a_model_is_calibrated_converted_and_run_there():
    check_device("cuda")
