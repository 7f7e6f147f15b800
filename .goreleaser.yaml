version: 2
project_name: tally

before:
  hooks:
    - sh deploy/completions.sh
    - sh -c "sh deploy/notices.sh >THIRD-PARTY-NOTICES.txt"

builds:
  - &command
    id: ingest
    main: ./cmd/ingest
    binary: ingest
    env: [CGO_ENABLED=0]
    flags: [-trimpath, -pgo=cmd/ingest/default.pgo] # one profile for all four, so that their packages are compiled once
    gcflags: [all=-dwarf=false] # the archives are stripped
    ldflags: ["-s -w -X tally/internal/cli.version={{.Version}}"]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
  - {<<: *command, id: mapper, main: ./cmd/mapper, binary: mapper}
  - {<<: *command, id: reducer, main: ./cmd/reducer, binary: reducer}
  - {<<: *command, id: query, main: ./cmd/query, binary: query}

archives:
  - name_template: "tally_{{.Version}}_{{.Os}}_{{.Arch}}"
    formats: [tar.gz]
    format_overrides:
      - {goos: windows, formats: [zip]}
    files: [README.md, CHANGELOG.md, THIRD-PARTY-NOTICES.txt, docs/*, completions/*, deploy/*.service, testdata/*]

checksum:
  name_template: checksums.txt

changelog:
  disable: true
