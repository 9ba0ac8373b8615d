#!/usr/bin/env bash
# usage: run [DEVICE [REPORT]]
#
# Runs Heddle's device tests, demo and benchmarks on DEVICE (cuda:0 by default; cpu tries the kit
# itself), and writes REPORT (heddle-report.md) with its charts. It needs no network and no CUDA
# toolkit, but compares with cuBLAS and cuFFT only where the machine has them.
# Exit status: 0 if all passed, 1 if something failed, 3 if there is no such device.
set -uo pipefail
kit=$(cd "$(dirname "$0")" && pwd)
device=${1:-cuda:0}
[[ $device != cuda ]] || device=cuda:0
report=${2:-heddle-report.md}
budget_seconds=450 # with the time to kill the last step, under 8 minutes
benchmark_seconds=240 # the tests get the rest
step_seconds=150
deadline=$budget_seconds
fence='```'
failed=()

export HEDDLE_NVCC=$kit/nvcc-cache/recorded-nvcc
export HEDDLE_CACHE_DIR=$kit/test-cache
export HEDDLE_TEST_RECORD=${report%.md}-results
export LD_LIBRARY_PATH=$kit/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
unset CI
for packed in "$kit"/bin/*.gz; do
  [[ ! -e $packed ]] || gzip --decompress --force "$packed" || exit 1
done
# The machine's own C++ library is better where it is new enough: its other libraries may need it.
if ldd "$kit"/bin/* 2>&1 | grep 'not found' >/dev/null; then
  LD_LIBRARY_PATH=$kit/lib/fallback:$LD_LIBRARY_PATH
fi

write() { printf '%s\n' "$@" | tee -a "$report"; }

# step TITLE COMMAND...: with an empty `fence`, its output counts as Markdown.
step() {
  local title=$1 left=$((deadline - SECONDS)) status=124
  shift
  write "" "## $title" "" "$fence"
  if ((left > 0)); then
    timeout --kill-after=5 $((left < step_seconds ? left : step_seconds)) "$@" 2>&1 | tee -a "$report"
    status=${PIPESTATUS[0]}
  fi
  write "$fence"
  if ((status == 124)); then write "Out of time."; fi
  if ((status != 0)); then failed+=("$title (status $status)"); fi
  return "$status"
}

# library_step TITLE CHART [ROW...]
library_step() {
  local title=$1 chart=${report%.md}-$2.svg
  shift 2
  rm -f "$chart"
  fence='' step "$title" "$kit/bin/bench_gpu" --device "$device" --rounds 3 --chart "$chart" "$@"
  if [[ -f $chart ]]; then write "![$title](<${chart##*/}>)"; fi
}

# Each is a process of its own, since a kernel that faults takes its process's use of the GPU with it.
benchmark() {
  local deadline=$benchmark_seconds HEDDLE_CACHE_DIR=$1 product side
  export HEDDLE_CACHE_DIR
  fence='' step "Kernels" "$kit/bin/bench_heddle" --device "$device"
  library_step "The library" library
  for product in bf16:4096 f32:4096 bf16:8192; do
    side=${product#*:}
    [[ $device == cuda* ]] || side=$((side / 128)) # as in bench_gpu
    step "Tuning ${product%:*} GEMM, $side³" "$kit/bin/heddle" tune gemm --device "$device" \
      --seconds 0.1 "dtype=${product%:*}" "m=$side" "n=$side" "k=$side"
  done
  library_step "GEMM, once tuned" tuned gemm
}

: >"$report" || exit 1
write "# Heddle $(cat "$kit/version") on $device" "" "$(date -u '+%F %R UTC'), $(uname -srm)"
if command -v nvidia-smi >/dev/null; then step "Driver" nvidia-smi; fi
if ! step "Devices" "$kit/bin/heddle" devices; then
  write "" "**The kit's programs do not start here.** Pack it on a system no newer than this one."
  exit 1
fi
if [[ $("$kit/bin/heddle" devices --json) != *"\"id\":\"$device\""* ]]; then
  write "" "**No GPU was found as $device, so nothing was tested.** The list above says why."
  exit 3
fi
if [[ $device == cuda* && $("$kit/bin/heddle" devices --json) == *'(no GPU)'* ]]; then
  write "" "**$device is Heddle's own driver library and no GPU, so nothing was tested.**"
  exit 3
fi

step "Demo" "$kit/bin/heddle" demo --device "$device"
# Tuning starts afresh, and leaves nothing that would change what the tests run.
if scratch=$(mktemp -d); then
  trap 'rm -rf "$scratch"' EXIT
  benchmark "$scratch"
else
  failed+=("Benchmarks (no temporary folder)")
fi
# The demo has run the scenarios, and knows to skip one that needs NVRTC.
for program in "$kit"/bin/test_*; do
  step "${program##*/}" "$program" --gtest_brief=1 \
    --gtest_filter="*/${device/:/_}-*.EveryScenarioPasses/*"
done

write "" "## Result" ""
if ((${#failed[@]} > 0)); then
  write "**Failed** on $device, after $SECONDS s:" "" "${failed[@]/#/- }"
  exit 1
fi
write "**Passed** on $device, in $SECONDS s."
