"""usage: saxpy_bindings.py FILE.cu OVERRUN. It knows only NVIDIA's cuda.bindings."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from cuda.bindings import driver, nvrtc


def checked(answer: tuple[Any, ...]) -> Any:
    if answer[0] != 0:
        print(answer[0].name)
        sys.exit(5)
    return answer[1] if len(answer) > 1 else None


def main(path: str, overrun: str) -> None:
    program = checked(nvrtc.nvrtcCreateProgram(Path(path).read_bytes(), path.encode(), 0, [], []))
    options = [b"--gpu-architecture=compute_80", b"-lineinfo", f"-DOVERRUN={overrun}".encode()]
    checked(nvrtc.nvrtcCompileProgram(program, len(options), options))
    ptx = bytes(checked(nvrtc.nvrtcGetPTXSize(program)))
    checked(nvrtc.nvrtcGetPTX(program, ptx))

    checked(driver.cuInit(0))
    context = checked(driver.cuCtxCreate(None, 0, checked(driver.cuDeviceGet(0))))
    module = checked(driver.cuModuleLoadData(ptx))
    saxpy = checked(driver.cuModuleGetFunction(module, b"saxpy"))
    stream = checked(driver.cuStreamCreate(0))

    x = 2 * np.arange(1000, dtype=np.float32)
    y = np.zeros_like(x)
    device_x, device_y = (checked(driver.cuMemAlloc(x.nbytes)) for _ in range(2))
    values: list[Any] = [
        np.array([2.5], np.float32),
        np.array([int(device_x)], np.uint64),
        np.array([int(device_y)], np.uint64),
        np.array([x.size], np.int32),
    ]
    arguments = np.array([value.ctypes.data for value in values], np.uint64)
    checked(driver.cuMemcpyHtoDAsync(device_x, x.ctypes.data, x.nbytes, stream))
    checked(driver.cuLaunchKernel(saxpy, 4, 1, 1, 256, 1, 1, 0, stream, arguments.ctypes.data, 0))
    checked(driver.cuMemcpyDtoHAsync(y.ctypes.data, device_y, y.nbytes, stream))
    checked(driver.cuStreamSynchronize(stream))
    checked(driver.cuCtxDestroy(context))
    assert np.array_equal(y, 6 * np.arange(1000))
    print("right")


if __name__ == "__main__":
    main(*sys.argv[1:])
