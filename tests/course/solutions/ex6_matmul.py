import ex6_kernels


def backend_matmul(out, first, second):
    if out.ndim == 2:
        ex6_kernels.run_tiled(out, first, second)
        return
    for place in range(len(out)):
        backend_matmul(out[place], first[place], second[place])
