#!/usr/bin/env bash
# usage: run [DEVICE [REPORT]]
#
# Runs Heddle's device tests, demo and benchmarks on DEVICE (cuda:0 by default; cpu tries the kit
# itself), and writes REPORT (heddle-report.md). It needs no network and no CUDA toolkit.
# Exit status: 0 if all passed, 1 if something failed, 3 if there is no such device.
set -uo pipefail
kit=$(cd "$(dirname "$0")" && pwd)
device=${1:-cuda:0}
[[ $device != cuda ]] || device=cuda:0
report=${2:-heddle-report.md}
budget_seconds=450 # with the time to kill the last step, under 8 minutes
step_seconds=150
failed=()

export HEDDLE_NVCC=$kit/nvcc-cache/recorded-nvcc
export HEDDLE_CACHE_DIR=$kit/test-cache
export HEDDLE_TEST_RECORD=${report%.md}-results
export LD_LIBRARY_PATH=$kit/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
unset CI
# The machine's own C++ library is better where it is new enough: its other libraries may need it.
if ldd "$kit"/bin/* 2>&1 | grep 'not found' >/dev/null; then
  LD_LIBRARY_PATH=$kit/lib/fallback:$LD_LIBRARY_PATH
fi

write() { printf '%s\n' "$@" | tee -a "$report"; }

# step TITLE COMMAND...
step() {
  local title=$1 left=$((budget_seconds - SECONDS)) status=124
  shift
  write "" "## $title" "" '```'
  if ((left > 0)); then
    timeout --kill-after=5 $((left < step_seconds ? left : step_seconds)) "$@" 2>&1 | tee -a "$report"
    status=${PIPESTATUS[0]}
  fi
  write '```'
  if ((status == 124)); then write "Out of time."; fi
  if ((status != 0)); then failed+=("$title (status $status)"); fi
  return "$status"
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

step "Demo" "$kit/bin/heddle" demo --device "$device"
# The demo has run the scenarios, and knows to skip one that needs NVRTC.
for program in "$kit"/bin/test_*; do
  step "${program##*/}" "$program" --gtest_brief=1 \
    --gtest_filter="*/${device/:/_}-*.EveryScenarioPasses/*"
done
step "Benchmarks" "$kit/bin/bench_heddle" --device "$device"

write "" "## Result" ""
if ((${#failed[@]} > 0)); then
  write "**Failed** on $device, after $SECONDS s:" "" "${failed[@]/#/- }"
  exit 1
fi
write "**Passed** on $device, in $SECONDS s."
