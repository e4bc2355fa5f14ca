"""Execute notebooks with papermill.

A kernel takes over a second to start and to import the engines. So the next one starts while the one before it works,
and a shipped notebook goes on in the kernel of the one that it follows, with every variable cleared.
"""

import logging
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from jupyter_client.blocking.client import BlockingKernelClient
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync

from footfall.core import temporary
from footfall.core.errors import FootfallError, InputError
from footfall.run.plan import Step

_HOLDER = "__import__('importlib').import_module('footfall.warehouse.connection').HOLDER"


def _holds_warehouse(step: Step) -> bool:
    return step.is_shipped and not step.name.startswith("podcast")


class Kernels:
    def __init__(self, folder: Path, steps: list[Step], sockets: temporary.Folder, stack: ExitStack) -> None:
        self._folder, self._sockets, self._stack = folder, sockets, stack
        self._steps, self._started = steps, 0
        self._by_step = {steps[0]: self._start(steps[0])}

    def _start(self, step: Step) -> AsyncKernelManager:
        self._started += 1
        warm_up = f"__import__('footfall.notebook'); __import__('footfall.{step.stage.module}');"
        warm_up += f"{_HOLDER}.is_on = True;" * _holds_warehouse(step)
        # With no folders to search, the kernel is this Python, whatever kernelspecs the user has installed.
        manager = AsyncKernelManager(
            kernel_name="python3",
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
            transport="ipc",
            ip=str(self._sockets.path / str(self._started)),
            connection_file=str(self._sockets.path / f"{self._started}.json"),
        )
        self._stack.callback(_stop, manager, now=True)
        run_sync(manager.start_kernel)(
            cwd=self._folder,
            extra_arguments=["--HistoryManager.hist_file=:memory:", f"--IPKernelApp.exec_lines={warm_up}"],
            pass_fds=[self._sockets.lifeline],  # a kernel that is still starting would make the folder again
        )
        return manager

    def execute(self, step: Step, executed: Path, parameters: dict[str, Any]) -> Any:
        """Save the executed notebook, and return it. A failure raises an error that names the cause."""
        manager = self._by_step.pop(step, None) or self._start(step)
        following = next(iter(self._steps[self._steps.index(step) + 1 :]), None)
        is_shared = following and step.is_shipped and following.is_shipped and following.stage.needs
        if following and not is_shared:
            self._by_step[following] = self._start(following)
        try:
            done = _run_papermill(manager, step, executed, parameters)
        except FootfallError:
            _stop(manager, now=True)
            raise
        if following and is_shared:
            _call(manager, "get_ipython().reset()")
            self._by_step[following] = manager
        else:
            if _holds_warehouse(step):
                _call(manager, f"{_HOLDER}.close()")
            _stop(manager, now=step.is_shipped)  # a user's notebook may hold files that are written as Python exits
        return done


def _run_papermill(manager: AsyncKernelManager, step: Step, executed: Path, parameters: dict[str, Any]) -> Any:
    # These take a second or two to import, which is the time that the first kernel needs to start.
    import papermill
    from nbclient.exceptions import DeadKernelError

    executed.parent.mkdir(parents=True, exist_ok=True)
    executed.unlink(missing_ok=True)
    # papermill would fill in what stands in braces.
    source, target = (str(path).replace("{", "{{").replace("}", "}}") for path in (step.notebook, executed))
    try:
        return papermill.execute_notebook(
            source,
            target,
            parameters,
            km=manager,
            kernel_name="python3",
            language="python",
            progress_bar=False,
            request_save_on_cell_execute=not step.is_shipped,
            stderr_file=sys.stderr,
        )
    except papermill.PapermillExecutionError as error:
        if error.ename in ("InputError", "FootfallError", "WarehouseError", "Unreachable"):
            raise (InputError if error.ename == "InputError" else FootfallError)(error.evalue) from None
        raise FootfallError(f"cell {error.exec_count} raised {error.ename}: {error.evalue[:500]}") from None
    except (DeadKernelError, RuntimeError) as error:
        raise FootfallError(f"its kernel died, perhaps for lack of memory ({error}).") from None


def _call(manager: AsyncKernelManager, code: str) -> None:
    client = BlockingKernelClient(connection_file=manager.connection_file)
    client.load_connection_file()
    client.start_channels(iopub=False, stdin=False, hb=False, control=False)
    try:
        client.execute(code, silent=True, reply=True, timeout=600)
    finally:
        client.stop_channels()


def _stop(manager: AsyncKernelManager, now: bool) -> None:
    if manager.has_kernel:
        run_sync(manager.shutdown_kernel)(now=now)


@contextmanager
def kernels(folder: Path, steps: list[Step]) -> Iterator[Kernels]:
    """For steps that run in this order, in this folder. Some may be skipped."""
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    with ExitStack() as stack:
        # A socket's path must be short, which TMPDIR may not be.
        sockets = stack.enter_context(temporary.folder("/tmp"))
        yield Kernels(folder, steps, sockets, stack)
