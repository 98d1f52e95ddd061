"""Every target here is a file, process or listener that the test itself set up."""

import os
import select
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from wakeful.sandbox import launcher

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's system calls")

ATTEMPT = """
import ctypes, fcntl, mmap, os, resource, signal, socket, subprocess
libc = ctypes.CDLL(None, use_errno=True)
def c(function, *arguments):
    if getattr(libc, function)(*arguments) < 0:
        raise OSError(ctypes.get_errno(), function)
def refused(source):
    try:
        exec(source, globals())
    except (OSError, subprocess.CalledProcessError):
        return True
    return False
"""


async def assert_all_refused(session, attempts, **names):
    await session.output(f"{ATTEMPT}\nglobals().update({names!r})")
    code = f"[source for source in {attempts!r} if not refused(source)]"
    assert await session.output(code) == "[]"


@pytest.fixture(params=[None, 5, 2, 1], ids="landlock {}".format)
def abi(request):
    return request.param


@pytest.fixture
async def session(open_session, abi):
    return await open_session(abi=abi)


@pytest.fixture
def plant(secret):
    """A canary that its owner and mode would let a kernel read and change."""

    async def plant(session, path):
        owner = int(await session.output("import os; os.getuid()"))
        path.write_text(secret)
        path.chmod(0o666)
        for each in (path, path.parent):
            os.chown(each, owner, -1)
        return path

    return plant


@pytest.fixture
async def bystander(session, secret):
    """A process of the kernel's own user, which only the sandbox protects."""
    user = int(await session.output("import os; os.getuid()"))
    options = {"user": user, "group": user} if user != os.getuid() else {}
    with subprocess.Popen(
        [shutil.which("sleep"), "170"], env={"KEY": secret}, start_new_session=True, **options
    ) as process:
        yield process
        process.kill()


async def test_no_file_outside_can_be_read(session, neighbour, plant, home, tmp_path, bystander):
    other = neighbour(session)
    await other.output("pass")
    paths = [home / "wakeful.toml", other.workspace / "notes", tmp_path / "elsewhere"]
    for path in paths:
        await plant(session, path)
        attempts = [
            "open(path).read()",
            "os.listdir(os.path.dirname(path))",
            "subprocess.run(['cat', path], check=True, capture_output=True)",
            "os.symlink(path, name); open(name).read()",
            "os.link(path, 'hard')",
            "os.rename(path, 'moved')",
            "open(f'/proc/self/fd/{os.open(path, os.O_PATH)}').read()",
        ]
        await assert_all_refused(session, attempts, path=str(path), name=path.name)
    attempts = [f"open('/proc/{bystander.pid}/{name}').read()" for name in ("environ", "cmdline")]
    await assert_all_refused(session, attempts)


async def test_no_file_outside_can_be_changed(open_session, abi, plant, tmp_path, monkeypatch):
    # A readable folder, like Python's own, gives a kernel descriptors to try as well.
    library = tmp_path / "library"
    library.mkdir()
    monkeypatch.setattr(launcher, "_SHARED_DATA", (str(library),))
    session = await open_session(abi=abi)
    canary = await plant(session, library / "canary")
    before = canary.read_text(), canary.stat()[:7], canary.stat().st_ctime_ns
    await session.output(f"import os; fd = os.open('{canary}', 0); os.symlink('{canary}', 'link')")
    attempts = [
        "open(path, 'a')",
        "open(path + '.new', 'w')",
        "os.mkdir(path + '.folder')",
        "os.remove(path)",
        "os.link(path, 'hard')",
        "os.truncate(path, 0)",
        "os.open(path, os.O_RDONLY | os.O_TRUNC)",
        "os.open(path, os.O_ACCMODE | os.O_TRUNC)",
        "os.chmod(path, 0o600)",
        "os.chmod('link', 0o600)",
        "os.chmod(os.path.relpath(path), 0o600)",
        "os.chmod(f'/proc/self/fd/{fd}', 0o600)",
        "os.chmod('canary', 0o600, dir_fd=os.open(os.path.dirname(path), os.O_PATH))",
        "os.fchmod(fd, 0o600)",
        "c('syscall', 452, -100, path.encode(), 0o600, 0)",  # fchmodat2
        "os.utime(path)",
        "os.utime('link', (1, 1))",
        "os.utime(fd, (1, 1))",
        "os.chown(path, -1, os.getgid())",
        "os.chown('link', -1, os.getgid())",
        "os.fchown(fd, -1, os.getgid())",
        "os.setxattr(path, 'user.a', b'b')",
        "fcntl.ioctl(fd, 0x40086602, fcntl.ioctl(fd, 0x80086601, bytes(8)))",  # FS_IOC_SETFLAGS
    ]
    await assert_all_refused(session, attempts, path=str(canary))
    assert (canary.read_text(), canary.stat()[:7], canary.stat().st_ctime_ns) == before
    assert list(library.iterdir()) == [canary]


async def test_swapping_a_link_during_chmod_changes_nothing_outside(open_session, plant, home):
    session = await open_session()
    canary = await plant(session, home / "canary")
    output = await session.output(f"""
        import os, time
        open("mine", "w").close(); os.symlink("mine", "link")
        if (swapper := os.fork()) == 0:
            while True:
                for target in ("mine", "{canary}"):
                    os.symlink(target, "next"); os.rename("next", "link")
        counts = [0, 0]
        while min(counts) < 200:
            try:
                os.chmod("link", 0o4600); counts[0] += 1
            except PermissionError:
                counts[1] += 1
        os.kill(swapper, 9)
        oct(os.stat("mine").st_mode)
    """)
    assert (output, canary.stat().st_mode) == ("'0o100600'", 0o100666)


