FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION=dev
RUN GOOS=$TARGETOS GOARCH=$TARGETARCH make build VERSION=$VERSION && mkdir -p /out/data

FROM scratch
COPY --from=build /src/bin/seep /seep
COPY --from=build --chown=65532:65532 /out/ /
USER 65532:65532
# The health check reads the environment too, so set a port there and not as a flag.
ENV SEEP_DIR=/data
VOLUME /data
EXPOSE 6379
HEALTHCHECK --interval=10s --timeout=5s --start-period=2m CMD ["/seep", "health"]
ENTRYPOINT ["/seep"]
