"""Runs inside what stands for a restricted pod, and prints what its host and a cell could do."""

import asyncio
import errno
import json
import os
import subprocess
import sys
from pathlib import Path

import pyseccomp

from wakeful.sandbox import Limits, Sandbox

# What the runtimes' default profiles keep from a container with no capabilities, and a sandbox
# might want. Some of them allow the last three.
WITHHELD = "unshare setns mount pivot_root chroot pidfd_getfd kcmp bpf keyctl"
WITHHELD += " ptrace process_vm_readv process_vm_writev"
NEW_NAMESPACES = (0x20000, 0x10000000, 0x20000000, 0x40000000)

READING = """
def holding_the_secret(paths):
    found = []
    for path in paths:
        try:
            found += [path] * (b"s3cret" in open(path, "rb").read())
        except OSError:
            pass
    return found
"""
WORK = """
import subprocess
subprocess.run("git init -q . && touch a && chmod 700 a && git add a && git commit -qm one",
    shell=True, check=True)
print(subprocess.check_output(["git", "log", "--format=%s"], text=True))
"""


def confine():
    rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
    for name in WITHHELD.split():
        rules.add_rule(pyseccomp.ERRNO(errno.EPERM), name)
    for flag in NEW_NAMESPACES:
        wanted = pyseccomp.Arg(0, pyseccomp.MASKED_EQ, flag, flag)
        rules.add_rule(pyseccomp.ERRNO(errno.EPERM), "clone", wanted)
    rules.add_rule(pyseccomp.ERRNO(errno.ENOSYS), "clone3")
    rules.load()


async def main(mounted):
    home = Path("/var/lib/wakeful/home")
    home.mkdir(mode=0o700)
    status = dict(
        line.split(":\t", 1) for line in Path("/proc/self/status").read_text().splitlines()
    )
    # Stands for a command that someone runs in the pod.
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        paths = [mounted, f"/proc/{other.pid}/root{mounted}"]
        paths += [f"/proc/{pid}/environ" for pid in (os.getpid(), other.pid)]
        sandbox = Sandbox(Limits(), [], private=home)
        await sandbox.start()
        kernel = await sandbox.open_kernel(home / "workspaces/main")

        async def cell(code):
            return (await kernel.run(code, seconds=60, on_call=None)).output.strip()

        everyone = "[f'/proc/{pid}/environ' for pid in ['self', *range(1, 200)]]"
        exec(READING, here := {})
        report = {
            "root": os.getuid() == 0,
            "capabilities": int(status["CapEff"], 16) | int(status["CapPrm"], 16),
            "no_new_privs": status["NoNewPrivs"],
            "read_only": bool(os.statvfs("/").f_flag & os.ST_RDONLY),
            "host_reads": len(here["holding_the_secret"](paths)),
            "cell_reads": await cell(f"{READING}\nholding_the_secret({paths} + {everyone})"),
            "cell_inherits": await cell("import os\n's3cret' in str(os.environ)"),
            "cell_works": await cell(WORK),
        }
        await sandbox.close()
    print(json.dumps(report))


if __name__ == "__main__":
    confine()
    asyncio.run(main(sys.argv[1]))
