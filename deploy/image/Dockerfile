# From the root of the repository: docker build --file deploy/image/Dockerfile --tag proverd:0.2.0 .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/source/target \
    cargo build --release --locked && deploy/image/make-root target/release/proverd /image

FROM scratch
LABEL org.opencontainers.image.title=proverd org.opencontainers.image.licenses="Apache-2.0 OR MIT"
COPY --from=build /image/root /
COPY --from=build --chown=65532:65532 /image/data /var/lib
ENV PATH=/usr/local/bin PROVERD_DATA_DIR=/var/lib/proverd
USER 65532:65532
EXPOSE 50051 9464
ENTRYPOINT ["proverd"]
CMD ["serve", "--listen=0.0.0.0:50051", "--http=0.0.0.0:9464"]
