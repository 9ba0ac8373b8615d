# shellcheck shell=bash disable=SC2034,SC2154
# What ./dev needs, how it tells that it is there, and how it gets it. ./dev sets `root` and `cache`.

# By Debian's names. `libllvm` stands for any version that the cpu device can load.
build_packages=(g++ cmake ninja-build libfmt-dev libcli11-dev nlohmann-json3-dev libstb-dev
  libxxhash-dev ccache libllvm)
test_packages=(libgtest-dev libgmock-dev libopenblas-dev libfftw3-dev)
opencl_packages=(ocl-icd-opencl-dev opencl-c-headers opencl-clhpp-headers)
pocl_packages=(ocl-icd-libopencl1 pocl-opencl-icd)
# What the tests need to act as users: of packages, of MPI, and of other locales.
user_packages=(git pkg-config file dpkg-dev libopenmpi-dev locales)
sanitizer_packages=(clang-19 libclang-rt-19-dev llvm-19)
format_packages=(git clang-format-19 python3-venv)

say() { printf 'dev: %s\n' "$*" >&2; }

die() {
  say "$@"
  exit 1
}

has_program() { command -v "$1" >/dev/null; }

has_header() {
  printf '#if !__has_include(<%s>)\n#error\n#endif\n' "$1" |
    "${CXX:-c++}" -std=c++20 -E -x c++ - &>/dev/null
}

has_library() { PATH=$PATH:/sbin:/usr/sbin ldconfig -p 2>/dev/null | grep -E "$1" >/dev/null; }

has_llvm() { [[ -n ${HEDDLE_LLVM:-} ]] || has_library 'libLLVM(-|\.so\.)(1[5-9]|[2-9][0-9])'; }

