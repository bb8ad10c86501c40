"""Running a real harness where the only thing on the network is a server of the test's own.

Run as a script inside the new namespace, this file opens the listening socket there, hands it out to the test's
process, and becomes the harness. So the server is ordinary test code, and the harness can reach nothing else.
"""

import functools
import os
import shutil
import socket
import struct
import subprocess
import sys
import threading
from http.server import ThreadingHTTPServer

PORT = 8080
URL = f"http://127.0.0.1:{PORT}"

_SECONDS = 120
_SET_INTERFACE_FLAGS = 0x8914
_INTERFACE_UP = 0x1


def require_namespace() -> list[str]:
    """The command that enters a new namespace. Skips the test where there is none to be had."""
    import pytest

    return _unshare_command() or pytest.skip("this test needs a network namespace: Linux, as root or with `unshare -r`")


@functools.cache
def _unshare_command():
    if sys.platform != "linux" or (unshare := shutil.which("unshare")) is None:
        return None
    for flags in (["--net"], ["--user", "--map-root-user", "--net"]):
        command = [unshare, *flags, sys.executable, "-I", __file__]
        if subprocess.run(command, capture_output=True, timeout=_SECONDS).returncode == 0:
            return command
    return None


def harness_environment() -> dict[str, str]:
    """The test's scratch folders and nothing else."""
    temporary = os.path.join(os.environ["HOME"], ".tmp")
    os.makedirs(temporary, exist_ok=True)
    scratch = ("HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "OXAGEN_HOME", "XDG_")
    folders = {name: value for name, value in os.environ.items() if name.startswith(scratch)}
    return folders | {"PATH": "/usr/bin:/bin", "TMPDIR": temporary}


def run_isolated(command, handler, *, cwd, env) -> subprocess.CompletedProcess:
    """Run `command` with `handler`, an `http.server` request handler, answering at `URL`."""
    ours, theirs = socket.socketpair()
    with ours, theirs:
        process = subprocess.Popen(
            [*require_namespace(), str(theirs.fileno()), *map(str, command)],
            cwd=cwd,
            env=env,
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )
        theirs.close()
        ours.settimeout(_SECONDS)
        with process:
            try:
                _, descriptors, _, _ = socket.recv_fds(ours, 1, 1)
                assert descriptors, process.communicate(timeout=_SECONDS)[1]
                out, err = _serve_until_exit(process, socket.socket(fileno=descriptors[0]), handler)
            finally:
                process.kill()
    return subprocess.CompletedProcess(command, process.returncode, out, err)


def _serve_until_exit(process, listener, handler):
    with ThreadingHTTPServer(("127.0.0.1", PORT), handler, bind_and_activate=False) as server:
        server.socket.close()
        server.socket = listener
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            return process.communicate(timeout=_SECONDS)
        finally:
            server.shutdown()


def _enter(arguments):
    import fcntl

    with socket.socket() as control:
        fcntl.ioctl(control, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _INTERFACE_UP))
    with socket.create_server(("127.0.0.1", PORT)) as listener:
        if not arguments:
            return
        with socket.socket(fileno=int(arguments[0])) as channel:
            socket.send_fds(channel, [b"."], [listener.fileno()])
    os.execv(arguments[1], arguments[1:])


if __name__ == "__main__":
    _enter(sys.argv[1:])
