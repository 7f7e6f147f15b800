#!/bin/sh
# Prints the licences and notices of everything that the commands link on any
# platform, for the release archives and the image. It fails if a module has none.
set -eu

# Prints the legal files that lie directly in a directory.
legal_files() {
	find "$1" -maxdepth 1 -type f ! -name '*.go' \
		\( -iname '*licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' -o -iname 'patents*' \)
}

section() {
	printf '\n\n======== %s ========\n\n' "$1"
	cat "$2"
}

# Each line is a module, its directory, and a package or an embedded file in it.
row='{{$m.Path}} {{$m.Version}}|{{$m.Dir}}|{{$.Dir}}'
template='{{with $m := .Module}}'$row'{{range $.EmbedFiles}}{{"\n"}}'$row'/{{.}}{{end}}{{end}}'
linked=$(for os in linux darwin windows; do
	for arch in amd64 arm64; do
		CGO_ENABLED=0 GOOS=$os GOARCH=$arch go list -pgo=off -deps -f "$template" ./cmd/... || exit
	done
done)

# A directory is covered by the legal files in it and in those above it, up to its module's.
files=$(echo "$linked" | sort -u | while IFS='|' read -r module root path; do
	if [ "$module" != "tally " ] && [ -z "$(legal_files "$root")" ]; then
		echo "$module has no licence file" >&2
		exit 1
	fi
	while [ "${#path}" -ge "${#root}" ]; do
		[ ! -d "$path" ] || echo "$module|$root|$path"
		path=${path%/*}
	done
done)

echo "Tally includes the following software, under these licences."
section "Go $(go env GOVERSION): LICENSE" "$(go env GOROOT)/LICENSE"
echo "$files" | sort -u | while IFS='|' read -r module root path; do
	legal_files "$path" | sort | while read -r file; do
		section "${module% }: ${file#"$root"/}" "$file"
	done
done
