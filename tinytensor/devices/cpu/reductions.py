def reduce(*args):
    raise NotImplementedError


def arg_reduce(*args):
    raise NotImplementedError


def scan(*args):
    raise NotImplementedError
