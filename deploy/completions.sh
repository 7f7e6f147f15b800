#!/bin/sh
# Writes each command's shell completions into completions/, for the release archives.
set -eu
commands=$(mktemp -d)
trap 'rm -rf "$commands"' EXIT
# With the flags of .goreleaser.yaml, so that nothing is compiled twice.
CGO_ENABLED=0 go build -trimpath -gcflags=all=-dwarf=false -pgo=cmd/ingest/default.pgo -o "$commands/" ./cmd/...
mkdir -p completions
for command in ingest mapper reducer query; do
  for shell in bash zsh fish powershell; do
    "$commands/$command" completion $shell >"completions/$command.$shell"
  done
done
