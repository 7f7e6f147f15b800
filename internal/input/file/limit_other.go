//go:build !unix

package file

import "math"

func mostOpenFiles() int { return math.MaxInt }
