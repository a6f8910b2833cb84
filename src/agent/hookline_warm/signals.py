"""The built-in half of `signal`. The whole imports `enum`, which would take a hook longer than its fork does."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:
    import _signal as signal

__all__ = ['signal']
