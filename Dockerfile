# The image of the command kafka-otel. docs/kubernetes.md says how to build and run it.

# Go compiles for any platform, so this stage needs no emulator.
FROM --platform=$BUILDPLATFORM docker.io/library/golang:1.26 AS build
ARG TARGETOS TARGETARCH
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /image/bin/kafka-otel ./cmd/kafka-otel

# Managed Kafka has certificates from public authorities.
RUN mkdir -p /image/etc/ssl/certs && cp /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/

# A deployment of kafka_exporter may name its program or its user, and its files are readable by that user.
RUN ln -s kafka-otel /image/bin/kafka_exporter && echo 'nobody:x:65534:65534:nobody:/:/bin/false' > /image/etc/passwd

FROM scratch
COPY --from=build /image /
# Kubernetes can tell that a user is not root only from a number.
USER 65534:65534
EXPOSE 9308
ENTRYPOINT ["/bin/kafka-otel"]
CMD ["exporter"]
