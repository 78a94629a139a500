"""The PyTorch trial. It runs in the user's interpreter, and speaks the protocol of channel.rs.

Arguments: the name to give this process, the task as JSON (null to only list devices), the text
of torch_operations.py, and a workload as JSON to run if the task passes (or null).
"""

from __future__ import annotations

import sys

# With -c the working folder comes first on the path, and could hide torch or the library below.
if sys.path and sys.path[0] == "":
    del sys.path[0]

import importlib
import json
import os
import random
import signal
import time
from array import array
from typing import Any

RETRIES = 2
ROCM_LIBRARIES = ("libhsa-runtime64", "librocdxg", "libamdhip64", "librocprofiler-sdk")


class Channel:
    def __init__(self) -> None:
        self.socket = os.fdopen(os.dup(0), "w", buffering=1)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        self.started = time.monotonic()
        self.stage: dict[str, Any] = {"step": "start", "size": None}
        self.is_asked_to_stop = False

    def ask_to_stop(self, *_: object) -> None:
        self.is_asked_to_stop = True

    def enter(self, step: str, size: int | None = None) -> None:
        self.stage = {"step": step, "size": size}
        micros = int((time.monotonic() - self.started) * 1e6)
        self.socket.write(json.dumps({"entered": {"stage": self.stage, "micros": micros}}) + "\n")

    def publish(self, seen: dict[str, Any]) -> None:
        self.socket.write(json.dumps({"result": seen}) + "\n")


def rocm_libraries() -> list[str]:
    with open("/proc/self/maps", errors="replace") as maps:
        files = {line[line.index("/") :].rstrip("\n") for line in maps if "/" in line}
    return sorted(file for file in files if os.path.basename(file).startswith(ROCM_LIBRARIES))


def count_devices(torch: Any, seen: dict[str, Any]) -> int:
    """HIP's count. device_count() gives amdsmi's instead, at least until torch is initialised."""
    first = int(torch.cuda.device_count())
    if hasattr(torch.cuda, "init"):
        torch.cuda.init()
    ask_hip = getattr(getattr(torch, "_C", None), "_cuda_getDeviceCount", torch.cuda.device_count)
    count = int(ask_hip())
    if first != count:
        seen["device_counts"] = {"amdsmi": first, "hip": count}
    return count


def describe(torch: Any, index: int) -> dict[str, Any]:
    name = str(torch.cuda.get_device_name(index))
    try:
        free, total = torch.cuda.mem_get_info(index)
    except RuntimeError:
        return {"name": name}
    return {"name": name, "free": int(free), "total": int(total)}


def matrix(torch: Any, rows: list[array[float]]) -> Any:
    """torch.tensor would convert millions of numbers one by one."""
    elements = torch.frombuffer(bytearray().join(rows), dtype=torch.float32)
    return elements.reshape(len(rows), len(rows))


def product(torch: Any, device: str, n: int, channel: Channel) -> dict[str, Any] | None:
    """Multiplies the matrices of matrices.rs, and describes the product if it is wrong."""
    channel.enter("generate", n)
    p, u, s, r = ([random.randint(1, 8) for _ in range(n)] for _ in range(4))
    q, w = ([random.randint(1, 16) for _ in range(n)] for _ in range(2))
    # Rows repeat, and building each once keeps pure Python fast enough.
    a_rows = {(pi, qi): array("f", [pi * uk + qi for uk in u]) for pi, qi in set(zip(p, q))}
    b_rows = {sk: array("f", [sk * rj + wj for rj, wj in zip(r, w)]) for sk in set(s)}
    a = matrix(torch, [a_rows[row] for row in zip(p, q)])
    b = matrix(torch, [b_rows[sk] for sk in s])

    channel.enter("upload", n)
    a, b = a.to(device), b.to(device)
    channel.enter("dispatch", n)
    c = a @ b
    channel.enter("wait", n)
    if device != "cpu":
        torch.cuda.synchronize(device)
    channel.enter("download", n)
    result = c.cpu()

    channel.enter("verify", n)
    sum_us, sum_u, sum_s = sum(uk * sk for uk, sk in zip(u, s)), sum(u), sum(s)
    lines = {(pi, qi): (pi * sum_us + qi * sum_s, pi * sum_u + qi * n) for pi, qi in a_rows}
    c_rows = {
        row: array("f", [of_r * rj + of_w * wj for rj, wj in zip(r, w)])
        for row, (of_r, of_w) in lines.items()
    }
    expected = matrix(torch, [c_rows[row] for row in zip(p, q)])
    is_right = torch.equal(result, expected)
    mismatch = None if is_right else compare(result.tolist(), expected.tolist())
    channel.enter("free", n)
    return mismatch


