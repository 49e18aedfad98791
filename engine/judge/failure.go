package judge

import (
	"cmp"
	"fmt"
	"slices"

	"rankle/engine/judge/evidence"
	"rankle/engine/record"
)

// role is what a failure says about its own rank, the strongest claim to be the cause first.
type role int

const (
	cause role = iota
	// A suspect's transport failed, which a dead peer and a fault of its own both explain.
	suspect
	// A waiter gave up on a call when the library's own time limit ran out.
	waiter
	// A victim only saw a peer vanish.
	victim
)

// Failures this many seconds apart, or less, came together: their order is chance.
const together = 0.3

// failure is how one rank ended badly.
type failure struct {
	rank      *evidence.Rank
	role      role
	verdict   record.Verdict
	kind      string
	mistake   bool
	phase     record.Phase
	at        record.Location
	clock     float64
	signature string
	// formerly is the signature that the release gave, if that was another.
	formerly string
	// act and reason make the summary: "rank 1 <act> at a.star:7: <reason>".
	act, reason string
	details     []string
	got, want   string
}

func failuresOf(t *evidence.Trial) []*failure {
	var failures []*failure
	oneClock := onOneHost(t)
	for _, rank := range t.Ranks {
		if !rank.Failed() {
			continue
		}
		var f *failure
		if rank.Raised != nil {
			f = raised(t, rank)
		} else {
			f = died(t, rank)
		}
		if !oneClock {
			f.clock = rank.Progressed
		}
		failures = append(failures, f)
	}
	for _, f := range failures {
		// A rank can fail in main while a slower one still needs it to finish starting.
		leftStarting := f.phase == record.PhaseStart && f.rank.Raised != nil && !importing(f.rank) &&
			slices.ContainsFunc(failures, func(other *failure) bool { return other.phase == record.PhaseMain && other.role == cause })
		// A launcher ends the other ranks when one has failed.
		dismissed := t.Job && f.rank.Raised == nil && (askedToStop(f.rank) || f.rank.Exit.Signal == "SIGKILL") &&
			slices.ContainsFunc(failures, func(other *failure) bool {
				return other.clock < f.clock && other.role != victim && !askedToStop(other.rank)
			})
		if leftStarting || dismissed || (f.role == cause && (f.verdict == record.Error || f.verdict == record.Crash) && wasAbandoned(t, f)) {
			f.role = victim
		}
	}
	return failures
}

// wasAbandoned reports whether f came inside a call that a rank which had already gone never joined.
// That finds victims whose words are not in the table of shapes.
func wasAbandoned(t *evidence.Trial, f *failure) bool {
	op := failedCall(f)
	return op != nil && slices.ContainsFunc(absentFrom(t, f.rank, op), func(absent int) bool {
		peer := t.Ranks[absent]
		return peer.Failed() && peer.Exit != nil && peer.Spawn.Host == f.rank.Spawn.Host && peer.Exit.Clock < clockOf(f.rank)
	})
}

func clockOf(rank *evidence.Rank) float64 {
	if rank.Raised != nil {
		return rank.Raised.Clock
	}
	return rank.Exit.Clock
}

// precedence orders failures that came together: what can bring about another comes before it.
var precedence = []record.Verdict{
	record.CouldNotRun, record.DeviceLost, record.OOM, record.Crash, record.Error, record.Hang, record.WrongValue, record.Leak,
}

// firstCauses gives the failure that names the trial, then those that share the blame with it.
func firstCauses(failures []*failure) []*failure {
	standing := func(a, b *failure) int {
		return cmp.Or(cmp.Compare(a.role, b.role), compareBools(a.phase == record.PhaseExit, b.phase == record.PhaseExit))
	}
	earliest := slices.MinFunc(failures, func(a, b *failure) int { return cmp.Or(standing(a, b), cmp.Compare(a.clock, b.clock)) })
	early := map[string]bool{}
	for _, f := range failures {
		if standing(f, earliest) == 0 && f.clock <= earliest.clock+together {
			early[f.signature] = true
		}
	}
	causes := slices.DeleteFunc(slices.Clone(failures), func(f *failure) bool { return f.role != earliest.role || !early[f.signature] })
	slices.SortStableFunc(causes, func(a, b *failure) int {
		return cmp.Or(
			compareBools(b.mistake, a.mistake),
			cmp.Compare(slices.Index(precedence, a.verdict), slices.Index(precedence, b.verdict)),
			cmp.Compare(a.signature, b.signature))
	})
	return causes
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

func explainFailure(t *evidence.Trial, out *record.Outcome) {
	failures := failuresOf(t)
	causes := firstCauses(failures)
	first := leading(t, causes)
	var alike, victims []int
	for _, f := range failures {
		describeFailure(f, &out.Ranks[f.rank.Rank])
		if f.role == victim || f.role > first.role {
			victims = append(victims, f.rank.Rank)
		}
	}
	for _, f := range causes {
		out.Culprits = append(out.Culprits, f.rank.Rank)
		if f.act == first.act && f.reason == first.reason && f.at == first.at {
			alike = append(alike, f.rank.Rank)
		}
	}
	slices.Sort(out.Culprits)

	out.Verdict, out.Kind, out.Mistake, out.Phase = first.verdict, first.kind, first.mistake, first.phase
	out.Signature, out.Got, out.Want = first.signature, first.got, first.want
	out.Summary = fmt.Sprintf("%s %s%s", record.NameRanks(alike), first.act, place(first.phase, first.at)+calledFrom(first))
	if first.reason != "" {
		out.Summary += ": " + first.reason
	}
	out.Details = slices.Clone(first.details)
	if first.formerly != "" && out.Verdict.Failed() {
		out.Formerly = append(out.Formerly, first.formerly)
	}
	if first.mistake || first.kind == kindSelfInflicted {
		out.Fault = record.ProgramsFault
	}

	switch {
	case first.verdict == record.CouldNotRun:
		out.Culprits = nil
	case first.role == waiter || first.role == victim:
		explainAbsence(t, failures, first, out)
	default:
		diagnose(t, failures, first, out)
	}
	victims = slices.DeleteFunc(victims, func(rank int) bool { return slices.Contains(out.Culprits, rank) })
	for _, rank := range victims {
		out.Ranks[rank].State = record.Victim
	}
	if len(victims) > 0 && first.role < waiter && first.verdict != record.CouldNotRun {
		out.Details = append(out.Details, fmt.Sprintf("The failure of %s only followed from this one.", record.NameRanks(victims)))
	}
	if first.rank.Raised == nil || first.verdict == record.DeviceLost || first.role == suspect {
		out.Log = libraryLog(first.rank.Output.String())
	}
}

func describeFailure(f *failure, rank *record.Rank) {
	if rank.Location != f.at {
		rank.Location, rank.Via = f.at, nil
	}
	if raised := f.rank.Raised; raised != nil {
		rank.State, rank.Traceback = record.Raised, raised.Traceback
		rank.Error = clip(sourcePlace.ReplaceAllString(headline(raised), ""), maxError)
		return
	}
	rank.State, rank.Signal, rank.Error = record.Died, f.rank.Exit.Signal, howItDied(f.rank.Exit)
	if f.reason != "" {
		rank.Error += ": " + f.reason
	}
}
