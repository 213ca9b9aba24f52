ARG GO_IMAGE=docker.io/library/golang:1.26-bookworm
ARG BASE_IMAGE=docker.io/library/debian:bookworm-slim

FROM $GO_IMAGE AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -ldflags -s -o /parley ./cmd/parley && scripts/notices >/THIRD-PARTY.txt

# Agents get the tools that are installed here.
FROM $BASE_IMAGE
RUN apt-get update \
 && apt-get install -y --no-install-recommends bubblewrap ca-certificates curl git procps tzdata \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 1000 --create-home parley \
 && install -d -o parley -g parley /data /opt/parley/runtimes
COPY --from=build /parley /THIRD-PARTY.txt /src/LICENSE /src/NOTICE /opt/parley/
COPY packaging/container.yaml /etc/parley/parley.yaml
ENV PATH=/opt/parley:$PATH PARLEY_CONFIG=/etc/parley/parley.yaml
# Kubernetes can tell only from a number that the user is not root.
USER 1000:1000
ARG NPM_REGISTRY
RUN parley runtimes install --dir /opt/parley/runtimes ${NPM_REGISTRY:+--registry "$NPM_REGISTRY"}
VOLUME /data
EXPOSE 7700
HEALTHCHECK CMD ["curl", "-fsS", "http://127.0.0.1:7700/healthz"]
ENTRYPOINT ["parley"]
CMD ["serve"]