def compare(found: list[list[float]], expected: list[list[float]]) -> dict[str, Any] | None:
    mismatch: dict[str, Any] | None = None
    for i, (row, right) in enumerate(zip(found, expected)):
        wrong = [] if row == right else [j for j, value in enumerate(row) if value != right[j]]
        if wrong and mismatch is None:
            kind = "zero" if row[wrong[0]] == 0 else "other_number"
            place = {"first_row": i, "first_column": wrong[0]}
            mismatch = {"size": len(expected), "wrong_elements": 0, "found": kind, **place}
        if mismatch is not None:
            mismatch["wrong_elements"] += len(wrong)
    return mismatch


def matmul(
    torch: Any, device: str, workload: dict[str, Any], channel: Channel, seen: dict[str, Any]
) -> None:
    seen.update(rungs_passed=0, sizes_verified=[])
    for n in workload["sizes"] * workload["repeat"]:
        if channel.is_asked_to_stop:
            seen["untestable"] = "the test process was told to stop"
            return
        passed_before = n in seen["sizes_verified"]
        mismatch = product(torch, device, n, channel)
        if mismatch is not None:
            seen["mismatch"] = {**mismatch, "intermittent": passed_before}
            channel.publish(seen)
            retries = (product(torch, device, n, channel) is None for _ in range(RETRIES))
            seen["mismatch"]["intermittent"] = passed_before or any(retries)
            return
        seen["rungs_passed"] += 1
        seen["sizes_verified"] += [] if passed_before else [n]
        channel.publish(seen)


def operations(
    torch: Any, device: str, workload: dict[str, Any], channel: Channel, seen: dict[str, Any]
) -> None:
    module: dict[str, Any] = {"__name__": __name__}
    exec(sys.argv[3], module)
    module["run"](torch, device, workload["operations"], channel, seen, RETRIES)


WORKLOADS = {"matmul": matmul, "operations": operations}


def work(task: dict[str, Any] | None, channel: Channel, seen: dict[str, Any]) -> None:
    channel.enter("import")
    torch = importlib.import_module("torch")
    build = {name: getattr(torch.version, name, None) for name in ("hip", "cuda")}
    seen["torch"] = {"version": str(torch.__version__), **build}
    seen["libraries"] = rocm_libraries()
    channel.publish(seen)

    # From here on it holds GPU memory, which it should free itself.
    signal.signal(signal.SIGTERM, channel.ask_to_stop)
    channel.enter("init")
    is_usable = build["hip"] is not None and torch.cuda.is_available()
    count = count_devices(torch, seen) if is_usable else 0
    channel.enter("list_devices")
    devices = [describe(torch, index) for index in range(count)]
    seen.update(devices=devices, libraries=rocm_libraries())
    channel.publish(seen)

    if task is not None and task["device"] < count:
        # The first use of a device compiles HIP's kernels, and gets the long allowance.
        channel.enter("prepare")
        device = f"cuda:{task['device']}"
        torch.tensor([[0.0]], dtype=torch.float32).to(device)
        listing = dict(seen)
        WORKLOADS[task["workload"]["kind"]](torch, device, task["workload"], channel, seen)
        sequel = json.loads(sys.argv[4])
        if sequel is not None and "mismatch" not in seen and "untestable" not in seen:
            earlier = {**seen, "finished": True}
            seen.clear()
            seen.update(listing, earlier=earlier)
            channel.enter("generate")
            channel.publish(seen)
            WORKLOADS[sequel["kind"]](torch, device, sequel, channel, seen)


def main() -> None:
    channel = Channel()
    try:
        with open("/proc/self/comm", "w") as comm:
            comm.write(sys.argv[1])
    except OSError:
        pass
    seen: dict[str, Any] = {}
    try:
        work(json.loads(sys.argv[2]), channel, seen)
        seen["finished"] = True
    except Exception as error:  # noqa: BLE001 - whatever torch raises is the result
        message = " ".join(f"{type(error).__name__}: {error}".split())[:400]
        if isinstance(error, ModuleNotFoundError) and error.name == "torch":
            seen["untestable"] = f"{sys.executable} has no torch"
        elif isinstance(error, (AttributeError, TypeError)) and "torch" in seen:
            seen["untestable"] = f"this torch lacks something that the doctor uses ({message})"
        else:
            seen["refusal"] = {"stage": channel.stage, "message": message}
    channel.publish(seen)
    channel.enter("exit")


if __name__ == "__main__":
    main()
