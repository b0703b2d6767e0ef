"""Has glibc's allocator reuse and return the memory that large requests have freed. Other C libraries are left alone.

By default each thread has a heap of its own, which stays as large as it has ever been. Large requests run on many
threads, so the process would grow to the sum of their peaks.
"""

import ctypes
import gc
import platform
import time

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
# Above the size of a note, whose copies would otherwise be mapped and cleared anew for every save.
_LARGE_BYTES = 4 << 20
_RELEASE_SECONDS = 1


class Allocator:
    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
        self._next_release = self._next_collection = 0.0

    def share_one_heap(self) -> None:
        """Make all threads use one heap. Call this before any is started."""
        if self._libc:
            self._libc.mallopt(_M_ARENA_MAX, 1)
            self._libc.mallopt(_M_MMAP_THRESHOLD, _LARGE_BYTES)
            self._libc.mallopt(_M_TRIM_THRESHOLD, 2 * _LARGE_BYTES)

    def collect(self) -> None:
        """Free and return all that earlier work has left. Python itself looks for old cycles only seldom.

        A collection stops the process. One that outlasts the lease has its request sent again, and so must not be
        repeated for it: the next waits for as long as the last took.
        """
        if (began := time.monotonic()) > self._next_collection:
            gc.collect()
            self._next_collection = 2 * time.monotonic() - began
        self._next_release = 0
        self.release()

    def release(self) -> None:
        """Return the heap's free pages to the system, unless that was done a moment ago."""
        if self._libc and time.monotonic() > self._next_release:
            self._libc.malloc_trim(ctypes.c_size_t(_LARGE_BYTES))
            self._next_release = time.monotonic() + _RELEASE_SECONDS