# Whoever sets OCL_ICD_VENDORS has chosen a runtime, and would hide the system's.
has_pocl() { [[ -n ${OCL_ICD_VENDORS:-} ]] || grep -qs pocl /etc/OpenCL/vendors/*.icd; }

# Looks for the thing itself, so that a copy from anywhere counts.
is_present() {
  case $1 in
    g++) has_program "${CXX:-c++}" ;;
    clang-19) has_program clang++-19 ;;
    libclang-rt-19-dev) compgen -G "$(clang++-19 -print-resource-dir 2>&1)/lib/*/*.fuzzer*.a" >/dev/null ;;
    llvm-19) has_program llvm-symbolizer-19 ;;
    dpkg-dev) has_program dpkg-shlibdeps || ! has_program dpkg ;;
    libopenmpi-dev) has_program mpicxx && has_program mpirun ;;
    locales) [[ -e /usr/share/i18n/locales/de_DE ]] ;;
    ninja-build) has_program ninja ;;
    python3-venv) python3 -c 'import ensurepip, venv' &>/dev/null ;;
    libllvm) has_llvm ;;
    libfmt-dev) has_header fmt/core.h ;;
    libcli11-dev) has_header CLI/CLI.hpp ;;
    nlohmann-json3-dev) has_header nlohmann/json.hpp ;;
    libstb-dev) has_header stb/stb_image_write.h || has_header stb_image_write.h ;;
    libxxhash-dev) has_header xxhash.h ;;
    libgtest-dev) has_header gtest/gtest.h ;;
    libgmock-dev) has_header gmock/gmock.h ;;
    libopenblas-dev) has_header openblas_config.h || has_header openblas/openblas_config.h ;;
    libfftw3-dev) has_header fftw3.h ;;
    ocl-icd-opencl-dev) [[ $("${CXX:-c++}" -print-file-name=libOpenCL.so 2>/dev/null) == /* ]] ;;
    ocl-icd-libopencl1) has_library 'libOpenCL\.so\.1' ;;
    pocl-opencl-icd) has_pocl ;;
    opencl-c-headers) has_header CL/cl.h ;;
    opencl-clhpp-headers) has_header CL/opencl.hpp ;;
    *) has_program "$1" ;;
  esac
}

missing() {
  local package
  for package; do is_present "$package" || echo "$package"; done
}

apt_offers() { apt-cache policy "^$1\$" 2>/dev/null | grep 'Candidate: [0-9]' >/dev/null; }

llvm_package() {
  local package
  for package in libllvm{19,22,21,20,18,17t64,17,16t64,16,15t64,15}; do
    if LC_ALL=C apt_offers "$package"; then
      echo "$package"
      return
    fi
  done
  say "apt offers no libLLVM 15 or newer; without one, the cpu device interprets kernels"
}

require() {
  local wanted packages=() package as_root=()
  mapfile -t wanted < <(missing "$@")
  ((${#wanted[@]} > 0)) || return 0
  if ((EUID != 0)); then as_root=(sudo); fi
  if ! has_program apt-get || { ((EUID != 0)) && ! has_program sudo; }; then
    if [[ ${wanted[*]} =~ ^(ccache ?)?(libllvm)?$ ]]; then
      say "going on, more slowly, without: ${wanted[*]/libllvm/libLLVM 15 or newer}"
      return
    fi
    die "install these, then try again (the names are Debian's): ${wanted[*]/libllvm/libllvm19}"
  fi
  say "missing: ${wanted[*]}"
  # One unreachable source need not stop us: the install says whether it mattered.
  "${as_root[@]}" apt-get update -qq >&2 || say "apt-get update failed"
  for package in "${wanted[@]}"; do
    if [[ $package == libllvm ]]; then package=$(llvm_package); fi
    if [[ -n $package ]]; then packages+=("$package"); fi
  done
  ((${#packages[@]} > 0)) || return 0
  say "installing with ${as_root[*]:+sudo }apt-get: ${packages[*]}"
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq \
    --no-install-recommends "${packages[@]}" >/dev/null ||
    die "apt-get could not install: ${packages[*]}"
}

# Sets `venv` to a virtual environment that holds scripts/requirements.txt.
require_venv() {
  local requirements=$root/scripts/requirements.txt key
  key=$(python3 -c 'import sys; print(sys.base_prefix, sys.version)' |
    cat - "$requirements" | sha256sum)
  venv=$cache/venv-${key:0:16}
  [[ ! -e $venv/complete ]] || return 0
  say "installing NumPy, pytest, ruff, mypy and NVIDIA's cuda.core with pip in $venv"
  python3 -m venv --clear "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check --requirement "$requirements" >&2
  touch "$venv/complete"
}

# install_nvidia WHAT: `NVRTC`, or `nvcc and NVRTC`, with the headers that they need.
install_nvidia() {
  local folder=$root/build/nvidia pip=(python3 -m pip)
  local packages=(nvidia-cuda-nvrtc==13.0.88 nvidia-cuda-runtime==13.0.96 nvidia-cuda-crt==13.0.88
    nvidia-cuda-cccl==13.0.85)
  # pip replaces the whole folder, so an nvcc that is there has to be asked for again.
  if [[ $1 == nvcc* || -e $folder/nvidia/cu13/bin/nvcc ]]; then
    packages+=(nvidia-cuda-nvcc==13.0.88 nvidia-nvvm==13.0.88)
  fi
  [[ $(cat "$folder/complete" 2>/dev/null) != "${packages[*]}" ]] || return 0
  if ! "${pip[@]}" --version &>/dev/null; then
    require python3-venv
    require_venv
    pip=("$venv/bin/pip")
  fi
  say "installing NVIDIA's $1 (CUDA 13.0), under NVIDIA's licence, with pip in $folder"
  PIP_ROOT_USER_ACTION=ignore PIP_REQUIRE_VIRTUALENV=0 "${pip[@]}" install --quiet \
    --disable-pip-version-check --no-deps --upgrade --target "$folder" "${packages[@]}" >&2 || return
  echo "${packages[*]}" >"$folder/complete"
}

# require_nvrtc HEDDLE: that program knows where to look, and looks in build/nvidia too.
require_nvrtc() {
  [[ -z ${HEDDLE_NVRTC:-} && $("$1" devices --json) == *'"nvrtc":{"available":false'* ]] || return 0
  say "NVRTC was not found"
  (install_nvidia NVRTC) || say "going on without NVRTC: CUDA C++ cannot be compiled"
}

# require_peer FOLDER PACKAGE: an OpenCL runtime from conda-forge, in an environment of its own.
require_peer() {
  ! compgen -G "$1/etc/OpenCL/vendors/*.icd" >/dev/null || return 0
  has_program micromamba ||
    die "the benchmark's peers come from conda-forge, by micromamba, which was not found." \
      "Install it (https://mamba.readthedocs.io), or make the environment with any conda:" \
      "conda create -p $1 -c conda-forge $2"
  say "installing $2 from conda-forge in $1"
  micromamba create --yes --quiet --root-prefix "$cache/micromamba" --prefix "$1" \
    --override-channels --channel conda-forge "$2" >&2
}