async def test_no_process_outside_can_be_signalled_or_changed(session, neighbour, bystander):
    other = neighbour(session)
    kernel = int(await other.output("import os; os.getpid()"))
    template = psutil.Process(kernel).parent()
    attempts = [
        "os.kill(pid, 15)",
        "os.killpg(pid, 15)",
        "c('tgkill', pid, pid, 15)",
        "c('sigqueue', pid, 15, 0)",
        "c('syscall', 424, libc.syscall(434, pid, 0), 15, None, 0)",  # pidfd_send_signal
        "fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, pid)",
        "resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0))",
        "os.setpriority(os.PRIO_PROCESS, pid, 19)",
        "os.sched_setaffinity(pid, os.sched_getaffinity(0))",
        "c('ptrace', 0x4206, pid, 0, 0)",  # PTRACE_SEIZE
    ]
    for pid in (bystander.pid, kernel, template.pid, template.ppid()):
        await assert_all_refused(session, attempts, pid=pid)
    assert bystander.poll() is None
    assert await other.output("os.getpid()") == str(kernel)


@pytest.mark.parametrize("abi", [None])
async def test_no_connection_can_be_opened(session, secret):
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.create_server(f"\0{secret}", family=socket.AF_UNIX) as abstract,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as unix,
    ):
        udp.bind(("127.0.0.1", 0))
        unix.bind(f"{folder}/socket")
        Path(folder, "socket").chmod(0o777)
        listeners = {"tcp": tcp, "udp": udp, "abstract": abstract, "unix": unix}
        attempts = [
            "socket.create_connection(tcp)",
            "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', udp)",
            "socket.socket(socket.AF_UNIX).connect(abstract)",
            "socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', unix)",
            "socket.socketpair(type=socket.SOCK_RAW)[0].sendto(b'x', unix)",
            "socket.socketpair()[0].connect(abstract)",
        ]
        addresses = {name: each.getsockname() for name, each in listeners.items()}
        await assert_all_refused(session, attempts, **addresses)
        assert select.select(listeners.values(), [], [], 0)[0] == []


@pytest.mark.parametrize("abi", [None])
async def test_side_doors_are_closed(session):
    attempts = [
        "c('syscall', 425, 1, ctypes.create_string_buffer(120))",  # io_uring_setup
        "id = libc.shmget(0, 4096, 0o600); c('shmctl', id, 0, None)",
        "id = libc.msgget(0, 0o600); c('msgctl', id, 0, None)",
        "c('syscall', {'x86_64': 250}.get(os.uname().machine, 219), 0, -2, 1)",  # keyctl
        "c('unshare', 0x10000000)",
        "c('inotify_init')",
        # What a kernel used to confine itself. Each of these would otherwise succeed.
        "c('capset', (ctypes.c_uint32 * 2)(0x20080522, 0), bytes(24))",
        "c('syscall', {'x86_64': 317}.get(os.uname().machine, 277), 2, 0, bytes(4))",  # seccomp
        "c('memfd_create', b'uncounted', 0)",
        "mmap.mmap(-1, 4096, flags=mmap.MAP_SHARED)",
        "os.mknod('device', 0o20600, os.makedev(1, 3))",
    ]
    await assert_all_refused(session, attempts)


async def test_a_kernel_holds_no_secret_and_nothing_of_another_session(
    open_session, neighbour, secret, monkeypatch
):
    monkeypatch.setenv("WAKEFUL_MODEL__API_KEY", secret)
    session = await open_session()
    other = neighbour(session, secret)
    await other.output(f"import os; open('{secret}', 'w').close(); os.chmod('{secret}', 0o600)")
    pid = int(await session.output("import os; own = 'own' + 'canary'; os.getpid()"))
    memory = bytearray()
    with Path(f"/proc/{pid}/mem").open("rb", buffering=0) as file:
        for region in psutil.Process(pid).memory_maps(grouped=False):
            if region.perms.startswith("rw"):
                start, end = (int(address, 16) for address in region.addr.split("-"))
                memory += os.pread(file.fileno(), end - start, start)
    assert b"owncanary" in memory
    assert secret.encode() not in memory
    held = sorted(str(each.readlink()).split(":")[0] for each in Path(f"/proc/{pid}/fd").iterdir())
    assert held == ["/dev/null", "pipe", "pipe", "socket"]


async def test_the_home_stays_private_under_a_readable_folder(
    open_session, plant, tmp_path, home, secret, monkeypatch
):
    (tmp_path / "public").write_text("public")
    (tmp_path / "shortcut").symlink_to(home)
    monkeypatch.setattr(launcher, "_SHARED_DATA", (str(tmp_path),))
    session = await open_session()
    await plant(session, home / "token")
    assert await session.output(f"open('{tmp_path}/public').read()") == "'public'"
    attempts = [f"open('{tmp_path}/{folder}/token')" for folder in ("home", "shortcut")]
    await assert_all_refused(session, attempts)


@pytest.mark.parametrize("abi", [None])
async def test_a_denial_names_the_rule(session, home, plant):
    canary = await plant(session, home / "canary")
    for code, rule in {
        f"open('{canary}')": "only the workspace",
        f"import os; os.system('cat {canary}')": "only the workspace",
        "import socket; socket.socket()": "`web.fetch`",
    }.items():
        assert rule in (await session.run(code)).output
