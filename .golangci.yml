version: "2"

linters:
  enable: [bodyclose, depguard, errorlint, nilerr, revive, unconvert, unparam, usestdlibvars]
  settings:
    errcheck:
      exclude-functions: ["(*github.com/gofrs/flock.Flock).Close"]
    revive:
      rules: [{name: exported}, {name: package-comments}, {name: unused-parameter}, {name: var-naming}, {name: receiver-naming}]
    depguard:
      rules:
        pebble-only-in-state:
          files: ["$all", "!$test", "!**/internal/state/**", "!**/internal/migrate/*.go"]
          deny: [{pkg: github.com/cockroachdb/pebble, desc: only state and migrate know Pebble}]
        nats-only-in-bus:
          files: ["$all", "!$test", "!**/internal/bus/**", "!**/internal/broker/**", "!**/bench/stream.go"]
          deny:
            - {pkg: github.com/nats-io, desc: only bus and broker know NATS}
            - {pkg: github.com/synadia-io, desc: only bus and broker know NATS}
        counting-is-pure:
          files: ["**/internal/format/*/*.go", "**/internal/{scan,lex,number,regex,decimal,stamp,measure,job,format,bitpack,varint,dict,segment,memtable,exec,expr,record,rollup,rank,logname,ledger,codec,combine}/*.go", "!$test"]
          allow: ["$gostd", github.com, go.yaml.in, golang.org, tally/internal/scan, tally/internal/regex, tally/internal/decimal, tally/internal/stamp,
            tally/internal/measure, tally/internal/job, tally/internal/format, tally/internal/expr, tally/internal/stopword, tally/internal/zone, tally/internal/number, tally/internal/lex, tally/internal/bitpack, tally/internal/varint,
            tally/internal/dict, tally/internal/parallel, tally/internal/segment, tally/internal/memtable, tally/internal/rollup, tally/internal/record, tally/internal/rank,
            tally/internal/ledger, tally/internal/logname, tally/internal/codec, tally/internal/budget]
        plumbing-knows-no-workers:
          files: ["**/internal/{source,identity,chunk,state,bus,broker,datadir,metrics}/*.go", "**/internal/container/**", "!$test"]
          deny:
            - {pkg: tally/internal/mapper, desc: imports go one way}
            - {pkg: tally/internal/reducer, desc: imports go one way}
            - {pkg: tally/internal/ingest, desc: imports go one way}
            - {pkg: tally/internal/query, desc: imports go one way}
        workers-know-no-interface:
          files: ["**/internal/{mapper,reducer,gather,ingest,query,recount}/*.go", "**/internal/input/**", "!$test"]
          deny:
            - {pkg: tally/internal/render, desc: imports go one way}
            - {pkg: tally/internal/web, desc: imports go one way}
            - {pkg: tally/internal/cli, desc: imports go one way}
        interfaces-ask-ingest-and-query:
          files: ["**/internal/{render,web,cli}/*.go", "!$test"]
          deny: [{pkg: tally/internal/gather, desc: only ingest and query read from the partitions}]
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
