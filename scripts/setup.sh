# Shared by quickstart and test, which source it. It leaves them in the project's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

cores=$(nproc)
python=python3

fail() {
  echo "error: $*" >&2
  exit 2
}

# Installs the Debian packages that are missing. "package:command" is satisfied by the command.
install_packages() {
  local missing=() entry as_root=()
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu; the equivalents of these must be installed: ${*%%:*}"
    return
  fi
  for entry in "$@"; do
    if [[ $entry == *:* ]] && command -v "${entry#*:}" >/dev/null; then
      continue
    fi
    if [[ $(dpkg-query -W -f '${db:Status-Status}' "${entry%%:*}" 2>/dev/null) != installed ]]; then
      missing+=("${entry%%:*}")
    fi
  done
  ((${#missing[@]})) || return 0
  echo "Installing system packages: ${missing[*]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  "${as_root[@]}" apt-get update -qq || echo "Going on with the package lists that there are."
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Makes .venv, with pyproject.toml's dependencies and those of the extras given.
install_python_packages() {
  "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
    fail "clperf needs Python 3.11 or later, and $python is $("$python" --version)"
  if [[ ! -x .venv/bin/pip ]]; then
    "$python" -c 'import ensurepip' 2>/dev/null || install_packages python3-venv
    echo "Creating .venv"
    "$python" -m venv --clear .venv
  fi
  .venv/bin/python - "$@" >.venv/requirements.txt <<'PYTHON'
import sys, tomllib
project = tomllib.load(open("pyproject.toml", "rb"))["project"]
extras = [line for extra in sys.argv[1:] for line in project["optional-dependencies"][extra]]
print(*project["dependencies"], *extras, sep="\n")
PYTHON
  .venv/bin/pip install --quiet --disable-pip-version-check -r .venv/requirements.txt
}

# Builds into build/. The arguments go to CMake.
build() {
  cmake -S . -B build "$@"
  cmake --build build --parallel "$cores"
}

build_packages=(
  g++:g++ cmake:cmake make:make git:git pkg-config:pkg-config python3:python3
  libboost-dev libfmt-dev libcli11-dev nlohmann-json3-dev ocl-icd-opencl-dev pocl-opencl-icd
  libtbb-dev libhwy-dev libclblast-dev
)
