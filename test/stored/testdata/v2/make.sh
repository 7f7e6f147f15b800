#!/bin/sh
# Makes data/ from these inputs, with commands on PATH that write version 2.
# It works in /tmp/example, since a source is stored under its full path.
# Its last step leaves a write in Pebble's log, as a crash does.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
mkdir /tmp/example
trap 'rm -rf /tmp/example' EXIT
cd /tmp/example
cp "$here"/*.csv "$here"/*.txt "$here"/*.json "$here"/*.log .
export TALLY_DATA=data TZ=UTC

ingest --job sales --key country,product --time at --timezone Europe/Paris \
  --measure 'sum:amount,min:amount,max:amount,mean:amount,distinct:buyer,p50:amount' january.csv february.csv
ingest --job computed --key 'month(at) as month,upper(left(country,2))' --where 'amount>0 and product in (tea, coffee)' \
  --measure 'sum:amount*quantity as revenue,mean:quantity>1 as bulk,max:at as last' january.csv february.csv
ingest --job web access.log
ingest --job wordcount words.txt
ingest --job said --format chat --key author,text --split words --lower --stopwords en export.json
# Enough keys for several blocks, and enough values for both sketches.
seq 20000 | ingest --job numbers --format fields --key 1 --source counter
seq 5000 | sed 's/^/all /' | ingest --job many --format fields --key 1 --measure distinct:2,p50:2

ingest serve --listen 127.0.0.1:0 2>serve.err &
server=$!
trap 'kill -9 $server 2>/dev/null; rm -rf /tmp/example' EXIT
until grep -qs 127.0.0.1 serve.err; do kill -0 $server; sleep 0.1; done
address=$(grep -o '127\.0\.0\.1:[0-9]*' serve.err | head -1)
curl -fsS -H 'Idempotency-Key: first' -d '[2026-03-01 09:00] owl: hello' "http://$address/v1/jobs/chat/lines"
kill -9 $server
wait
trap 'rm -rf /tmp/example' EXIT
rm -rf data/host.* data/broker "$here/data"
cp -R data "$here/data"
