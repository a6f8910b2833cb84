"""Watches what a library does while it is imported, for anything that a later hook would have to do afresh."""

from __future__ import annotations

import _thread
import os
import sys
import time

from . import audit
from .importlib_bootstrap import follow_loads
from .origins import Origins, is_standard
from .patches import Patches
from .plan import is_hook_variable
from .signals import signal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any, Callable

#: What an audit event means, by the start of its name.
_EVENTS = {
    'socket.': 'opens a socket',
    '_thread.': 'starts a thread',
    'subprocess.': 'runs a command',
    'os.system': 'runs a command',
    'os.putenv': 'sets a variable',
    'os.unsetenv': 'sets a variable',
    'os.': 'changes files or processes',
    'sqlite3.connect': 'opens a database',
    'resource.': 'sets a limit',
    'syslog.': 'prints',
    'sys.settrace': 'traces the hook',
    'sys.setprofile': 'traces the hook',
    'time.sleep': 'waits',
}
_EVENT_PREFIXES = tuple(_EVENTS)
#: These name a path, and are followed by the `os.scandir` that does the reading.
_WALKS = ('os.walk', 'os.fwalk')
_RANDOM_FUNCTIONS = 'random uniform randint randrange getrandbits choice choices sample shuffle'
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT


class Loading:
    """A module whose code is running."""

    def __init__(self, spec: ModuleSpec, origins: Origins) -> None:
        self.name = spec.name
        self.file = spec.origin if spec.has_location else None
        self.folders = list(spec.submodule_search_locations or ())
        self.is_on_path = origins.is_on_path(spec)
        self.is_library = all(map(origins.is_library, [self.file] if self.file else self.folders))
        self.is_standard = self.is_library and is_standard(self.file)
        self.held = _held()


