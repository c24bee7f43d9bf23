"""`with` blocks that Ctrl-C cannot leave half open.

Python may raise KeyboardInterrupt as any Python function starts, so an `__exit__` written in Python
may never run its first line. Compiled code is not interrupted, and can clean up after its calls.
"""

from threading import get_ident


cdef class Block:
    """A subclass has three methods: `_save()` returns the settings and changes nothing, `_apply()`
    changes them, and `_restore(saved)` puts them back and may safely run twice.

    One object may be entered again while it is open, and by several threads.
    """

    def __enter__(self):
        cdef list entries = self.__dict__.setdefault("_open_entries", [])
        saved = self._save()
        try:
            result = self._apply()
        except BaseException:
            self._restore(saved)
            raise
        entries.append((get_ident(), saved))
        return result

    def __exit__(self, *exception):
        cdef list entries = self._open_entries
        entry = take_entry(entries)
        try:
            self._restore(entry[1])
        except BaseException:
            try:
                self._restore(entry[1])
            except Exception:  # no interruption, then, but a refusal: the block is still open
                entries.append(entry)
            raise


cdef object take_entry(list entries):
    """This thread's latest. A generator may also leave a block that another thread entered."""
    cdef Py_ssize_t place
    thread = get_ident()
    for place in range(len(entries) - 1, -1, -1):
        if entries[place][0] == thread:
            return entries.pop(place)
    return entries.pop()
