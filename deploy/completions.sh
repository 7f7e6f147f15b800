#!/bin/sh
# Writes each command's shell completions into completions/, for the release archives.
set -eu
commands=$(mktemp -d)
trap 'rm -rf "$commands"' EXIT
CGO_ENABLED=0 go build -pgo=off -o "$commands/" ./cmd/...
mkdir -p completions
for command in ingest mapper reducer query; do
  for shell in bash zsh fish powershell; do
    "$commands/$command" completion $shell >"completions/$command.$shell"
  done
done
