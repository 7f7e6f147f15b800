//go:build !linux

package scan

func adviseHugePages(_, _ uintptr) {}

func populate(_, _ uintptr) {}
