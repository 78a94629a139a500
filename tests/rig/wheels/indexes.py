"""Makes package indexes of small made-up packages, in the folder that it is given.

AMD's have the real names, extras, versions and dependencies between them. Their files are the rig's
torch, and copies of the real libraries. It runs in the rig, where TORCH is that torch's folder.
"""

from __future__ import annotations

import ensurepip
import io
import json
import os
import re
import shutil
import sys
import tarfile
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

ROOT = Path(sys.argv[1])
LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
SITE = "lib/python3.12/site-packages"
TARGETS = ("gfx1100", "gfx1200")
Files = Mapping[str, bytes]


def publish(index: str, name: str, file: str) -> Path:
    folder = ROOT / index / name
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "index.html").open("a") as page:
        page.write(f'<a href="{file.replace("+", "%2B")}">{file}</a>\n')
    return folder / file


def with_records(name: str, version: str, needs: Sequence[str], files: Files) -> Files:
    info = f"{name.replace('-', '_')}-{version}.dist-info"
    extras = sorted(set(re.findall(r'extra == "([^"]+)"', " ".join(needs))))
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    metadata += [f"Provides-Extra: {extra}" for extra in extras]
    metadata += [f"Requires-Dist: {need}" for need in needs]
    whole = {
        **files,
        f"{info}/METADATA": "\n".join([*metadata, ""]).encode(),
        f"{info}/WHEEL": b"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-any\n",
    }
    record = "".join(f"{path},,\n" for path in [*whole, f"{info}/RECORD"])
    return {**whole, f"{info}/RECORD": record.encode()}


def wheel(
    index: str, name: str, version: str, needs: Sequence[str] = (), files: Files | None = None
) -> Path:
    path = publish(index, name, f"{name.replace('-', '_')}-{version}-py3-none-any.whl")
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in with_records(name, version, needs, files or {}).items():
            archive.writestr(member, content)
    return path


def cuda_torch(version: str) -> Files:
    build = f"__version__ = '{version}'\ncuda = '12.8'\nhip = None\n"
    return {"torch/__init__.py": b"from . import version\n", "torch/version.py": build.encode()}


def rocm_torch(version: str) -> Files:
    source = Path(os.environ["TORCH"])
    files = {f"torch/{file.name}": file.read_bytes() for file in source.glob("*.py")}
    build = f"__version__ = '{version}'\ncuda = None\nhip = '7.2.53211'\n"
    return {**files, "torch/version.py": build.encode()}


def core() -> Files:
    """From 7.13 the runtime needs no variable. This one reads a variable that is always 1."""
    name = b"HSA_ENABLE_DXG_DETECTION"
    runtime = (LIBRARIES / "libhsa-runtime64.so.1").read_bytes()
    libraries = {
        "libhsa-runtime64.so.1": runtime.replace(name, b"WSL_ONE".ljust(len(name), b"\0")) + name,
        "libamdhip64.so.7": (LIBRARIES / "libamdhip64.so.7").read_bytes(),
        "librocdxg.so.1": Path("/opt/rocm/lib/librocdxg.so").read_bytes(),
    }
    files = {f"_rocm_sdk_core/lib/{name}": content for name, content in libraries.items()}
    return {**files, "_rocm_sdk_core/__init__.py": b""}


