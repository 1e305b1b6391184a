# shellcheck shell=bash
# Installs what the tests and linters need. Sourced, from the root of the repository.

tools=$PWD/target/tools
export PATH="$tools/venv/bin:$tools/conda/bin:$tools/minio/bin:$PWD/tests/node_modules/.bin:$PATH"

has() { command -v "$1" >/dev/null; }

step() { printf '\n== %s\n' "$*"; }

# need PACKAGES CHECK...: installs the Debian packages unless the check passes.
need() {
    local packages=$1 sudo=
    shift
    "$@" >/dev/null 2>&1 && return
    has apt-get || { echo "Install these, or their equivalents, and run again: $packages" >&2; exit 1; }
    [ "$(id -u)" = 0 ] || sudo=sudo
    $sudo apt-get update -qq
    # shellcheck disable=SC2086
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $packages >/dev/null
}

install_test_tools() {
    need build-essential has cc
    need "python3 python3-venv" python3 -c "import ensurepip"
    need "nodejs npm" has npm
    need openssl has openssl
    need "verilator make g++" sh -c "verilator --version && make --version && g++ --version"
    has initdb || need postgresql compgen -G "/usr/lib/postgresql/*/bin/initdb" 
    if ! cmp -s tests/requirements.txt "$tools/requirements.txt"; then
        rm -rf "$tools/venv"
        hash -r
        python3 -m venv "$tools/venv"
        "$tools/venv/bin/pip" install --quiet --disable-pip-version-check -r tests/requirements.txt
        cp tests/requirements.txt "$tools/requirements.txt"
    fi
    if ! cmp -s tests/package-lock.json tests/node_modules/installed.json; then
        npm ci --prefix tests --silent --no-audit --no-fund
        cp tests/package-lock.json tests/node_modules/installed.json
    fi
    if ! has grpcurl && has micromamba; then
        micromamba create --quiet --yes --prefix "$tools/conda" --channel conda-forge grpcurl=1.9.3
    elif ! has grpcurl && has go; then
        GOBIN=$tools/venv/bin go install github.com/fullstorydev/grpcurl/cmd/grpcurl@v1.9.3
    elif ! has grpcurl; then
        echo "grpcurl's test will be skipped; install grpcurl, micromamba or Go to run it." >&2
    fi
    if ! has minio && has micromamba; then
        micromamba create --quiet --yes --prefix "$tools/minio" --channel conda-forge minio-server
    elif ! has minio && has go; then
        GOBIN=$tools/venv/bin go install github.com/minio/minio@RELEASE.2025-01-20T14-49-07Z
    elif ! has minio; then
        echo "The tests of replicas will be skipped; install minio, micromamba or Go to run them." >&2
    fi
    hash -r
}

# Debian's Yosys cannot read this SystemVerilog.
install_yosys() {
    [ -x "$tools/yosys/bin/yosys" ] ||
        micromamba create --quiet --yes --prefix "$tools/yosys" --channel conda-forge yosys=0.69
}

install_aarch64() {
    need "gcc-aarch64-linux-gnu libc6-dev-arm64-cross" has aarch64-linux-gnu-gcc
    rustup --quiet target add aarch64-unknown-linux-gnu
    export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
}
