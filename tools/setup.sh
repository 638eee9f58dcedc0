# shellcheck shell=bash
# What tools/demo, tools/test and .ci/run share. Source it from the project's root.

# Installs those of the Debian or Ubuntu packages that are missing, saying so first.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu, so nothing is installed. The build needs the equivalents of: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null) =~ (^| )installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

install_build_packages() {
  install_packages g++ cmake ninja-build libcli11-dev libfmt-dev libxsimd-dev nlohmann-json3-dev libzip-dev \
    libdeflate-dev libprotozero-dev libssl-dev "$@"
}

install_test_packages() { install_build_packages catch2 parallel; }

venv=build-venv/bin

# What the Python module, its tests and the linters need, in a virtual environment of the project's own.
install_python_tools() {
  install_packages python3-venv python3-dev
  [[ -x $venv/pip ]] || python3 -m venv build-venv
  $venv/pip install --quiet --disable-pip-version-check --requirement .ci/requirements.txt
}

# configure FOLDER [CMAKE_ARGUMENT...]. A folder that exists keeps its generator and its compiler launcher.
configure() {
  local folder=$1 first_time=()
  shift
  if [[ ! -f $folder/CMakeCache.txt ]]; then
    command -v ninja >/dev/null && first_time+=(-G Ninja)
    command -v ccache >/dev/null && first_time+=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache)
  fi
  cmake -B "$folder" --log-level=WARNING "${first_time[@]}" "$@"
}

# Configures build/ with the tests and the Python module.
configure_everything() {
  install_test_packages
  install_python_tools
  configure build -DCMAKE_BUILD_TYPE=Release -DNETC_TESTS=ON -DNETC_PYTHON=ON -DPython_EXECUTABLE="$PWD/$venv/python"
}

cores=$(getconf _NPROCESSORS_ONLN)
command -v nproc >/dev/null && cores=$(env -u OMP_NUM_THREADS nproc)
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$cores} CTEST_PARALLEL_LEVEL=${CTEST_PARALLEL_LEVEL:-$cores}
