package snapshot

import "context"

// share is how many bytes a capture reads before it lets others go first. An entry counts as headerSize.
const share = 16 << 20

// Slots bound how many captures work at once. Each does its first share of work in a slot that is only for first
// shares, so a small capture never waits for a large one. The large ones take turns in the other slots.
type Slots struct{ first, later chan struct{} }

// NewSlots has n slots of each kind.
func NewSlots(n int) *Slots {
	return &Slots{first: make(chan struct{}, n), later: make(chan struct{}, n)}
}

// pacer is one capture's use of the slots.
type pacer struct {
	ctx context.Context
	// slots is nil for no bound.
	slots *Slots
	// taken is the kind of slot that the capture has, or nil.
	taken chan struct{}
	done  int64
}

func (p *pacer) begin() error {
	if p.slots == nil {
		return nil
	}
	return p.acquire(p.slots.first)
}

// work counts n bytes, and waits for another slot once a share is used up.
func (p *pacer) work(n int64) error {
	p.done += n
	if p.slots == nil || p.done < share {
		return p.ctx.Err()
	}
	p.done = 0
	p.release()
	return p.acquire(p.slots.later)
}

func (p *pacer) acquire(slot chan struct{}) error {
	select {
	case slot <- struct{}{}:
		p.taken = slot
		return p.ctx.Err()
	case <-p.ctx.Done():
		return p.ctx.Err()
	}
}

func (p *pacer) release() {
	if p.taken != nil {
		<-p.taken
		p.taken = nil
	}
}
