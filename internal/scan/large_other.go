//go:build !linux

package scan

func adviseHugePages([]byte) {}

func populate([]byte) {}
