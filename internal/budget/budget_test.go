package budget

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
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

func TestAWaitForWritesEndsWhenEnoughAreWritten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size = 8 << 20
		b, start := New(size, size), time.Now()
		b.ChargeUnwritten(size)
		time.AfterFunc(time.Second, func() { b.ChargeUnwritten(-size / 4) })
		time.AfterFunc(2*time.Second, func() { b.ChargeUnwritten(-size / 2) })
		b.AwaitWrites(size/2, time.Minute)
		if waited := time.Since(start); waited != 2*time.Second || !b.Lease().TryGrow(size/2) {
			t.Errorf("no room for half, or a wait of %v", waited)
		}
		b.AwaitWrites(0, time.Minute)
		if waited := time.Since(start); waited != 2*time.Second+time.Minute {
			t.Errorf("a wait of %v for what is never written", waited)
		}
	})
}
