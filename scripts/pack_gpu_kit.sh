#!/usr/bin/env bash
# pack_gpu_kit.sh BUILD KIT: copies what gpu_kit_run.sh needs from a finished build.
set -euo pipefail
build=$1
kit=$2
scripts=$(dirname "$0")
limit_mib=50

rm -rf "$kit"
mkdir -p "$kit"/{bin,lib/fallback,bench/kernels,nvcc-cache,conformance}
cp "$scripts/gpu_kit_run.sh" "$kit/run"
cp "$build"/bench/kernels/*.ptx "$kit/bench/kernels"
cp -r "$build"/conformance/{cases,kernels} "$kit/conformance"
git -C "$scripts" describe --always --dirty >"$kit/version" 2>/dev/null || echo unknown >"$kit/version"
for program in heddle bench_heddle bench_gpu libcub_peer.so; do
  strip -o "$kit/bin/$program" "$build/bin/$program"
done

# A test that runs on every device has a case whose name ends in /cpu. Running those cases here
# leaves all the PTX that they get from nvcc in the kit's own cache. NVRTC is hidden, since the
# other machine may have none.
for program in "$build"/bin/test_*; do
  cases=$("$program" --gtest_list_tests --gtest_filter='*/cpu')
  [[ $cases == */cpu* ]] || continue
  strip -o "$kit/bin/${program##*/}" "$program"
  env -u CI HEDDLE_NVRTC=/nonexistent "$kit/bin/${program##*/}" --gtest_brief=1 \
    --gtest_filter='*/cpu-*.EveryScenarioPasses/*' >&2
done
rm -rf "$kit/test-cache"

# That cache is keyed on nvcc's version, which is all that the tests then ask of nvcc.
"$(sed -n 's/^HEDDLE_NVCC:[A-Z]*=//p' "$build/CMakeCache.txt")" --version >"$kit/nvcc-cache/version"
cat >"$kit/nvcc-cache/recorded-nvcc" <<'END'
#!/bin/sh
[ "$1" != --version ] || exec cat "$(dirname "$0")/version"
echo "this kernel was not compiled when the kit was packed" >&2
exit 1
END
chmod +x "$kit/run" "$kit/nvcc-cache/recorded-nvcc"

ldd "$kit"/bin/* | awk '$2 == "=>" { print $3 }' | sort -u | while read -r library; do
  case ${library##*/} in
    libc.so* | libm.so* | libdl.so* | libpthread.so* | librt.so*) ;;
    libstdc++.so* | libgcc_s.so*) cp -L "$library" "$kit/lib/fallback" ;;
    *) cp -L "$library" "$kit/lib" ;;
  esac
done

# Each program holds the whole library. `run` unpacks them.
gzip "$kit"/bin/*

size_mib=$(du -sm "$kit" | cut -f1)
if ((size_mib >= limit_mib)); then
  echo "the kit has $size_mib MiB, and must stay under $limit_mib" >&2
  exit 1
fi
echo "$kit: $size_mib MiB. Copy it to a machine with a GPU and its driver, and start its 'run'."
