"""usage: saxpy_core.py FILE.cu OVERRUN. It knows only NVIDIA's cuda.core."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from cuda.core import (
    Device,
    LaunchConfig,
    LegacyPinnedMemoryResource,
    Program,
    ProgramOptions,
    launch,
)


def main(path: str, overrun: str) -> None:
    device = Device()
    device.set_current()
    stream = device.create_stream()
    options = ProgramOptions(
        name=path, arch=f"compute_{device.arch}", lineinfo=True, define_macro=("OVERRUN", overrun)
    )
    saxpy = Program(Path(path).read_text(), "c++", options).compile("ptx").get_kernel("saxpy")

    pinned = LegacyPinnedMemoryResource().allocate(4000)
    host = np.from_dlpack(pinned).view(np.float32)
    x, y = (device.allocate(host.nbytes, stream=stream) for _ in range(2))

    def enqueue(queue: Any) -> None:
        x.copy_from(pinned, stream=queue)
        shape = LaunchConfig(grid=4, block=256)
        launch(queue, shape, saxpy, np.float32(2.5), x, y, np.int32(host.size))
        y.copy_to(pinned, stream=queue)

    host[:] = 2 * np.arange(1000)
    enqueue(stream)
    stream.sync()
    assert np.array_equal(host, 6 * np.arange(1000))

    builder = stream.create_graph_builder().begin_building()
    enqueue(builder)
    graph = builder.end_building().complete()
    graph.upload(stream)
    graph.launch(stream)
    stream.sync()
    assert np.array_equal(host, 16 * np.arange(1000))
    print("right")


if __name__ == "__main__":
    main(*sys.argv[1:])
