"""Which system calls a kernel may make, as seccomp filters.

It is a list of what is allowed, so whatever Linux adds later is closed. The rest, such as ptrace,
io_uring, System V IPC, keyrings, inotify, memfd_create, mounts and namespaces, gets ENOSYS, from
which programs know how to fall back.

Linux takes long to load so many rules, so the template loads them once for all its kernels. Each
kernel adds a short filter of its own, and a call must pass both.
"""

import errno
import mmap
import os
import resource
import socket
import termios
from collections.abc import Iterable
from dataclasses import dataclass

from wakeful.sandbox.linux.landlock import ABI_WITH_SIGNAL_SCOPE, ABI_WITH_TRUNCATE
from wakeful.sandbox.linux.memfd import memory_file
from wakeful.sandbox.terms import SandboxUnavailable

_ALLOWED = """
    read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 lseek close
    close_range dup dup2 dup3 pipe pipe2 sendfile splice tee copy_file_range fadvise64 readahead
    fsync fdatasync sync_file_range flock ftruncate creat umask
    stat fstat lstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink
    readlinkat getdents getdents64 getcwd chdir fchdir mkdir mkdirat rmdir unlink unlinkat rename
    renameat renameat2 link linkat symlink symlinkat mknod mknodat
    brk munmap mremap mprotect madvise msync mincore membarrier get_mempolicy mbind
    fork vfork execve execveat exit exit_group wait4 waitid pidfd_open arch_prctl rseq futex
    set_tid_address set_robust_list restart_syscall sched_yield sched_getaffinity sched_getparam
    sched_getscheduler sched_get_priority_max sched_get_priority_min getpriority getcpu
    getpid getppid gettid getpgid getpgrp getsid setpgid getuid geteuid getgid getegid getresuid
    getresgid getgroups setuid setgid setreuid setregid setresuid setresgid capget
    getrlimit getrusage times uname sysinfo getrandom
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait
    sigaltstack signalfd signalfd4 pause alarm getitimer setitimer
    time gettimeofday clock_gettime clock_getres nanosleep clock_nanosleep timer_create
    timer_settime timer_gettime timer_getoverrun timer_delete timerfd_create timerfd_settime
    timerfd_gettime
    poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait
    epoll_pwait2 eventfd eventfd2
    sendto recvfrom sendmsg recvmsg shutdown getsockname getpeername getsockopt
"""
_REFUSED = {
    errno.EPERM: "socket connect bind listen setsockopt setpriority",
    # fallocate would take a disk's worth of space between two looks of the watchdog.
    errno.EOPNOTSUPP: """
        fallocate getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr setxattr lsetxattr
        fsetxattr removexattr lremovexattr fremovexattr
    """,
}
# What a fork of the template needs to confine itself, and then gives up.
_CONFINING = "capset landlock_restrict_self seccomp"
_ALWAYS_BROKERED = "chmod fchmod fchmodat chown fchown lchown fchownat utimensat setsid"
SIGNAL_CALLS = "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo"

_INT = 0xFFFFFFFF
_TCGETS2 = 0x802C542A
_IOCTLS = (
    *(termios.TCGETS, _TCGETS2, termios.TIOCGWINSZ, termios.TIOCGPGRP),
    *(termios.FIONREAD, termios.FIONBIO, termios.FIOCLEX, termios.FIONCLEX),
)
# Descriptors, flags and locks. Not F_SETOWN, which aims SIGIO at any process, nor leases.
_FCNTLS = (*range(8), 36, 37, 38, 1030, 1032)
# Parent-death signal, thread names, no_new_privs, reading the capability bounds.
_PRCTLS = (1, 2, 3, 15, 16, 23, 38, 39)
_CLONE_PARENT = 0x8000
_CLONE_NAMESPACES = 0x7E020000
_SOCKET_TYPE = 0xF
_RLIMITS = range(16)

_Condition = tuple[int, int, int]  # Argument number, mask, value.
_Rule = tuple[int, str, *tuple[_Condition, ...]]  # Action, system call, conditions.


