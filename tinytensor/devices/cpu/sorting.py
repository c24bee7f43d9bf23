def sort(*args):
    raise NotImplementedError
