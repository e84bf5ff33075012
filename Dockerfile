FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
# The context holds no .git, so podline version names only the commit that it is given.
ARG VERSION=""
ARG COMMIT=""
# The same settings as the Linux builds in .goreleaser.yaml.
RUN CGO_ENABLED=1 go build -trimpath -tags netgo,osusergo,sqlite_omit_load_extension \
      -ldflags "-s -w -X main.release=$VERSION -X main.commit=$COMMIT -linkmode external -extldflags -static" \
      -o /image/podline ./cmd/server \
 && install -D -m 644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt \
 && install -d -m 1777 /image/data /image/tmp

FROM scratch
COPY --from=build /image /
# Any user will do, such as the one who owns a mounted kubeconfig.
USER 65532:65532
ENV PODLINE_DB=/data/podline.db PODLINE_LISTEN=:8080
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=30s --start-period=2m CMD ["/podline", "healthcheck"]
ENTRYPOINT ["/podline"]
CMD ["serve"]
