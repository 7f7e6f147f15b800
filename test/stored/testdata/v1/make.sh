#!/bin/sh
# Made data/ from these inputs, in /srv/example, with the release that wrote version 1.
# Its last step leaves a write in Pebble's log, as a crash does.
set -eu
export TALLY_DATA=data TZ=UTC
ingest --job sales --key country,product --time at --timezone Europe/Paris \
  --measure sum:amount,min:amount,max:amount,mean:amount,distinct:buyer,p50:amount january.csv february.csv
ingest --job wordcount words.txt
seq 5000 | ingest --job numbers --format fields --key 1 --where '1>4998' --source counter
seq 5000 | sed 's/^/all /' | ingest --job many --format fields --key 1 --measure distinct:2
ingest serve --listen 127.0.0.1:18081 &
curl -sS --retry 5 --retry-connrefused -H 'Idempotency-Key: first' -d '[2026-03-01 09:00] owl: hello' http://127.0.0.1:18081/v1/jobs/chat/lines
kill -9 $!
rm -rf data/host.* data/broker
