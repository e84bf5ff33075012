# SQLite needs a C compiler for the target, so each machine builds the archives
# for its own system: goreleaser release --snapshot --clean
version: 2
project_name: podline

builds:
  - &linux
    id: linux-amd64
    skip: '{{ ne (print .Runtime.Goos "/" .Runtime.Goarch) "linux/amd64" }}'
    targets: [linux_amd64]
    main: ./cmd/server
    env: [CGO_ENABLED=1]
    flags: [-trimpath]
    tags: [netgo, osusergo, sqlite_omit_load_extension]
    ldflags: ["-s -w -X main.release={{ .Version }} -linkmode external -extldflags -static"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *linux
    id: linux-arm64
    skip: '{{ ne (print .Runtime.Goos "/" .Runtime.Goarch) "linux/arm64" }}'
    targets: [linux_arm64]
  - <<: *linux
    id: macos
    skip: '{{ ne .Runtime.Goos "darwin" }}'
    targets: [darwin_amd64, darwin_arm64]
    tags: [sqlite_omit_load_extension]
    ldflags: ["-s -w -X main.release={{ .Version }}"]

archives:
  - formats: [tar.gz]
    files: [LICENSE*, README*, docs/*.md]

checksum:
  name_template: "podline_{{ .Version }}_{{ .Runtime.Goos }}_{{ .Runtime.Goarch }}_checksums.txt"

changelog:
  disable: true

# The archives are left in dist/.
release:
  disable: true