class Watch:
    """Subclasses say what is to come of each thing that it sees."""

    def __init__(self) -> None:
        self.origins = Origins()
        self.patches = Patches()
        #: The innermost is last.
        self.loading: list[Loading] = []
        self._variables = dict(os.environb)
        self._thread: int | None = _thread.get_ident()

    def began(self, module: Loading) -> None: ...

    def ended(self, module: Loading, value: Any) -> None:
        """`value` is None if the module raised."""

    def hazard(self, module: Loading, reason: str) -> None: ...

    def drew(self, module: Loading, line: int, reason: str) -> None:
        """That line of a library has taken a value that each process has for itself."""

    def read(self, path: str) -> None:
        """A library has read one of the libraries' files, or looked along the path."""

    def may_be_set(self, variable: bytes) -> bool:
        """Whether the charm might set it in another hook."""
        return False

    def failed(self, error: Exception) -> None:
        """The watch's own work has raised, which the charm must not notice."""

    def left_imports(self) -> None:
        """The script has run a command outside any import."""

    def begin(self) -> None:
        follow_loads(self.patches, self._began, self._ended)
        self._observe_calls()
        self._observe_variables()
        audit.listener = self._on_event

    def end(self) -> None:
        audit.listener = self._thread = None
        self.patches.undo()

    def is_watching(self) -> bool:
        return self._thread == _thread.get_ident()

    def unwatched(self, work: Callable[..., None], *args: Any) -> None:
        """Does some of the watch's own work, which is not to be held against a library."""
        self._thread = None
        try:
            work(*args)
        except Exception as error:
            self.failed(error)
        finally:
            if audit.listener:
                self._thread = _thread.get_ident()

    def _began(self, spec: ModuleSpec) -> None:
        if self.is_watching():
            self.unwatched(self._enter, spec)

    def _ended(self, value: Any) -> None:
        if self.is_watching():
            self.unwatched(self._leave, value)

    def _enter(self, spec: ModuleSpec) -> None:
        module = Loading(spec, self.origins)
        self.loading.append(module)
        self.began(module)
        if not module.is_library:
            return
        if sys.path[: len(self.origins.path)] != self.origins.path and not module.is_standard:
            self.hazard(module, 'is imported after the path was changed')
        if not module.is_on_path:
            self.hazard(module, 'is not from the path that Python began with')
        if module.file and module.file.endswith('.so') and dict(os.environb) != self._variables:
            self.hazard(module, 'is compiled code, which may read a variable that the charm has set')

    def _leave(self, value: Any) -> None:
        module = self.loading.pop()
        # Compiled code raises no events, but what it leaves behind shows.
        for reason, before, after in zip(('starts a thread', 'keeps a file or socket open'), module.held, _held()):
            if module.is_library and after > before:
                self.hazard(module, reason)
        self.ended(module, value)
        if module.name == 'random' and module.is_standard and value:
            self._observe_random(value)
        if module.name == 'ssl' and module.is_standard and value:
            self._observe_ssl(value)

    def _library(self) -> Loading | None:
        """The library's module whose import is the cause of what happens now."""
        return self.loading[-1] if self.loading and self.loading[-1].is_library and self.is_watching() else None

    def _flag(self, reason: str) -> None:
        module = self._library()
        if module:
            self.unwatched(self.hazard, module, reason)

    def _draw(self, reason: str) -> None:
        module = self._library()
        # Python's own modules are written to be forked: `random` seeds itself again, for one.
        if module and not module.is_standard:
            self.unwatched(self.drew, module, _line_in(module), reason)

    def _observe(self, owner: object, names: str, report: Callable[[str], None], reason: str) -> None:
        for name in names.split():
            self.patches.observe(owner, name, lambda *_, **__: report(reason))

    def _observe_random(self, random: Any) -> None:
        original = random.Random.seed

        def seed(generator: Any, a: Any = None, *rest: Any, **keywords: Any) -> None:
            if a is None:
                self._draw('takes random numbers')
            original(generator, a, *rest, **keywords)

        self.patches.replace(random.Random, 'seed', seed)
        self._observe(random, 'seed setstate', self._flag, 'seeds the random numbers')
        self._observe(random, _RANDOM_FUNCTIONS, self._draw, 'takes random numbers')

    def _observe_ssl(self, ssl: Any) -> None:
        """OpenSSL reads these files itself, and charms do change the system's certificates."""

        def observe(name: str) -> None:
            original = getattr(ssl.SSLContext, name)

            def method(context: Any, *args: Any, **keywords: Any) -> Any:
                if name == 'set_default_verify_paths':
                    self._flag("reads the system's certificates")
                for path in [*args[:2], *(keywords.get(key) for key in ('cafile', 'capath', 'certfile'))]:
                    self._on_path(path, is_lookup=False)
                return original(context, *args, **keywords)

            self.patches.replace(ssl.SSLContext, name, method)

        for name in ('set_default_verify_paths', 'load_verify_locations', 'load_cert_chain'):
            observe(name)

    def _observe_calls(self) -> None:
        self._observe(os, 'urandom', self._draw, 'takes random numbers')
        self._observe(os, 'getpid getppid', self._draw, 'reads its process id')
        self._observe(time, 'time time_ns monotonic monotonic_ns perf_counter', self._draw, 'reads the clock')
        self._observe(signal, 'signal alarm setitimer set_wakeup_fd', self._flag, 'handles signals')
        self._observe(sys.stdin, 'read readline', self._flag, 'reads its input')
        for owner in (sys.stdout, sys.stderr, os):
            self._observe(owner, 'write', self._flag, 'prints')
        if 'random' in sys.modules:
            self._observe_random(sys.modules['random'])
        if 'ssl' in sys.modules:
            self._observe_ssl(sys.modules['ssl'])
        for name in ('stat', 'lstat', 'access', 'readlink'):
            self.patches.observe(os, name, lambda path=None, *_, **__: self._on_path(path, is_lookup=True))

    def _observe_variables(self) -> None:
        mapping: Any = type(os.environ)
        get, names = mapping.__getitem__, mapping.__iter__

        def observed_get(environ: Any, key: Any) -> Any:
            if self._library() and isinstance(key, (str, bytes)):
                name, raw = os.fsdecode(key), os.fsencode(key)
                if is_hook_variable(name) or environ._data.get(raw) != self._variables.get(raw) or self.may_be_set(raw):
                    self._flag(f'reads {name}')
            return get(environ, key)

        def observed_names(environ: Any) -> Any:
            self._flag('reads all the variables')
            return names(environ)

        self.patches.replace(mapping, '__getitem__', observed_get)
        self.patches.replace(mapping, '__iter__', observed_names)

    def _on_event(self, event: str, args: tuple[Any, ...]) -> None:
        if (event != 'open' and not event.startswith(_EVENT_PREFIXES)) or event in _WALKS or not self.is_watching():
            return
        if not self.loading:
            if event == 'subprocess.Popen':
                self.unwatched(self.left_imports)
        # The import system's own reading and caching follows from the modules that it loads.
        elif sys._getframe(2).f_code.co_filename.startswith('<frozen importlib'):
            return
        elif event == 'open' and args[2] & _WRITING:
            self._flag(f'writes {args[0]}')
        elif event in ('open', 'os.listdir', 'os.scandir'):
            self._on_path(args[0] or '.', is_lookup=False)
        else:
            self._flag(next(reason for prefix, reason in _EVENTS.items() if event.startswith(prefix)))

    def _on_path(self, target: Any, *, is_lookup: bool) -> None:
        module = self._library()
        if module and (isinstance(target, (str, bytes)) or hasattr(type(target), '__fspath__')):
            self.unwatched(self._judge_path, module, target, is_lookup)

    def _judge_path(self, module: Loading, target: Any, is_lookup: bool) -> None:
        path = os.path.abspath(os.fsdecode(target))
        if self.origins.is_library(path) or path in self.origins.path:
            self.read(path)
        elif not (is_lookup and (module.is_standard or self.origins.is_above_library(path))):
            self.hazard(module, f'reads {path}')


def _held() -> tuple[int, int]:
    return len(os.listdir('/proc/self/task')), len(os.listdir('/proc/self/fd'))


def _line_in(module: Loading) -> int:
    """The line that a module's top level has reached, or 0."""
    frame: Any = sys._getframe()
    while frame and not (frame.f_code.co_name == '<module>' and frame.f_code.co_filename == module.file):
        frame = frame.f_back
    return frame.f_lineno if frame else 0
