def arange(*args):
    raise NotImplementedError


def random(*args):
    raise NotImplementedError
