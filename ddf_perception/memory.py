"""What the C allocator does with freed memory."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


def keep_freed_memory(spare_mb: int = 1024) -> None:
    """glibc hands large arrays back to the kernel, and faults their pages in again at each step."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_MMAP_THRESHOLD, 32 << 20)
        ctypes.CDLL(None).mallopt(_TRIM_THRESHOLD, spare_mb << 20)


def return_freed_memory() -> None:
    """Python's small objects cannot use what arrays have left, until the kernel has it back."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
