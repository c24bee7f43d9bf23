def matmul(*args):
    raise NotImplementedError
