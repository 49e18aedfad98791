package hang

import (
	"fmt"
	"slices"

	"rankle/engine/judge/evidence"
	"rankle/engine/record"
	"rankle/stdlib/calls"
)

// The kinds of hang, as Outcome.Kind gives them.
const (
	KindAbsent        = "never_joined"
	KindMismatch      = "mismatch"
	KindCycle         = "cycle"
	KindUnmatched     = "unmatched"
	KindBehind        = "behind_collective"
	KindMatched       = "matched_collective"
	KindPolling       = "polling"
	KindExit          = "exit"
	KindDroppedHandle = "dropped_handle"
	KindNeverMeet     = "never_meet"
	KindStuck         = "stuck"
)

// cause is one explanation of a hang.
type cause struct {
	kind, signature, summary string
	details                  []string
	culprits                 []int
	// fault is set, with the reason for it, where the evidence shows whose it is.
	fault  record.Fault
	reason string
	// differs is the mismatch, for that kind.
	differs *calls.Difference
	// absent are the ranks that the summary says a call lacks.
	absent []int
	// formerly holds the signatures that earlier releases gave.
	formerly []string
}

// Explain completes the outcome of a trial that is Proved or Stalled. Its Ranks are filled in already.
func Explain(t *evidence.Trial, out *record.Outcome) {
	p := newWaitGraph(t)
	held := p.deadlocked()
	out.Verdict, out.Proved = record.Hang, len(held) > 0
	if !out.Proved {
		held = where(p.waiters, func(s *waiter) bool { return s.op != nil })
	}
	found := p.findCause(held, out.Proved)
	out.Kind, out.Signature, out.Summary = found.kind, "hang: "+found.signature, found.summary
	blame := p.blame(found)
	if found.absent != nil && len(p.survivors()) == 0 {
		out.Summary = blame.Lead(out.Summary, found.absent)
	}
	out.Culprits, out.Formerly = record.Union(blame.Culprits), append(out.Formerly, found.formerly...)
	if found.fault != "" {
		out.Attribute(found.fault, found.reason)
	}
	out.Details = slices.Concat(out.Details, blame.Reasons, found.details)
	if earlier := p.firstDifference(); earlier != nil && found.kind != KindMismatch && earlier.Sides[0][0].Op.State == record.OpFinished {
		out.Details = append(out.Details, "Earlier, "+earlier.Sentence()+".")
	}
	if !out.Proved && !p.clashes() {
		out.Details = append(out.Details, p.caveats(held)...)
	}
	out.Phase = p.phase(found)
	p.describe(out.Ranks, out.Proved)
}

// findCause tries the surest explanations first.
func (p *waitGraph) findCause(held []*waiter, proved bool) *cause {
	for _, find := range []func([]*waiter) *cause{p.droppedHandle, p.mismatch, p.neverMeet, p.cycle, p.afterDroppedHandle, p.matched} {
		if found := find(held); found != nil {
			return found
		}
	}
	if found := p.absence(held, proved); found != nil {
		return found
	}
	return p.alone()
}

// blame looks beyond the ranks that the cause names, where another's fault could give the same picture.
func (p *waitGraph) blame(found *cause) Blame {
	switch {
	case found.differs != nil:
		return p.inquire().blameDifference(found.differs)
	case found.absent != nil:
		return p.inquire().blameAbsence(found.culprits)
	case found.kind == KindNeverMeet && found.fault == record.ProgramsFault:
		_, odd := p.firstDispute()
		return p.inquire().tellApart(narrow(found.culprits, odd), nil)
	}
	return Blame{Culprits: found.culprits}
}

func (p *waitGraph) phase(found *cause) record.Phase {
	for _, phase := range []record.Phase{record.PhaseStart, record.PhaseMain} {
		inPhase := func(s *waiter) bool { return s.Exit == nil && s.Position.Phase == phase }
		if found.kind != KindExit && slices.ContainsFunc(p.waiters, inPhase) {
			return phase
		}
	}
	return record.PhaseExit
}

func (p *waitGraph) describe(ranks []record.Rank, proved bool) {
	for i := range ranks {
		rank := &ranks[i]
		if !p.exists(rank.Rank) {
			continue
		}
		s := p.waiters[rank.Rank]
		elsewhere := s.op == nil && !s.Ledger.Waiting()
		switch {
		case s.Exit != nil:
			rank.State = record.Done
		case s.Position.State == record.Sleeping && !s.Position.Polling:
			rank.State = record.Sleeping
		case elsewhere && (s.Position.Polling || proved):
			rank.State = record.Running
		default:
			rank.State = record.Blocked
		}
		rank.WaitsFor = s.absent
		rank.Spinning = (rank.State == record.Blocked || s.Position.Polling) && p.spins(s)
	}
}

// caveats say that the hang is not proved, and what stood in the way.
func (p *waitGraph) caveats(held []*waiter) []string {
	caveats := []string{fmt.Sprintf("This hang is not proved: no rank made progress for %.1f s. If your program is only slow, raise --hang-after (now %g).",
		p.Now-p.Progressed(), p.HangAfter)}
	for _, s := range held {
		if op := p.shortTimeout(s); op != nil && op.Timeout > 0 {
			caveats = append(caveats, fmt.Sprintf("PyTorch's timeout for %s on rank %d is %g s: with --hang-after above that, it may raise.",
				calls.Spelling(op), s.Rank.Rank, op.Timeout))
			break
		}
	}
	if Unclear(p.Trial) {
		caveats = append(caveats, "Without events on the device, the ledger cannot tell whether it stands in that call or in other work: --device-events tells.")
	}
	if threaded := where(p.waiters, func(s *waiter) bool { return s.Exit == nil && s.Position.Threads > 0 }); len(threaded) > 0 {
		caveats = append(caveats, record.Capital(record.RanksDo(numbers(threaded), "has", "have"))+" other threads, which may still make calls.")
	}
	if unsure := where(p.waiters, func(s *waiter) bool { return s.Ledger.Unsure && !s.Unseen }); len(unsure) > 0 {
		caveats = append(caveats, "Calls are missing from the ledger of "+record.NameRanks(numbers(unsure))+", so this account may be incomplete.")
	}
	return caveats
}
