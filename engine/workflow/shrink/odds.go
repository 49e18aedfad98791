package shrink

import (
	"math"

	"rankle/engine/record"
)

// odds decides, trial by trial, whether a candidate fails about as often as the original or far
// more rarely. It is Wald's sequential test: clear cases take few trials, whatever the rate.
type odds struct {
	// usual and rare are the two rates that it tells apart.
	usual, rare float64
	flaky       bool
	// caution rises each time that a result had to be taken back.
	caution int
	since   record.Tally
}

// farRarer is how many times rarer a failure must not become.
const farRarer = 4

func newOdds(failed, trials int) odds {
	if failed == trials {
		return odds{usual: 0.97, rare: 0.4}
	}
	rate := float64(failed) / float64(trials+1)
	return odds{usual: rate, rare: rate / farRarer, flaky: true}
}

// mayHaveRisen takes the trials of a candidate that was kept. It reports whether the candidates since
// the rate was last measured seem to fail far more often than that.
func (o *odds) mayHaveRisen(kept record.Tally) bool {
	// The last trial had to fail, so it shows nothing.
	o.since.Failed, o.since.Trials = o.since.Failed+kept.Failed-1, o.since.Trials+kept.Trials-1
	return o.flaky && float64(o.since.Failed)/float64(o.since.Trials+1) > 2*o.usual
}

// raise moves the bar up to a rate from new trials. Those that got a candidate kept were lucky ones.
func (o *odds) raise(fresh record.Tally) {
	o.since = record.Tally{}
	if rate := float64(fresh.Failed) / float64(fresh.Trials+2); rate > o.usual {
		o.usual, o.rare = rate, rate/farRarer
	}
}

// lower moves the bar back to the rate of these trials.
func (o *odds) lower(failed, trials int) {
	first := newOdds(failed, trials)
	o.usual, o.rare = first.usual, first.rare
}

// decideRace is decide for a candidate that has lost a sleep. The sleep may be what made a race
// fail every time, and two trials would often not show that.
func decideRace(tally record.Tally) (held, decided bool) {
	const sure = 10
	return tally.Failed == sure, tally.Failed == sure || tally.Failed < tally.Trials
}

// rate is the share of trials that are expected to fail.
func (o odds) rate() float64 {
	if o.flaky {
		return o.usual
	}
	return 1
}

// decide weighs the trials so far. A closer look asks for more evidence either way.
func (o odds) decide(failed, trials int, closer bool) (held, decided bool) {
	const (
		most = 1000
		// As natural logarithms of the likelihood ratio. A steady failure is accepted after two trials. The search
		// asks for little, since the closer look at its result takes back what was kept by luck.
		acceptSteady, acceptFlaky, reject, step = 1.7, 2.3, -2.3, 2.5
	)
	accept, refuse := acceptSteady, reject
	if o.flaky {
		accept = acceptFlaky
	}
	accept += step * float64(o.caution)
	if closer {
		accept, refuse = accept+step, refuse-step
	}
	evidence := float64(failed)*math.Log(o.usual/o.rare) + float64(trials-failed)*math.Log((1-o.usual)/(1-o.rare))
	return evidence >= accept, evidence >= accept || evidence <= refuse || trials >= most
}
