"""Makes Ctrl-C safe while a kernel is loaded or compiled.

An interrupt while numba fills its registries breaks it for the rest of the process, and one that arrives in a
callback from LLVM is lost. So the signal is held, and acted on before the compiler's next pass.
"""

import signal
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any

from numba.core import event


class _HeldInterrupt(event.Listener):
    """Stands in for the handler of SIGINT, and calls it when that is safe."""

    def __init__(self, handler: Callable[[int, FrameType | None], Any]) -> None:
        self._handler = handler
        self._waiting = False

    def hold(self, number: int, frame: FrameType | None) -> None:
        self._waiting = True

    def release(self) -> None:
        if self._waiting and _in_main_thread():
            self._waiting = False
            self._handler(signal.SIGINT, None)

    def on_start(self, compiler_pass: Any) -> None:
        self.release()

    def on_end(self, compiler_pass: Any) -> None:
        pass


def _in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def safely_interruptible(compile_kernel: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Wrap the ``compile`` method of a numba function, so that it can be called again after Ctrl-C."""

    def compile_holding_interrupts(signature: Any) -> Any:
        handler = signal.getsignal(signal.SIGINT)
        if not callable(handler) or not _in_main_thread():  # then no interrupt is ever raised here
            return compile_kernel(signature)
        interrupt = _HeldInterrupt(handler)
        signal.signal(signal.SIGINT, interrupt.hold)
        try:
            with event.install_listener("numba:run_pass", interrupt):
                return compile_kernel(signature)
        finally:
            signal.signal(signal.SIGINT, handler)
            interrupt.release()

    return compile_holding_interrupts
