# A Tally cluster on one machine:
#
#   docker compose up --scale mapper=4 --scale reducer=3
#
# It counts what is in ./logs and what is appended there. The page is at
# http://127.0.0.1:8080, and lines can be pushed to http://127.0.0.1:8081. Both
# want the token that `docker compose exec query cat /secrets/token` prints.
# See docs/cluster.md.
name: tally

x-health: &health
  interval: 5s
  timeout: 8s
  retries: 5
  start_period: 30s

x-nats: &nats
  image: nats:2.15-alpine
  entrypoint: [sh, /etc/tally/with-secrets]
  command: [nats-server, --config, /etc/tally/nats/cluster.conf]
  restart: unless-stopped
  depends_on:
    secrets: {condition: service_completed_successfully}
  healthcheck:
    <<: *health
    test: [CMD, wget, -qO-, "http://127.0.0.1:8222/healthz"]

x-nats-environment: &nats-environment
  SECRETS: /secrets
  NATS_STORE: /data
  NATS_LISTEN: 0.0.0.0:4222
  NATS_MONITOR: 127.0.0.1:8222
  NATS_CLUSTER_LISTEN: 0.0.0.0:6222
  NATS_ROUTES: '["nats://route:PASSWORD@nats-1:6222", "nats://route:PASSWORD@nats-2:6222", "nats://route:PASSWORD@nats-3:6222"]'

x-tally: &tally
  build: .
  entrypoint: [with-secrets]
  environment:
    SECRETS: /secrets
    TALLY_DATA: /data
    TALLY_NATS: nats://tally:PASSWORD@nats-1:4222,nats://tally:PASSWORD@nats-2:4222,nats://tally:PASSWORD@nats-3:4222
  volumes: ["secrets:/secrets:ro"]
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    nats-1: {condition: service_healthy}
    nats-2: {condition: service_healthy}
    nats-3: {condition: service_healthy}
  healthcheck:
    <<: *health
    test: [CMD, wget, -qO-, "http://127.0.0.1:9090/healthz"]

services:
  # Makes a random NATS password and HTTP token, once.
  secrets:
    build: .
    entrypoint: [with-secrets]
    command: ["true"]
    environment: {SECRETS: /secrets}
    volumes: ["secrets:/secrets"]

  nats-1:
    <<: *nats
    environment: {<<: *nats-environment, NATS_NAME: nats-1}
    volumes: ["nats-1:/data", "secrets:/secrets:ro", "./deploy:/etc/tally:ro"]
  nats-2:
    <<: *nats
    environment: {<<: *nats-environment, NATS_NAME: nats-2}
    volumes: ["nats-2:/data", "secrets:/secrets:ro", "./deploy:/etc/tally:ro"]
  nats-3:
    <<: *nats
    environment: {<<: *nats-environment, NATS_NAME: nats-3}
    volumes: ["nats-3:/data", "secrets:/secrets:ro", "./deploy:/etc/tally:ro"]

  mapper:
    <<: *tally
    command: [mapper, --metrics, "0.0.0.0:9090"]

  # Reducers share one volume, in which each locks a directory of its own.
  reducer:
    <<: *tally
    command: [reducer, --metrics, "0.0.0.0:9090"]
    volumes: ["reducers:/data", "secrets:/secrets:ro"]

  # These stop before the workers, so that they finish what they have read.
  ingest:
    <<: *tally
    depends_on: &workers
      mapper: {condition: service_healthy}
      reducer: {condition: service_healthy}
    command: [ingest, --job, "${TALLY_JOB:-wordcount}", --follow, --file, /logs, --metrics, "0.0.0.0:9090"]
    volumes: ["${TALLY_LOGS:-./logs}:/logs:ro", "secrets:/secrets:ro"]

  push:
    <<: *tally
    depends_on: *workers
    command: [ingest, serve, --listen, "0.0.0.0:8081"]
    ports: ["127.0.0.1:8081:8081"]
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO-, "http://127.0.0.1:8081/healthz"]

  query:
    <<: *tally
    command: [query, serve, --listen, "0.0.0.0:8080"]
    ports: ["127.0.0.1:8080:8080"]
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO-, "http://127.0.0.1:8080/healthz"]

volumes:
  secrets:
  nats-1:
  nats-2:
  nats-3:
  reducers:
