package budget

import (
	"context"
	"errors"
	"testing"
)

func TestOneScanAtATimeGoesPastAFullPool(t *testing.T) {
	const size = 8 << 20
	b := New(size, size)
	mapper, first, second := b.Lease(), b.Lease(), b.Lease()
	if !mapper.TryGrow(size) || first.TryGrow(size/2) {
		t.Fatal("the pool does not hold exactly one large lease")
	}
	if err := first.Grow(t.Context(), size); err != nil {
		t.Fatal(err)
	}
	if err := first.Grow(t.Context(), size+1); !errors.Is(err, ErrExceeded) {
		t.Errorf("past the reserve: got %v", err)
	}
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	if small, large := second.Grow(impatient, allowance), second.Grow(impatient, size); small != nil || !errors.Is(large, context.Canceled) {
		t.Errorf("while the reserve is taken: got %v for a little, and %v for much", small, large)
	}
	first.Release()
	if err := second.Grow(t.Context(), size); err != nil {
		t.Error(err)
	}
	mapper.Release()
	if !first.TryGrow(size) {
		t.Error("the pool has not got its room back")
	}
}

func TestLeasesMakeWayForACharge(t *testing.T) {
	const size = 8 << 20
	b := New(size, size)
	b.Charge(2 * size)
	if b.Lease().TryGrow(size / 2) {
		t.Error("an overdrawn pool has room")
	}
	b.Charge(-2 * size)
	if !b.Lease().TryGrow(size) {
		t.Error("the pool has not got its room back")
	}
}