@dataclass(frozen=True)
class Filters:
    shared: bytes
    own: bytes
    seccomp_syscall: int
    brokered: dict[int, str]


def compile_filters(abi: int) -> Filters:
    try:
        import pyseccomp  # It loads the system's library as it is imported.
    except (RuntimeError, OSError) as error:
        raise SandboxUnavailable(
            "The sandbox needs libseccomp; install it with `apt install libseccomp2` or "
            "`dnf install libseccomp`."
        ) from error

    def number(name: str) -> int:
        return int(pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, name))

    def program(default: int, rules: Iterable[_Rule]) -> bytes:
        compiled = pyseccomp.SyscallFilter(default)
        for action, name, *conditions in rules:
            if number(name) >= 0:  # Not every architecture has every call.
                tests = (pyseccomp.Arg(at, pyseccomp.MASKED_EQ, *test) for at, *test in conditions)
                compiled.add_rule(action, name, *tests)
        with memory_file() as file:
            compiled.export_bpf(file)
            file.seek(0)
            return file.read()

    allowed, brokered = _allowed_and_brokered(abi)
    confining, unknown = _CONFINING.split(), pyseccomp.ERRNO(errno.ENOSYS)
    shared: list[_Rule] = [(pyseccomp.ALLOW, name) for name in allowed + brokered + confining]
    shared += [(pyseccomp.ALLOW, *call) for call in _allowed_with_arguments()]
    for code, names in _REFUSED.items():
        shared += [(pyseccomp.ERRNO(code), name) for name in names.split()]
    own: list[_Rule] = [(pyseccomp.NOTIFY, name) for name in brokered]
    own += [(unknown, name) for name in confining]
    return Filters(
        program(unknown, shared),
        program(pyseccomp.ALLOW, own),
        number("seccomp"),
        {number(name): name for name in brokered},
    )


def _allowed_and_brokered(abi: int) -> tuple[list[str], list[str]]:
    """The broker stands in for whatever this Landlock cannot yet do."""
    allowed, brokered = _ALLOWED.split(), _ALWAYS_BROKERED.split()
    (allowed if abi >= ABI_WITH_TRUNCATE else brokered).append("truncate")
    if abi >= ABI_WITH_SIGNAL_SCOPE:
        allowed += [*SIGNAL_CALLS.split(), "pidfd_send_signal"]
    else:
        brokered += SIGNAL_CALLS.split()
    return allowed, brokered


def _allowed_with_arguments() -> Iterable[tuple[str, *tuple[_Condition, ...]]]:
    yield from (("ioctl", (1, _INT, request)) for request in _IOCTLS)
    yield from (("fcntl", (1, _INT, command)) for command in _FCNTLS)
    yield from (("prctl", (0, _INT, option)) for option in _PRCTLS)
    yield "clone", (0, _CLONE_PARENT | _CLONE_NAMESPACES, 0)
    # A datagram socket, even one of a pair, can send to any address.
    for kind in (socket.SOCK_STREAM, socket.SOCK_SEQPACKET):
        yield "socketpair", (0, _INT, socket.AF_UNIX), (1, _SOCKET_TYPE, kind)
    # Early Landlock does not see O_TRUNC on a file that is not opened for writing.
    for name, flags in (("open", 1), ("openat", 2)):
        yield name, (flags, os.O_ACCMODE | os.O_TRUNC, os.O_RDONLY)
        yield name, (flags, os.O_ACCMODE, os.O_WRONLY)
        yield name, (flags, os.O_ACCMODE, os.O_RDWR)
    # Shared anonymous memory stays allocated when it is unmapped in part, and no limit counts it.
    yield "mmap", (3, mmap.MAP_SHARED, 0)
    yield "mmap", (3, mmap.MAP_SHARED | mmap.MAP_ANONYMOUS, mmap.MAP_SHARED)
    # Its own limits only, and the file size is the watchdog's to set.
    yield "prlimit64", (0, _INT, 0), (2, 2**64 - 1, 0)
    for limit in set(_RLIMITS) - {resource.RLIMIT_FSIZE}:
        yield "prlimit64", (0, _INT, 0), (1, _INT, limit)
