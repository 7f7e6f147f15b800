// Package cluster holds the tests and benchmarks that run the commands against
// real nats-server processes on loopback, or in network namespaces.
// CONTRIBUTING.md says how to run the long ones.
package cluster
