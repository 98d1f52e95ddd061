"""The sandbox, where it has no more than a pod has under Pod Security's `restricted`."""

import json
import os
import sys
from pathlib import Path

import pytest

from tests.deploy.programs import ROOT, program, run

MOUNTED = "/etc/wakeful-tls/tls.key"


@pytest.mark.skipif(sys.platform != "linux", reason="Pods run on Linux.")
def test_the_sandbox_holds_in_a_restricted_pod_and_hides_its_secrets(tmp_path):
    (secret := tmp_path / "tls.key").write_text("s3cret")
    secret.chmod(0o444)
    pod = [program("bwrap"), "--unshare-pid", "--unshare-net", "--die-with-parent"]
    for volume in ("/tmp", "/var/lib/wakeful"):
        pod += ["--dir", Path(volume).parent, "--perms", "1777", "--tmpfs", volume]
    shown = ["/usr", "/bin", "/lib", "/lib64", "/sbin", "/etc/ld.so.cache", "/etc/alternatives"]
    for path in map(Path, [*shown, sys.base_prefix, sys.prefix, ROOT]):
        pod += ["--dir", path.parent, "--ro-bind-try", path, path]
    pod += ["--dir", Path(MOUNTED).parent, "--ro-bind", secret, MOUNTED]
    pod += ["--proc", "/proc", "--dev", "/dev", "--remount-ro", "/", "--chdir", "/"]
    if os.geteuid() == 0:
        pod += ["--cap-add", "ALL", "setpriv", "--reuid=10001", "--regid=10001", "--clear-groups"]
        pod += ["--bounding-set=-all", "--inh-caps=-all"]
    script = Path(__file__).with_name("restricted_pod.py")
    environment = {"PATH": "/usr/bin:/bin:/sbin", "WAKEFUL_MODEL__API_KEY": "s3cret"}

    assert json.loads(run(*pod, sys.executable, script, MOUNTED, env=environment)) == {
        "root": False,
        "capabilities": 0,
        "no_new_privs": "1",
        "read_only": True,
        "host_reads": 4,
        "cell_reads": "[]",
        "cell_inherits": "False",
        "cell_works": "one",
    }
