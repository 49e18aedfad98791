package shrink

import (
	"cmp"
	"math"

	"rankle/engine/lang/scenario"
	"rankle/engine/record"
)

// timing is how long a program's ranks take when nothing is wrong, in seconds.
type timing struct {
	// pause is the longest time for which no rank moved or computed, before one went on. work is the latest progress.
	pause, work float64
	// sleep is the longest that a rank slept.
	sleep float64
}

func (t *timing) add(other timing) {
	*t = timing{max(t.pause, other.pause), max(t.work, other.work), max(t.sleep, other.sleep)}
}

// stopwatch learns the timing from a run's events.
type stopwatch struct {
	timing
	// ranks has the last position of each rank of the present trial, and lively is when one last moved or computed.
	ranks  map[int]mark
	lively float64
	// slept says that a rank has slept since then.
	slept bool
}

type mark struct {
	record.Position
	at float64
}

func (w *stopwatch) hear(event record.Event) error {
	if w.ranks == nil || event.Kind == record.EventTrial {
		w.ranks, w.lively, w.slept = map[int]mark{}, 0, false
	}
	if event.Kind != record.EventPosition && event.Kind != record.EventRaised {
		return nil
	}
	// The judge waits for a rank that starts or computes, however short its limit.
	before, waited := w.ranks[event.Rank], len(w.ranks) == 0
	for _, rank := range w.ranks {
		waited = waited || rank.Phase == record.PhaseStart || rank.Busy
		w.slept = w.slept || rank.State == record.Sleeping
	}
	now := mark{*cmp.Or(event.Position, &before.Position), event.T}
	if before.State == record.Sleeping {
		if w.sleep = max(w.sleep, now.at-before.at); now.State == record.Sleeping {
			now.at = before.at
		}
	}
	w.ranks[event.Rank] = now
	if event.Kind == record.EventRaised || now.Steps != before.Steps || now.Phase != before.Phase {
		w.work = max(w.work, event.T)
	} else if !waited && !now.Busy {
		return nil
	}
	switch idle := event.T - w.lively; {
	case waited:
	case w.slept:
		// Load does not make a sleep longer, so it needs less of a margin.
		w.pause = max(w.pause, idle/2)
	case now.Busy:
		// It is said of the time before.
		const window = 0.4
		w.pause = max(w.pause, idle-window)
	default:
		w.pause = max(w.pause, idle)
	}
	w.lively, w.slept = event.T, false
	return nil
}

// pace is how trials start, and how long they may take. Its limits are shorter than the
// program's own, but well above anything that the best version needed.
type pace struct {
	start record.Start
	// original is the first run's outcome.
	original *record.Outcome
	// timing is the best version's. It is nil until one has been heard.
	timing                   *timing
	ownHangAfter, ownTimeout float64
	// slowdowns counts the times that the limits have proved too short.
	slowdowns int
}

func (p *pace) limit(cell record.Request, loaded *scenario.Scenario) {
	p.ownHangAfter, p.ownTimeout = cmp.Or(cell.HangAfter, loaded.HangAfter), cmp.Or(cell.Timeout, loaded.Timeout)
}

func (p *pace) limits() (hangAfter, timeout float64) {
	// It takes a second to see that a rank computes. One that leaves has nothing to compute.
	const shortestHang, shortestHangAtExit, shortestTimeout, margin = 1.0, 0.4, 10.0, 4
	if p.original.Verdict == record.Timeout || p.timing == nil {
		return p.ownHangAfter, p.ownTimeout
	}
	shortest, patience := shortestHang, math.Pow(margin, float64(p.slowdowns))
	if p.original.Phase == record.PhaseExit {
		shortest = shortestHangAtExit
	}
	hangAfter = min(p.ownHangAfter, patience*max(shortest, margin*p.timing.pause))
	return hangAfter, min(p.ownTimeout, patience*max(shortestTimeout, margin*(p.timing.work+hangAfter)))
}

// slowDownFor lengthens the limits if they may be why a trial of the original failed in another way.
func (p *pace) slowDownFor(trial observation) bool {
	cutShort := (trial.Verdict == record.Hang && !trial.Proved && !trial.passed && trial.hangAfter < p.ownHangAfter) ||
		(trial.Verdict == record.Timeout && trial.timeout < p.ownTimeout)
	// A trial beside it may have lengthened them already.
	if hangAfter, timeout := p.limits(); cutShort && hangAfter <= trial.hangAfter && timeout <= trial.timeout {
		p.slowdowns++
	}
	return cutShort
}