def amds_index() -> None:
    index, rocm = "stable.repo.amd.com/rocm/whl-next", "10.1.0"
    torch, vision = f"2.14.0+rocm{rocm}", f"0.29.0a0+rocm{rocm}"
    triton = f"3.8.0+git669b31ac.rocm{rocm}"

    def kernels(package: str, version: str) -> list[str]:
        return [
            f'amd-{package}-device-{target}=={version}; extra == "device-{extra}"'
            for target in TARGETS
            for extra in (target, "all")
        ]

    needs = [f"rocm[libraries]=={rocm}", f"triton=={triton}", "sympy"]
    wheel(index, "torch", torch, needs + kernels("torch", torch), rocm_torch(torch))
    wheel(index, "torchvision", vision, [f"torch=={torch}", *kernels("torchvision", vision)])
    wheel(index, "torchaudio", f"2.11.0.3+rocm{rocm}", ["torch"])
    wheel(index, "triton", triton)
    wheel(index, "sympy", "1.13")
    parts = [f"rocm-sdk-core=={rocm}", f'rocm-sdk-libraries=={rocm}; extra == "libraries"']
    wheel(index, "rocm", rocm, parts)
    wheel(index, "rocm-sdk-core", rocm, files=core())
    wheel(index, "rocm-sdk-libraries", rocm)
    for target in TARGETS:
        wheel(index, f"rocm-sdk-device-{target}", rocm)
        wheel(index, f"amd-torch-device-{target}", torch, [f"rocm-sdk-device-{target}=={rocm}"])
        wheel(index, f"amd-torchvision-device-{target}", vision)


def amds_files() -> None:
    folder = ROOT / "repo.radeon.com/rocm/manylinux/rocm-rel-7.2.4"
    folder.mkdir(parents=True)
    torch, triton = "2.9.1+rocm7.2.4.lw.git39497456", "3.5.1+rocm7.2.4.gita272dfa8"
    for made in [
        wheel("unlisted", "torch", torch, [f"triton=={triton}", "sympy"], rocm_torch(torch)),
        wheel("unlisted", "torchvision", "0.24.0+rocm7.2.4.gitb919bd0c", ["torch==2.9.1"]),
        wheel("unlisted", "torchaudio", "2.9.0+rocm7.2.4.gite3c6ee2b", ["torch==2.9.1"]),
        wheel("unlisted", "triton", triton),
    ]:
        made.rename(folder / made.name.replace("py3-none-any", "cp312-cp312-linux_x86_64"))


def public_indexes() -> None:
    needs = ["triton==3.5.1", "sympy"]
    for version in ("2.9.1", "2.15.0"):
        wheel("pypi", "torch", version, needs, cuda_torch(f"{version}+cu128"))
    version = "2.9.1+cu128"
    wheel("download.pytorch.org/whl/cu128", "torch", version, needs, cuda_torch(version))
    wheel("pypi", "torchvision", "0.24.1", ["torch==2.9.1"])
    wheel("pypi", "xformers", "0.0.33", files={"xformers/__init__.py": b""})
    wheel("pypi", "triton", "3.5.1")
    wheel("pypi", "sympy", "1.14")
    wheel("pypi", "takes-any-torch", "1", ["torch"])
    wheel("pypi", "needs-its-own-torch", "1", ["torch==2.9.1"])
    pip = next(Path(ensurepip.__file__).parent.glob("_bundled/pip-*.whl"))
    shutil.copy(pip, publish("pypi", "pip", pip.name))


def conda_channel() -> None:
    folder, records = ROOT / "conda/noarch", {}
    folder.mkdir(parents=True)
    torch = with_records("torch", "2.5.1", [], cuda_torch("2.5.1"))
    packages: list[tuple[str, list[str], Files]] = [
        ("pytorch", [], {f"{SITE}/{path}": content for path, content in torch.items()}),
        ("needs-pytorch", ["pytorch"], {"share/needs-pytorch": b""}),
        ("unrelated", [], {"share/unrelated": b""}),
    ]
    for name, needs, files in packages:
        record = {"name": name, "version": "2.5.1", "build": "0", "build_number": 0}
        record |= {"depends": needs, "subdir": "noarch"}
        about = {"info/index.json": json.dumps(record), "info/files": "\n".join(files)}
        file = f"{name}-2.5.1-0.tar.bz2"
        with tarfile.open(folder / file, "w:bz2") as archive:
            for path, content in {**files, **{k: v.encode() for k, v in about.items()}}.items():
                member = tarfile.TarInfo(path)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
        records[file] = record | {"size": (folder / file).stat().st_size}
    (folder / "repodata.json").write_text(json.dumps({"packages": records}))


amds_index()
amds_files()
public_indexes()
conda_channel()
