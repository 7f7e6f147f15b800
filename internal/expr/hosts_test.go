package expr

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/net/publicsuffix"
)

func TestCachedDomainsAreThoseOfTheList(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	suffixes := []string{"com", "co.uk", "uk", "github.io", "ck", "example"}
	var cache domainCache
	for range 20_000 {
		host := fmt.Sprintf("%s.%d.%s", strings.Repeat("w", 1+random.IntN(70)), random.IntN(20), suffixes[random.IntN(len(suffixes))])
		want, _ := publicsuffix.EffectiveTLDPlusOne(host)
		if got := host[len(host)-cache.lengthOf([]byte(host)):]; got != want {
			t.Fatalf("the domain of %s is %q, want %q", host, got, want)
		}
	}
}
