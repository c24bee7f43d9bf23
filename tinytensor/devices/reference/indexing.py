def check_indices(*args):
    raise NotImplementedError


def gather(*args):
    raise NotImplementedError


def scatter(*args):
    raise NotImplementedError


def nonzero(*args):
    raise NotImplementedError
