#!/usr/bin/env bash
# usage: run [DEVICE [REPORT]]
#
# Runs Heddle's device tests, demo and benchmarks on DEVICE, and writes REPORT (heddle-report.md) with
# its charts. DEVICE is cuda:N, opencl:N, cpu to try the kit itself, or by default all: cuda:0 and
# every OpenCL GPU, with benchmarks on the first of them. It needs no network and no CUDA toolkit,
# but compares with cuBLAS and cuFFT only where the machine has them.
# Exit status: 0 if all passed, 1 if something failed, 3 if there is no such device.
set -uo pipefail
kit=$(cd "$(dirname "$0")" && pwd)
wanted=${1:-all}
[[ $wanted != cuda && $wanted != opencl ]] || wanted+=:0
report=${2:-heddle-report.md}
budget_seconds=450 # with the time to kill the last step, under 8 minutes
benchmark_seconds=240 # the tests get the rest
step_seconds=150
deadline=$budget_seconds
fence='```'
failed=()
device=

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
  local title=$1${device:+ on $device} left=$((deadline - SECONDS)) status=124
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
  if [[ $device == opencl* ]]; then
    # The library's peers are NVIDIA's, but tuning checks and times each variant.
    step "Tuning f32 GEMM, 512³" "$kit/bin/heddle" tune gemm --device "$device" --seconds 0.1 \
      m=512 n=512 k=512
    return
  fi
  library_step "The library" library
  for product in bf16:4096 f32:4096 bf16:8192; do
    side=${product#*:}
    [[ $device == cuda* ]] || side=$((side / 128)) # as in bench_gpu
    step "Tuning ${product%:*} GEMM, $side³" "$kit/bin/heddle" tune gemm --device "$device" \
      --seconds 0.1 "dtype=${product%:*}" "m=$side" "n=$side" "k=$side"
  done
  library_step "GEMM, once tuned" tuned gemm
}

# Prints the id of each device to be tested. Heddle's own driver library is no GPU.
chosen_devices() {
  local entries entry id
  mapfile -t entries < <("$kit/bin/heddle" devices --json | sed 's/{"id":"/\n/g')
  for entry in "${entries[@]:1}"; do
    id=${entry%%\"*}
    if [[ $id == cuda* && $entry == *'(no GPU)'* ]]; then continue; fi
    case $wanted,$id,$entry in
      "$id",* | all,cuda:0,* | all,opencl:*'"is_gpu":true'*) echo "$id" ;;
    esac
  done
}

: >"$report" || exit 1
write "# Heddle $(cat "$kit/version")" "" "$(date -u '+%F %R UTC'), $(uname -srm)"
if command -v nvidia-smi >/dev/null; then step "Driver" nvidia-smi; fi
if ! step "Devices" "$kit/bin/heddle" devices; then
  write "" "**The kit's programs do not start here.** Pack it on a system no newer than this one."
  exit 1
fi
mapfile -t devices < <(chosen_devices)
if ((${#devices[@]} == 0)); then
  [[ $wanted != all ]] || wanted="cuda:0 or through OpenCL"
  write "" "**No GPU was found as $wanted, so nothing was tested.** The list above says why."
  exit 3
fi

for device in "${devices[@]}"; do
  step "Demo" "$kit/bin/heddle" demo --device "$device"
  if [[ $device == "${devices[0]}" ]]; then
    # Tuning starts afresh, and leaves nothing that would change what the tests run.
    if scratch=$(mktemp -d); then
      trap 'rm -rf "$scratch"' EXIT
      benchmark "$scratch"
    else
      failed+=("Benchmarks (no temporary folder)")
    fi
  fi
  # The demo has run the scenarios, and knows to skip one that needs NVRTC.
  for program in "$kit"/bin/test_*; do
    step "${program##*/}" "$program" --gtest_brief=1 \
      --gtest_filter="*/${device/:/_}-*.EveryScenarioPasses/*"
  done
done

write "" "## Result" ""
if ((${#failed[@]} > 0)); then
  write "**Failed**, after $SECONDS s:" "" "${failed[@]/#/- }"
  if ((SECONDS >= budget_seconds && ${#devices[@]} > 1)); then
    write "" "\`run DEVICE\` gives one device all the time."
  fi
  exit 1
fi
write "**Passed** on ${devices[*]}, in $SECONDS s."
