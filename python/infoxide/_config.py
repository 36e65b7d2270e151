"""Process-wide settings."""

from numbers import Integral

from . import _native

_MAX_THREADS = 4096


def set_num_threads(n: int | None) -> None:
    """Set how many threads the Rust core uses. Results do not depend on it.

    Parameters
    ----------
    n : int or None
        None restores the default: ``OMP_NUM_THREADS``, or else the cores that this process may use.
    """
    if n is not None and (isinstance(n, bool) or not isinstance(n, Integral)):
        raise TypeError(f"n must be an integer, or None for the default; got {n!r}")
    if n is not None and not 1 <= n <= _MAX_THREADS:
        raise ValueError(f"n must be from 1 to {_MAX_THREADS}, or None for the default; got {n}")
    _native.set_num_threads(n or 0)


def show_config() -> None:
    """Print the version, the thread count and the SIMD level.

    Set ``INFOXIDE_SIMD`` to one of the listed levels, before the import, to force it.
    """
    print(f"infoxide {_native.__version__}")
    print(f"threads: {_native.num_threads()}")
    print(f"SIMD: {_native.simd_level()} (this CPU has {', '.join(_native.simd_levels())})")
