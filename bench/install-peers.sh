#!/usr/bin/env bash
# Installs the peers that the benchmark races: DuckDB, ClickHouse (its embedded build, chdb), Polars and Flink.
# It needs micromamba, npm and a JDK. The benchmark leaves out a peer that is missing.
set -euo pipefail
peers=${PEERS:-$HOME/.cache/tally-peers}
mkdir -p "$peers"
[ -d "$peers/duckdb" ] || micromamba create -y -q -p "$peers/duckdb" -c conda-forge duckdb-cli
[ -d "$peers/python" ] || micromamba create -y -q -p "$peers/python" -c conda-forge polars fastexcel
[ -d "$peers/flink" ] || micromamba create -y -q -p "$peers/flink" -c conda-forge --no-deps apache-flink-libraries=2.1.0
[ -d "$peers/node_modules/chdb" ] || npm install --silent --prefix "$peers" chdb@3.4.0
javac -proc:none -cp "$peers/flink/pyflink/lib/*" -d "$peers" "$(dirname "$0")/FlinkSql.java"
