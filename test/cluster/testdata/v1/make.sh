#!/bin/sh
# Made jetstream/, the store of a NATS server, with the release that wrote version 1.
# The first commands are in snapshots alone, and the last in the log alone.
set -eu
export TALLY_NATS=nats://127.0.0.1:18422 TZ=UTC
nats-server --addr 127.0.0.1 --port 18422 --jetstream --store_dir . &
server=$!
reducer --partitions 2 --log-size 4MiB --data "$(mktemp -d)" &
reducer=$!
sales() { ingest --map local --job sales --key country,product --time at --measure sum:amount,distinct:buyer --source "$1"; }
header=at,country,product,amount,buyer
query status --partitions 2 --log-size 4MiB >/dev/null || sleep 2

printf '%s\n' $header 2026-01-05T10:00:00,France,tea,0.1,ann 2026-01-06T10:00:00,Japan,cocoa,7,bo 2026-01-06T11:00:00,Kenya,tea,2,cy | sales january
printf '%s\n' $header 2026-01-07T10:00:00,Peru,mate,100,di | sales mistake
printf 'to be or not to b' | ingest --map local --job wordcount --source play
until ls jetstream/*/streams/OBJ_TALLY_SNAPSHOTS/msgs/*.blk | xargs grep -qa sales; do
  head -c 6000 /dev/urandom | od -An -tx8 | ingest --map local --job filler --split space --fresh --quiet
done
sleep 1

ingest drop --job filler --yes
printf '%s\n' $header 2026-02-01T10:00:00,France,tea,0.2,ed 2026-02-02T10:00:00,Chile,mate,3,flo | sales february
ingest forget --job sales mistake
printf 'a\nb\na\n' | ingest --map local --job later --format lines
kill $reducer
wait $reducer
kill $server
wait
