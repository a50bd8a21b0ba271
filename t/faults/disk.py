"""The store's disk, which can be full without the machine's being so."""

import os
import subprocess
import sys
from pathlib import Path

INSIDE = "MESH_FAULTS_UNSHARED"
SIZE = "64m"


def unshare() -> None:
    """Starts anew with mounts of its own, which end with it, if it may."""
    probe = ["unshare", "-m", "mount", "-t", "tmpfs", "none", "/tmp"]

    if INSIDE not in os.environ and subprocess.run(
            probe, stderr=subprocess.DEVNULL).returncode == 0:
        os.execvpe("unshare", ["unshare", "-m", sys.executable, *sys.argv],
                   os.environ | {INSIDE: "yes"})


def may_mount() -> bool:
    return os.environ.get(INSIDE) == "yes"


class Disk:
    def __init__(self, folder: Path, mount: bool) -> None:
        self.folder = folder
        self.mounted = mount and may_mount()
        self.means = "a tmpfs" if self.mounted else "a limit on file size"

        folder.mkdir()
        folder.chmod(0o755)

        if self.mounted:
            subprocess.run(["mount", "-t", "tmpfs", "-o",
                            f"size={SIZE},mode=755", "none", folder],
                           check=True)

    def fill(self, workers: list[int]) -> None:
        if not self.mounted:
            size = (self.folder / "store/data.mdb").stat().st_size
            self._limit(workers, str(size))
            return

        with open(self.folder / "ballast", "ab", buffering=0) as ballast:
            while os.statvfs(self.folder).f_bavail:
                try:
                    ballast.write(bytes(1 << 20))
                except OSError:
                    break

    def clear(self, workers: list[int]) -> None:
        if self.mounted:
            (self.folder / "ballast").unlink()
        else:
            self._limit(workers, "unlimited")

    def _limit(self, workers: list[int], size: str) -> None:
        owner = (self.folder / "store/data.mdb").stat()

        for pid in workers:
            subprocess.run(["prlimit", f"--pid={pid}", f"--fsize={size}:"],
                           user=owner.st_uid, group=owner.st_gid, check=True)

    def close(self) -> None:
        if self.mounted:
            subprocess.run(["umount", "--lazy", self.folder], check=True)
