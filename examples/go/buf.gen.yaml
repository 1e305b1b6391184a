version: v2
clean: true
inputs:
  - directory: ../../proto
# The .proto files have no go_package, so buf supplies one.
managed:
  enabled: true
  override:
    - file_option: go_package_prefix
      value: proverd-example/gen
plugins:
  - local: [go, tool, protoc-gen-go]
    out: gen
    opt: paths=source_relative
  - local: [go, tool, protoc-gen-go-grpc]
    out: gen
    opt: paths=source_relative
