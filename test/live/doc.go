// Package live tests that each line counts once: through repeats, growth,
// rotation, following and crashes. It runs the built commands on real files.
//
// TALLY_SEEDS=200 gives the seeded tests more seeds. TALLY_REQUIRE_LOGROTATE=1
// makes a missing logrotate a failure.
package live
