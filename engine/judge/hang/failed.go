package hang

import (
	"fmt"
	"slices"

	"rankle/engine/judge/evidence"
	"rankle/engine/judge/outline"
	"rankle/engine/record"
	"rankle/stdlib/calls"
)

// Inquire opens the inquiry into a trial in which ranks failed. What hangs on one backend ends so on another.
// failed has the ranks that may have failed over another's fault, each with the call that it was in, or nil.
func Inquire(t *evidence.Trial, failed map[int]*record.Op) *Inquiry {
	p := newWaitGraph(t)
	for rank, op := range failed {
		s := p.waiters[rank]
		for i := 0; op == nil && i < len(s.Ledger.Ops); i++ {
			if call := &s.Ledger.Ops[i]; call.State != record.OpFinished && calls.IsCollective(call) && len(p.meet(s.Rank, call).absent) > 0 {
				op = call
			}
		}
		if op != nil && op.Name != calls.DestroyGroup {
			m := *p.meet(s.Rank, op)
			m.absent = slices.DeleteFunc(slices.Clone(m.absent), func(peer int) bool {
				// A call that the rank's own device has not come to waits only for those who never made it.
				ledger := &t.Ranks[peer].Ledger
				return ledger.Unsure || (unreached(s.Rank, op) && calls.IsCollective(op) && ledger.Count(evidence.SequenceOf(op)) >= op.Seq)
			})
			s.op, s.meeting = op, &m
		}
	}
	return p.inquire()
}

// Absence follows the waits of the failed ranks to those that never joined their calls.
func (q *Inquiry) Absence() Blame {
	reached := where(q.waiters, func(s *waiter) bool { return s.Failed() })
	var absent []int
	for len(reached) > 0 {
		var next []int
		for _, s := range reached {
			next = record.Union(next, s.absent)
		}
		reached, absent = where(q.waitersOf(next), func(s *waiter) bool { return !slices.Contains(absent, s.Rank.Rank) }), record.Union(absent, next)
	}
	alive := where(q.waitersOf(absent), func(s *waiter) bool { return !s.Failed() })
	if blame := q.blameAbsence(numbers(where(alive, func(s *waiter) bool { return s.op == nil }))); len(blame.Culprits) > 0 {
		return blame
	}
	return Blame{Culprits: numbers(alive)}
}

// Dropped tells whether a failed rank's message went wrong because a handle was dropped.
func (q *Inquiry) Dropped() (sentence, advice string, culprits []int) {
	for _, s := range q.waiters {
		if parts := s.cancellations(); s.Failed() && len(parts) > 0 {
			return dropped(parts), keepHandle(parts[0].Op), record.Union(calls.RanksOf(parts))
		}
	}
	return "", "", nil
}

// Mismatch finds the earliest collective or message, of those still kept, whose ranks made different calls.
func (q *Inquiry) Mismatch() (sentence string, blame Blame, ok bool) {
	d := q.firstDifference()
	if d == nil {
		return "", Blame{}, false
	}
	return d.Sentence(), q.blameDifference(d), true
}

// InMismatch reports whether a call of the rank that has not finished differs from the other ranks'.
func (q *Inquiry) InMismatch(rank int) bool {
	s := q.waiters[rank]
	for i := range s.Ledger.Ops {
		op := &s.Ledger.Ops[i]
		if op.State != record.OpFinished && (calls.IsCollective(op) || calls.IsMessage(op)) && q.meet(s.Rank, op).differs != nil {
			return true
		}
	}
	return false
}

// Feeders blames a wrong value that came from the rank's op, though all calls match in form. Calls that
// were not meant for each other may have met, so the fault need not lie with the ranks that found it.
func (q *Inquiry) Feeders(finders []int, rank *evidence.Rank, op *record.Op) (blame Blame) {
	if blame = follow(slices.Concat(q.branchClues(q.everyone, nil), q.habitClues(q.everyone)), q.everyone); len(blame.Culprits) > 0 {
		return blame
	}
	var feeders []int
	switch {
	case calls.IsCollective(op):
		feeders = q.outOfStep(rank, op)
	case op.Name == calls.Recv && op.Peer != nil:
		feeders = []int{*op.Peer}
	}
	if blame.Culprits = record.Union(finders, feeders); len(blame.Culprits) > len(finders) {
		blame.Reasons = []string{fmt.Sprintf("The %s%s may have been paired with another call than was meant. %s",
			calls.Spelling(op), op.At(), calls.CannotTell(blame.Culprits))}
	}
	return blame
}

// outOfStep gives the members that came to a collective of op's group by another line, turn or branch than the rest.
func (q *Inquiry) outOfStep(rank *evidence.Rank, op *record.Op) (ranks []int) {
	type place struct {
		record.Location
		turn int64
	}
	for i := range rank.Ledger.Ops {
		if call := &rank.Ledger.Ops[i]; call.ID <= op.ID && evidence.SequenceOf(call) == evidence.SequenceOf(op) {
			sides := calls.Sides(q.meet(rank, call).parts, func(one calls.Part) place { return place{one.Op.Location, one.Op.Iteration} })
			if odd, _ := calls.Odd(sides); len(sides) > 1 {
				ranks = record.Union(ranks, calls.RanksOf(odd))
			}
		}
	}
	var conditions []outline.Condition
	if line := q.source.At(op.Location); line != nil {
		for _, way := range q.source.Ways(line) {
			conditions = slices.Concat(conditions, q.source.Guards(way), q.source.Bounds(way))
		}
	}
	for _, c := range conditions {
		if sides := calls.Sides(q.members(op), c.For); len(sides) > 1 {
			odd, _ := calls.Odd(sides)
			ranks = record.Union(ranks, odd)
		}
	}
	return ranks
}
