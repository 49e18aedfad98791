// Package judge turns the evidence of one trial into its verdict. It is pure: the same
// evidence always gives the same outcome.
package judge

import (
	"fmt"
	"slices"

	"rankle/engine/judge/evidence"
	"rankle/engine/judge/hang"
	"rankle/engine/record"
)

// How long the judge waits, in seconds after the first failure, for the other ranks to end.
const (
	graceWaiting = 0.5
	// A rank that still runs may be about to fail in the same way.
	graceRunning = 1.0
	// A dying process closes its sockets well before it can be seen to have died.
	graceVictims = 5.0
)

// state is how far a trial has come.
type state int

const (
	undecided state = iota
	unmet
	failed
	passed
	neverStarted
	hung
	outOfTime
)

// Ready reports whether the trial can be judged now.
func Ready(t *evidence.Trial) bool {
	if s := stateOf(t); s != failed {
		return s != undecided
	}
	first, grace, waiting := t.Now, graceWaiting, false
	for _, rank := range t.Ranks {
		switch {
		case rank.Failed():
			first = min(first, rank.Progressed)
		case rank.Exit == nil:
			waiting = true
			if rank.Position.State == record.Running {
				grace = graceRunning
			}
		}
	}
	waited := t.Now - first
	if !waiting || waited >= graceVictims {
		return true
	}
	return waited >= grace && slices.ContainsFunc(failuresOf(t), func(f *failure) bool { return f.role != victim })
}

func stateOf(t *evidence.Trial) state {
	if len(t.Unmet) > 0 {
		return unmet
	}
	var alive, starting, inMain, paused bool
	for _, rank := range t.Ranks {
		if rank.Failed() {
			return failed
		}
		if rank.Exit == nil {
			alive = true
			starting = starting || rank.Position.Phase == record.PhaseStart
			inMain = inMain || rank.Position.Phase == record.PhaseMain
			paused = paused || rank.Position.State == record.Paused
		}
	}
	switch {
	case !alive:
		return passed
	case paused:
		return undecided
	case starting && startIsOverdue(t):
		return neverStarted
	case starting:
		return undecided
	case hang.Proved(t) || hang.Stalled(t):
		return hung
	case t.Timeout > 0 && ((inMain && t.InMain() >= t.Timeout) || t.InMain() >= t.Timeout+t.HangAfter):
		return outOfTime
	}
	return undecided
}

// Outcome judges the trial. One that has neither ended, failed nor stopped is interrupted.
func Outcome(t *evidence.Trial) record.Outcome {
	out := record.Outcome{Phase: earliestPhase(t), Ranks: describeRanks(t)}
	switch stateOf(t) {
	case unmet:
		return explainUnmet(t)
	case failed:
		explainFailure(t, &out)
	case passed:
		out.Verdict, out.Phase = record.Pass, record.PhaseMain
		out.Summary = fmt.Sprintf("%s returned and exited cleanly", record.NameRanks(record.Numbers(len(t.Ranks))))
		noteClimb(t, &out)
	case neverStarted:
		explainStart(t, &out)
	case hung:
		hang.Explain(t, &out)
	case outOfTime:
		explainTimeout(t, &out)
	case undecided:
		out.Verdict, out.Summary = record.Interrupted, "the trial was stopped before it had a verdict"
	}
	explainHandling(t, &out)
	excuseLostStore(t, &out)
	if heedBackend(t, &out); out.Verdict.Failed() {
		addKernelLog(t, &out)
		doubtFinished(t, &out)
		explainEarlyExit(t, &out)
		hang.ExplainTraining(t, &out)
	}
	noteStimuli(t, &out)
	out.Notices = append(append([]string{}, t.Notices...), out.Notices...)
	out.Culprits = append([]int{}, out.Culprits...)
	return out
}

// excuseLostStore keeps rankle's own mishap from passing for the library's: ranks without a store wait, or lose a peer.
func excuseLostStore(t *evidence.Trial, out *record.Outcome) {
	if t.StoreEnded && len(out.Culprits) == 0 && !out.Proved && (out.Verdict == record.Hang || out.Verdict == record.Error) {
		*out = record.Outcome{
			Verdict: record.CouldNotRun, Phase: out.Phase, Ranks: out.Ranks,
			Summary: "the process in which rankle serves the ranks' store has ended",
			Details: []string{"It is a child of rank 0. Does the program end its children, or is the machine out of memory?"},
		}
	}
}

func earliestPhase(t *evidence.Trial) record.Phase {
	for _, phase := range []record.Phase{record.PhaseStart, record.PhaseMain} {
		if len(ranksWhere(t, func(r *evidence.Rank) bool { return r.Position.Phase == phase })) > 0 {
			return phase
		}
	}
	return record.PhaseExit
}
