# `buf generate` writes proverdv1, which is committed so that users need no generator.
version: v2
clean: true
inputs:
  - directory: ../../proto
    # Only a daemon calls its workers.
    exclude_paths: [../../proto/proverd/v1/engine.proto]
# The .proto files have no go_package, so buf supplies one.
managed:
  enabled: true
  override:
    - file_option: go_package
      value: proverd/proverdv1
plugins:
  - local: [go, tool, protoc-gen-go]
    out: proverdv1
    opt: module=proverd/proverdv1
  - local: [go, tool, protoc-gen-go-grpc]
    out: proverdv1
    opt: module=proverd/proverdv1
