openapi: 3.1.0
info:
  title: Tally
  version: "1"
  description: >-
    `query serve` answers the questions, and `ingest serve` takes pushed lines.
    Answers have the shapes of the command line's `--output`. Members may be added.
servers:
  - {url: "http://127.0.0.1:8080", description: query serve}
security: [{}, {token: []}]

paths:
  /v1/jobs:
    get:
      operationId: jobs
      summary: List the stored and the built-in jobs
      parameters:
        - $ref: "#/components/parameters/output"
        - $ref: "#/components/parameters/watch"
      responses:
        "200": {$ref: "#/components/responses/Jobs"}
        default: {$ref: "#/components/responses/Error"}
  /v1/jobs/{job}:
    get:
      operationId: job
      summary: List one job
      parameters:
        - $ref: "#/components/parameters/job"
        - $ref: "#/components/parameters/output"
        - $ref: "#/components/parameters/watch"
      responses:
        "200": {$ref: "#/components/responses/Jobs"}
        default: {$ref: "#/components/responses/Error"}
  /v1/jobs/{job}/top:
    get:
      operationId: top
      summary: Rank a job's keys
      parameters:
        - $ref: "#/components/parameters/job"
        - $ref: "#/components/parameters/n"
        - $ref: "#/components/parameters/by"
        - $ref: "#/components/parameters/asc"
        - $ref: "#/components/parameters/per"
        - $ref: "#/components/parameters/match"
        - $ref: "#/components/parameters/exclude"
        - $ref: "#/components/parameters/join"
        - $ref: "#/components/parameters/all"
        - $ref: "#/components/parameters/where"
        - $ref: "#/components/parameters/group"
        - $ref: "#/components/parameters/total"
        - $ref: "#/components/parameters/counts"
        - $ref: "#/components/parameters/show"
        - $ref: "#/components/parameters/having"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/totalsOutput"
        - $ref: "#/components/parameters/watch"
      responses:
        "200": {$ref: "#/components/responses/Totals"}
        default: {$ref: "#/components/responses/Error"}
  /v1/jobs/{job}/get:
    get:
      operationId: get
      summary: Give some keys' totals, 0 for an unseen one
      parameters:
        - $ref: "#/components/parameters/job"
        - $ref: "#/components/parameters/key"
        - $ref: "#/components/parameters/join"
        - $ref: "#/components/parameters/all"
        - $ref: "#/components/parameters/where"
        - $ref: "#/components/parameters/group"
        - $ref: "#/components/parameters/total"
        - $ref: "#/components/parameters/counts"
        - $ref: "#/components/parameters/show"
        - $ref: "#/components/parameters/having"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/totalsOutput"
        - $ref: "#/components/parameters/watch"
      responses:
        "200": {$ref: "#/components/responses/Totals"}
        default: {$ref: "#/components/responses/Error"}
  /v1/jobs/{job}/series:
    get:
      operationId: series
      summary: Give some keys' totals step by step, or those of each group, or of all keys together
      parameters:
        - $ref: "#/components/parameters/job"
        - $ref: "#/components/parameters/key"
        - $ref: "#/components/parameters/step"
        - $ref: "#/components/parameters/join"
        - $ref: "#/components/parameters/all"
        - $ref: "#/components/parameters/where"
        - $ref: "#/components/parameters/group"
        - $ref: "#/components/parameters/total"
        - $ref: "#/components/parameters/counts"
        - $ref: "#/components/parameters/show"
        - $ref: "#/components/parameters/having"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/totalsOutput"
        - $ref: "#/components/parameters/watch"
      responses:
        "200": {$ref: "#/components/responses/Totals"}
        default: {$ref: "#/components/responses/Error"}
  /v1/jobs/{job}/trending:
    get:
      operationId: trending
      summary: Rank the changes against the period before, by default of the last hour
      parameters:
        - $ref: "#/components/parameters/job"
        - $ref: "#/components/parameters/n"
        - $ref: "#/components/parameters/by"
        - $ref: "#/components/parameters/asc"
        - $ref: "#/components/parameters/per"
        - $ref: "#/components/parameters/match"
        - $ref: "#/components/parameters/exclude"
        - $ref: "#/components/parameters/join"
        - $ref: "#/components/parameters/all"
        - $ref: "#/components/parameters/where"
        - $ref: "#/components/parameters/group"
        - $ref: "#/components/parameters/total"
        - $ref: "#/components/parameters/counts"
        - $ref: "#/components/parameters/show"
        - $ref: "#/components/parameters/having"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/totalsOutput"
        - $ref: "#/components/parameters/watch"
      responses:
        "200": {$ref: "#/components/responses/Totals"}
        default: {$ref: "#/components/responses/Error"}
  /v1/jobs/{job}/dump:
    get:
      operationId: dump
      summary: Stream every key in byte order; a failure on the way breaks the connection
      parameters:
        - $ref: "#/components/parameters/job"
        - $ref: "#/components/parameters/by"
        - $ref: "#/components/parameters/asc"
        - $ref: "#/components/parameters/join"
        - $ref: "#/components/parameters/all"
        - $ref: "#/components/parameters/where"
        - $ref: "#/components/parameters/group"
        - $ref: "#/components/parameters/total"
        - $ref: "#/components/parameters/counts"
        - $ref: "#/components/parameters/show"
        - $ref: "#/components/parameters/having"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/totalsOutput"
      responses:
        "200": {$ref: "#/components/responses/Totals"}
        default: {$ref: "#/components/responses/Error"}
  /v1/jobs/{job}/sources:
    get:
      operationId: sources
      summary: List a job's inputs with their receipts
      parameters:
        - $ref: "#/components/parameters/job"
        - $ref: "#/components/parameters/output"
        - $ref: "#/components/parameters/watch"
      responses:
        "200": {$ref: "#/components/responses/Sources"}
        default: {$ref: "#/components/responses/Error"}
  /v1/jobs/{job}/rejects:
    get:
      operationId: rejects
      summary: List the first 100 unreadable records of each source
      parameters:
        - $ref: "#/components/parameters/job"
        - $ref: "#/components/parameters/output"
        - $ref: "#/components/parameters/watch"
      responses:
        "200": {$ref: "#/components/responses/Rejects"}
        default: {$ref: "#/components/responses/Error"}
  /v1/status:
    get:
      operationId: status
      summary: Show the workers, the partitions and the backlog
      parameters:
        - $ref: "#/components/parameters/output"
        - $ref: "#/components/parameters/watch"
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Error"}
  /v1/server:
    get:
      operationId: server
      summary: Give the flags that lead a command to this server's totals
      responses:
        "200":
          description: Such as --data and its directory. A user and password in --nats are masked.
          content:
            application/json:
              schema: {type: object, required: [flags], properties: {flags: {$ref: "#/components/schemas/Names"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/jobs/{job}/lines:
    servers:
      - {url: "http://127.0.0.1:8081", description: ingest serve}
    post:
      operationId: push
      summary: Count a body's lines, and answer once they are on disk
      parameters:
        - $ref: "#/components/parameters/job"
        - name: Idempotency-Key
          in: header
          description: Within an hour, a body that is sent again with its key counts once.
          schema: {type: string, maxLength: 200}
      requestBody:
        description: Up to 16 MiB of text, also when unpacked. It may be compressed with gzip or zstd.
        content:
          "*/*": {schema: {type: string}}
      responses:
        "200":
          description: The lines are durable.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Receipt"}}
        default: {$ref: "#/components/responses/Error"}
  /metrics:
    get:
      operationId: metrics
      summary: Give either service's metrics to Prometheus
      responses:
        "200": {description: Prometheus's text format.}
        default: {$ref: "#/components/responses/Error"}
  /healthz:
    get:
      operationId: health
      summary: Tell whether lines are being counted
      security: []
      responses:
        "200": {description: They are.}
        "503": {description: "The broker does not answer, or lines wait with no worker. `query serve` also fails for every problem that /v1/status lists."}

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: "The server's TALLY_TOKEN, if it has one."}

  parameters:
    job: {name: job, in: path, required: true, schema: {type: string}}
    "n": {name: "n", in: query, description: How many keys., schema: {type: integer, minimum: 1, maximum: 10000, default: 10}}
    join:
      name: join
      in: query
      description: NAME or NAME=FIELD. Gives each key the columns of its row in a table that the server offers with --table. Repeats.
      schema: &texts {type: array, items: {type: string}}
    all: {name: all, in: query, description: "Add the first joined table's other rows, with count 0.", schema: {type: boolean}}
    where: {name: where, in: query, description: "A condition on the key's fields and the joined columns, such as status>=500. Repeats.", schema: *texts}
    group: {name: group, in: query, description: "Fields or expressions to roll up to, with commas between them. Repeats.", schema: *texts}
    total: {name: total, in: query, description: Roll up to one row with no key., schema: {type: boolean}}
    counts: {name: counts, in: query, description: "Leave the measures out, which makes a roll-up quicker.", schema: {type: boolean}}
    show: {name: show, in: query, description: "Columns or expressions to add after the measures, with commas between them. Repeats.", schema: *texts}
    having: {name: having, in: query, description: "A condition on a row's count, measures and shown columns. Repeats.", schema: *texts}
    by:
      name: by
      in: query
      description: >-
        Columns, expressions or key, with commas between them. By default the first measure, else count.
        In trending, a measure or count ranks by the size of its change. Repeats.
      schema: *texts
    asc: {name: asc, in: query, description: Smallest first., schema: {type: boolean}}
    per: {name: per, in: query, description: Rank within each value of this key field., schema: {type: string}}
    match: {name: match, in: query, description: Only keys whose last field matches this Go regex., schema: {type: string}}
    exclude: {name: exclude, in: query, description: Only keys whose last field does not match this Go regex., schema: {type: string}}
    key: {name: key, in: query, description: "A key, with a tab or a comma between its fields. Repeats.", schema: {type: array, items: {type: string}}}
    step: {name: step, in: query, description: "The period of each point, such as 5m, 1d, 1mo or 1y. By default one that gives up to 100.", schema: {type: string}}
    since: {name: since, in: query, description: "Count from this time on: 10m, 7d, 2026-03-01, 2026-03-01T10:00:00Z.", schema: {type: string}}
    until: {name: until, in: query, description: Count only before this time., schema: {type: string}}
    wait: {name: wait, in: query, description: Answer once running replays and the queue are done., schema: {type: boolean}}
    output: {name: output, in: query, schema: {type: string, enum: [json, csv, tsv], default: json}}
    totalsOutput: {name: output, in: query, schema: {type: string, enum: [json, csv, tsv, prometheus], default: json}}
    watch:
      name: watch
      in: query
      description: >-
        Send server-sent events: the JSON answer at once, and then whenever it changes.
        An event named failure holds an Error, and the stream goes on.
      schema: {type: boolean}

  responses:
    Totals:
      description: Rows of keys.
      headers: &complete
        Tally-Complete:
          description: False while a replay is running or was left unfinished.
          schema: {type: boolean}
      content:
        application/json: {schema: {$ref: "#/components/schemas/Totals"}}
        text/csv: &text {schema: {type: string}}
        text/plain: *text
        text/tab-separated-values: *text
        text/event-stream: *text
    Jobs:
      description: Definitions, and what each job has counted.
      headers: *complete
      content:
        application/json: {schema: {$ref: "#/components/schemas/Jobs"}}
        text/csv: *text
        text/tab-separated-values: *text
        text/event-stream: *text
    Sources:
      description: A job's inputs.
      headers: *complete
      content:
        application/json: {schema: {$ref: "#/components/schemas/Sources"}}
        text/csv: *text
        text/tab-separated-values: *text
        text/event-stream: *text
    Rejects:
      description: Records that could not be read.
      headers: *complete
      content:
        application/json: {schema: {$ref: "#/components/schemas/Rejects"}}
        text/csv: *text
        text/tab-separated-values: *text
        text/event-stream: *text
    Status:
      description: The pipeline's health.
      headers: *complete
      content:
        application/json: {schema: {$ref: "#/components/schemas/Status"}}
        text/csv: *text
        text/tab-separated-values: *text
        text/event-stream: *text
    Error:
      description: >-
        400 a wrong question or a refused body; 401 no token; 403 another Host or Origin; 404 no such job;
        408 a body that stalled; 413 too large; 415 a form or an unknown compression; 422 an Idempotency-Key that had another body;
        429 overload; 503 no answer from the pipeline. The last two have Retry-After.
      content:
        application/json: {schema: {$ref: "#/components/schemas/Error"}}

  schemas:
    Error:
      type: object
      required: [error]
      properties:
        error: {type: string, description: The cause and the fix.}
    Names: {type: array, items: {type: string}}
    Records:
      type: object
      description: read = counted + skipped + rejected.
      required: [read, counted, skipped, rejected]
      properties:
        read: {type: integer}
        counted: {type: integer}
        skipped: {type: integer}
        rejected: {type: integer}
        bad_values: {type: integer, description: Values that a measure could not read. Their records count. Absent if there are none.}
    Receipt:
      type: object
      required: [job, complete, records, notes]
      properties:
        job: {type: string}
        complete: {type: boolean}
        records: {$ref: "#/components/schemas/Records"}
        notes: {$ref: "#/components/schemas/Names"}
    Window:
      type: object
      required: [since, until]
      properties:
        since: {type: [string, "null"], format: date-time}
        until: {type: [string, "null"], format: date-time}
        undated: {type: integer, description: "Counted records that have no date, and so are in no window."}
        expired: {type: boolean, description: "The window starts later than was asked, since older buckets are gone."}
    Totals:
      type: object
      required: [job, complete, records, fields, measures, rows, keys]
      properties:
        job: {type: string}
        complete: {type: boolean}
        records: {$ref: "#/components/schemas/Records"}
        fields: {$ref: "#/components/schemas/Names"}
        measures: {$ref: "#/components/schemas/Names"}
        approximate: {$ref: "#/components/schemas/Names"}
        unmatched: {$ref: "#/components/schemas/Names", description: The joined tables that have none of the keys.}
        window: {$ref: "#/components/schemas/Window"}
        previous: {$ref: "#/components/schemas/Window"}
        keys: {type: integer}
        rows:
          type: array
          items:
            type: object
            description: Each of the answer's measures, which include the shown columns, is a member too.
            required: [key, count]
            properties:
              key: {$ref: "#/components/schemas/Names"}
              encoded_key: {$ref: "#/components/schemas/Names", description: "The key percent-encoded, if it has a byte that is not UTF-8."}
              time: {type: string, format: date-time}
              count: {type: integer}
            additionalProperties: {type: [number, string, "null"]}
    Jobs:
      type: object
      required: [jobs]
      properties:
        jobs:
          type: array
          items:
            type: object
            description: The definition's members have the names of their flags.
            required: [name, builtin, stored, complete, sources, records]
            properties:
              name: {type: string}
              builtin: {type: boolean}
              stored: {type: boolean}
              complete: {type: boolean}
              sources: {type: integer}
              records: {$ref: "#/components/schemas/Records"}
            additionalProperties: {type: [string, integer, boolean, array], items: {type: string}}
    Sources:
      type: object
      required: [job, complete, records, sources]
      properties:
        job: {type: string}
        complete: {type: boolean}
        records: {$ref: "#/components/schemas/Records"}
        sources:
          type: array
          items:
            type: object
            required: [id, name, host, kind, bytes, complete, gone, records, notes]
            properties:
              id: {type: string}
              name: {type: string}
              host: {type: string, description: The machine that last read it. Empty for pushes and for what 0.1.0 counted.}
              kind: {type: string, enum: [file, pipe, pushes, stream]}
              bytes: {type: integer}
              complete: {type: boolean}
              gone: {type: boolean, description: Its name now holds other content.}
              dropped: {type: integer, description: Messages that a stream dropped before they were read. Absent if there are none.}
              records: {$ref: "#/components/schemas/Records"}
              notes: {$ref: "#/components/schemas/Names"}
    Rejects:
      type: object
      required: [job, complete, records, rejects]
      properties:
        job: {type: string}
        complete: {type: boolean}
        records: {$ref: "#/components/schemas/Records"}
        rejects:
          type: array
          items:
            type: object
            required: [source, file, line, reason]
            properties:
              source: {type: string}
              file: {type: string}
              line: {type: integer, description: "From 1, or 0 for a row past the first 100,000 of a Parquet file."}
              reason: {type: string}
    Backlog:
      type: object
      required: [messages, bytes, limit]
      properties:
        messages: {type: integer}
        bytes: {type: integer}
        limit: {type: integer}
    Status:
      type: object
      required: [cluster, healthy, problems, workers, followers, partitions, queue, log]
      properties:
        cluster: {type: boolean}
        healthy: {type: boolean, description: There are no problems.}
        problems: {type: array, items: {type: string}, description: "Why lines are not being counted, a sentence each."}
        ended_followers:
          type: array
          description: The last follower of each job that has had one, and has none now.
          items:
            type: object
            required: [host, pid, job]
            properties: {host: {type: string}, pid: {type: integer}, job: {type: string}}
        followers:
          type: array
          description: Each `ingest --follow`, and each `ingest serve`, which has no jobs and an input for each job that it has taken a push for.
          items:
            type: object
            required: [host, pid, jobs, inputs, refused, behind, sources]
            properties:
              host: {type: string}
              pid: {type: integer}
              jobs: {$ref: "#/components/schemas/Names"}
              inputs: {type: integer, description: "How many it has. Of some thousands, only the troubled and the newest are among the sources."}
              refused: {type: integer, description: How many it cannot read.}
              behind: {type: integer, description: "Bytes that are not counted yet, in all."}
              sources:
                type: array
                items:
                  type: object
                  required: [name, last_line, behind]
                  properties:
                    name: {type: string}
                    last_line: {type: [string, "null"], format: date-time, description: When the last counted line came.}
                    behind: {type: integer, description: Bytes that are not counted yet.}
                    refused: {type: string, description: Why it is not being counted. Absent if it is.}
                    waits: {type: string, description: "Why it is not counted yet, where that is no fault, as for a file that does not exist yet."}
        queue: {$ref: "#/components/schemas/Backlog"}
        log: {$ref: "#/components/schemas/Backlog"}
        workers:
          type: array
          items:
            type: object
            required: [role, host, pid, partitions, jobs]
            properties:
              role: {type: string}
              host: {type: string}
              pid: {type: integer}
              partitions: {type: array, items: {type: integer}}
              jobs: {$ref: "#/components/schemas/Names"}
        partitions:
          type: array
          items:
            type: object
            required: [partition, behind]
            properties:
              partition: {type: integer}
              reducer: {type: string, description: Absent if the partition is missing.}
              behind: {type: integer}
