# shellcheck shell=bash
# Installs what the tests and linters need. Sourced, from the root of the repository.

tools=$PWD/target/tools
export PATH="$tools/venv/bin:$tools/conda/bin:$tools/minio/bin:$tools/seaweedfs/bin:$tools/go/bin:$tools/kube/bin:$tools/prometheus/usr/bin:$tools/nginx/usr/sbin:$tools/pgbouncer/usr/sbin:$PWD/tests/node_modules/.bin:$PATH"

has() { command -v "$1" >/dev/null; }

step() { printf '\n== %s\n' "$*"; }

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

# need PACKAGES CHECK...: installs the Debian packages unless the check passes.
need() {
    local packages=$1
    shift
    "$@" >/dev/null 2>&1 && return
    has apt-get || { echo "Install these, or their equivalents, and run again: $packages" >&2; exit 1; }
    as_root apt-get update -qq
    # shellcheck disable=SC2086
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $packages >/dev/null
}

install_c_compiler() { need build-essential has cc; }

compile_tests() { cargo build --workspace --bins --tests --examples --locked; }

# unpack PACKAGE: puts a Debian package's files under $tools, since installing it would start a server.
unpack() {
    mkdir -p "$tools/$1"
    apt-cache show "$1" >/dev/null 2>&1 || as_root apt-get update -qq
    (cd "$tools/$1" && apt-get download -qq "$1" 2>/dev/null && dpkg -x "$1"_*.deb .)
}

# What `tests/run --quick` needs.
install_basic_tools() {
    install_c_compiler
    need "python3 python3-venv" python3 -c "import ensurepip"
    need "nodejs npm" has npm
    need openssl has openssl
    need curl has curl
    need jq has jq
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
    hash -r
}

install_test_tools() {
    install_basic_tools
    need "verilator make g++" sh -c "verilator --version && make --version && g++ --version"
    has initdb || need postgresql compgen -G "/usr/lib/postgresql/*/bin/initdb"
    has nginx || unpack nginx
    has pgbouncer || unpack pgbouncer
    need "libevent-dev libc-ares-dev" pgbouncer --version
    install_go
    if ! has grpcurl && has micromamba; then
        micromamba create --quiet --yes --prefix "$tools/conda" --channel conda-forge grpcurl=1.9.3
    elif ! has grpcurl; then
        GOBIN=$tools/venv/bin go install github.com/fullstorydev/grpcurl/cmd/grpcurl@v1.9.3
    fi
    if ! has minio && has micromamba; then
        micromamba create --quiet --yes --prefix "$tools/minio" --channel conda-forge minio-server
    elif ! has minio; then
        GOBIN=$tools/venv/bin go install github.com/minio/minio@RELEASE.2025-01-20T14-49-07Z
    fi
    install_deployment_tools
    hash -r
}

# check_types FOLDER PATH...: mypy, with the API's stubs, which it keeps in the folder with its cache.
check_types() {
    local stubs=$1/python-stubs cache=$1/mypy
    shift
    mkdir -p "$stubs"
    python -m grpc_tools.protoc -Iproto --mypy{,_grpc}_out="quiet:$stubs" proto/proverd/v1/*.proto
    MYPYPATH=$stubs mypy --strict --follow-imports silent --cache-dir "$cache" "$@"
}

# From 1.21 on, Go fetches whichever later version a module asks for. Debian 12 has 1.19.
install_go() {
    go env GOTOOLCHAIN 2>/dev/null | grep -q . && return
    if has micromamba; then
        micromamba create --quiet --yes --prefix "$tools/go" --channel conda-forge go-nocgo
        hash -r
    else
        need golang-go has go
    fi
    go env GOTOOLCHAIN | grep -q . || { echo "Install Go 1.21 or later, or micromamba, and run again." >&2; exit 1; }
}

install_deployment_tools() {
    need "chromium chromium-driver" has chromedriver
    need bubblewrap has bwrap
    has promtool || unpack prometheus
    if [ ! -x "$tools/kube/bin/helm" ] && has micromamba; then
        micromamba create --quiet --yes --prefix "$tools/kube" --channel conda-forge \
            kubernetes-helm=4.2.0 kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd=3.4.16
    elif ! has kube-apiserver; then
        echo "The chart's tests will be skipped; install micromamba, or helm, kubectl, kube-apiserver and etcd." >&2
        [ "${CI-}" != true ] || exit 1
    fi
    local operator=github.com/prometheus-operator/prometheus-operator@v0.85.0
    fetch_definition $operator example/prometheus-operator-crd/monitoring.coreos.com_servicemonitors.yaml
    fetch_definition $operator example/prometheus-operator-crd/monitoring.coreos.com_prometheusrules.yaml
    fetch_definition github.com/kedacore/keda/v2@v2.17.2 config/crd/bases/keda.sh_scaledobjects.yaml
    local gateway=sigs.k8s.io/gateway-api@v1.5.1
    fetch_definition $gateway config/crd/standard/gateway.networking.k8s.io_tlsroutes.yaml
    fetch_definition $gateway config/crd/standard/gateway.networking.k8s.io_httproutes.yaml
}

# fetch_definition MODULE FILE: a custom resource's schema, from its makers' source.
fetch_definition() {
    [ ! -f "$tools/definitions/${2##*/}" ] || return 0
    go mod download "$1"
    install -D -m 644 -t "$tools/definitions" "$(go env GOMODCACHE)/$1/$2"
}

# Debian's Yosys cannot read this SystemVerilog.
install_yosys() {
    [ -x "$tools/yosys/bin/yosys" ] ||
        micromamba create --quiet --yes --prefix "$tools/yosys" --channel conda-forge yosys=0.69
}

# The store of the Compose file, whose health check uses wget.
install_seaweedfs() {
    need wget has wget
    has weed || micromamba create --quiet --yes --prefix "$tools/seaweedfs" --channel conda-forge seaweedfs=4.18
    hash -r
}

install_aarch64() {
    need "gcc-aarch64-linux-gnu libc6-dev-arm64-cross" has aarch64-linux-gnu-gcc
    rustup --quiet target add aarch64-unknown-linux-gnu
    export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
}
