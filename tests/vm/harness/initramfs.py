# SPDX-License-Identifier: GPL-2.0-or-later
"""The guest's root: writable, in memory, and borrowing /usr from the host."""
import lzma
import shutil
import subprocess
from pathlib import Path

from .build import CHECKOUT, Kernel, build_userland

HERE = Path(__file__).parent
BOOT_DRIVERS = ("virtio_pci", "9pnet_virtio", "9p")


def _boot_drivers(kernel: Kernel) -> list[Path]:
    """The modules that reach the host's files, in loading order."""
    plan = subprocess.run(
        ["/sbin/modprobe", "--config=/dev/null", f"--dirname={kernel.root}",
         f"--set-version={kernel.release}", "--show-depends", "--all", *BOOT_DRIVERS],
        check=True, text=True, stdout=subprocess.PIPE).stdout
    paths = [line.removeprefix("insmod ").strip() for line in plan.splitlines()
             if line.startswith("insmod ")]
    return [Path(path) for path in dict.fromkeys(paths)]


def _populate(root: Path, kernel: Kernel, share: Path) -> None:
    userland = build_userland(kernel.is_arm64)
    for name in ("boot/drivers", "dev", "etc", "host", "lib/modules", "proc", "root", "run", "sys",
                 "tmp", "usr", "var/tmp"):
        (root / name).mkdir(parents=True)
    for name in ("bin", "sbin", "lib64"):
        (root / name).symlink_to(f"usr/{name}")
    for name in ("alternatives", "ld.so.cache"):
        (root / "etc" / name).symlink_to(f"/host/etc/{name}")
    for entry in (userland.root / "usr/lib").iterdir():
        if entry.name not in ("modules", "modprobe.d"):
            (root / "lib" / entry.name).symlink_to(f"/usr/lib/{entry.name}")
    (root / "lib/modules" / kernel.release).symlink_to(kernel.root / "lib/modules" / kernel.release)

    (root / "etc/passwd").write_text("root:x:0:0::/root:/bin/bash\n"
                                     "nobody:x:65534:65534::/tmp:/bin/bash\n")
    (root / "etc/group").write_text("root:x:0:\nnogroup:x:65534:\n")
    (root / "boot/paths").write_text("".join(f"{path}\n" for path in (
        CHECKOUT, kernel.directory, userland.root / "usr", userland.programs, share)))
    shutil.copy(userland.root / "bin/busybox", root / "boot")
    shutil.copy(HERE / "init", root)
    shutil.copy(HERE / "agent", root / "boot")
    for index, driver in enumerate(_boot_drivers(kernel)):
        image = driver.read_bytes()
        (root / f"boot/drivers/{index:02}.ko").write_bytes(
            lzma.decompress(image) if driver.suffix == ".xz" else image)


def write_initramfs(directory: Path, kernel: Kernel, share: Path) -> Path:
    root = directory / "root"
    _populate(root, kernel, share)
    archive = directory / "initramfs.cpio"
    with archive.open("wb") as output:
        subprocess.run("chmod -R a+rX . && find . | cpio --quiet -o -H newc -R 0:0",
                       shell=True, cwd=root, stdout=output, check=True)
    return archive
