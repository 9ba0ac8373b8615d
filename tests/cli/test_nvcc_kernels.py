"""From CUDA C++ through nvcc and `heddle run` to NumPy's answer."""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest
from command import heddle

SOURCE = """
struct Physics { double step; float softening; short steps_ahead; bool attract; };

// One step of n bodies, staged through dynamic shared memory.
extern "C" __global__ void n_body(int n, Physics physics, const float4* bodies, double* speeds) {
  extern __shared__ float4 tile[];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float4 self = bodies[min(i, n - 1)];
  float pull[3] = {};
  for (int start = 0; start < n; start += blockDim.x) {
    if (start + threadIdx.x < n) tile[threadIdx.x] = bodies[start + threadIdx.x];
    __syncthreads();
    for (int j = 0; j < min((int)blockDim.x, n - start); ++j) {
      float x = tile[j].x - self.x, y = tile[j].y - self.y, z = tile[j].z - self.z;
      float inverse = rsqrtf(x * x + y * y + z * z + physics.softening);
      float weight = tile[j].w * inverse * inverse * inverse;
      pull[0] += x * weight, pull[1] += y * weight, pull[2] += z * weight;
    }
    __syncthreads();
  }
  double scale = physics.step * physics.steps_ahead * (physics.attract ? 1 : -1);
  if (i < n) for (int axis = 0; axis < 3; ++axis) speeds[3 * i + axis] += scale * pull[axis];
}

// Each block sorts a row.
extern "C" __global__ void bitonic_sort(const long long* in, long long* out) {
  __shared__ long long keys[128];
  unsigned t = threadIdx.x;
  keys[t] = in[blockIdx.x * blockDim.x + t];
  for (unsigned run = 2; run <= blockDim.x; run *= 2) {
    for (unsigned gap = run / 2; gap > 0; gap /= 2) {
      __syncthreads();
      unsigned other = t ^ gap;
      if (other > t && (keys[t] > keys[other]) == ((t & run) == 0)) {
        long long key = keys[t];
        keys[t] = keys[other];
        keys[other] = key;
      }
    }
  }
  __syncthreads();
  out[blockIdx.x * blockDim.x + t] = keys[t];
}
"""

pytestmark = pytest.mark.parametrize("path", ["vector", "interpreter"])


@pytest.fixture(scope="module")
def ptx(nvcc: Callable[[str], str]) -> str:
    return nvcc(SOURCE)


def launch(ptx: str, path: str, *words: str) -> None:
    Path("k.ptx").write_text(ptx)
    flags = ["--interpret"] if path == "interpreter" else []
    report = json.loads(heddle("run", "k.ptx", "--json", *flags, *words).stdout)
    assert report["path"] == path, report["reason"]
    assert (report["gang_width"] > 0) == (path == "vector")


def test_n_body_step(ptx: str, path: str) -> None:
    random = np.random.default_rng(3)
    bodies = random.random((203, 4), np.float32)
    speeds = random.random((203, 3))
    physics = np.array((0.01, 0.125, -3, False), np.dtype("f8, f4, i2, ?", align=True))
    np.save("bodies.npy", np.asfortranarray(bodies))
    np.save("speeds.npy", speeds)
    np.save("physics.npy", physics)
    launch(
        *(ptx, path, "--kernel=n_body", "--grid=5", "--block=48", f"--shared={48 * 16}"),
        *("i32:203", "value:physics.npy", "in:bodies.npy", "inout:speeds.npy:next.npy"),
    )
    offsets = bodies[None, :, :3].astype(np.float64) - bodies[:, None, :3]
    weights = bodies[:, 3] * ((offsets**2).sum(axis=2) + 0.125) ** -1.5
    expected = speeds + 0.03 * (offsets * weights[:, :, None]).sum(axis=1)
    np.testing.assert_allclose(np.load("next.npy"), expected, rtol=0, atol=2e-5, equal_nan=False)


def test_bitonic_sort(ptx: str, path: str) -> None:
    keys = np.random.default_rng(4).integers(-(2**62), 2**62, (9, 128))
    np.save("keys.npy", keys)
    launch(
        *(ptx, path, "--kernel=bitonic_sort", "--grid=9", "--block=128"),
        *("in:keys.npy", "out:sorted.npy:i64:9x128"),
    )
    np.testing.assert_array_equal(np.load("sorted.npy"), np.sort(keys), strict=True)
