# goreleaser release --snapshot --clean writes the archives to dist/. See docs/internals/release.md.
version: 2
project_name: lapwing

before:
  hooks: [.ci/licences THIRD-PARTY-LICENSES]

builds:
  - &build
    id: lapwing
    binary: lapwing
    main: ./cmd/lapwing
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath, -buildvcs=true] # the second gives `lapwing --version` its tag
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *build
    id: tsgo # Lapwing looks for it beside itself
    binary: tsgo
    main: github.com/microsoft/typescript-go/cmd/tsgo
    no_main_check: true
    flags: [-trimpath]

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    files: [README.md, CHANGELOG.md, LICENSE, THIRD-PARTY-LICENSES, docs]

checksum:
  name_template: checksums.txt

changelog:
  disable: true
