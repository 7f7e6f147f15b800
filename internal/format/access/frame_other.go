//go:build !amd64 || purego

package access

var frameUsual = portableFrameUsual
