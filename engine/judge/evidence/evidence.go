// Package evidence folds the events of one trial into the state that the judge reads.
package evidence

import (
	"slices"

	"rankle/engine/record"
	"rankle/stdlib/calls"
)

// Setting is what is known of a trial before it starts.
type Setting struct {
	Sources   record.Sources `json:"sources"`
	World     int            `json:"world"`
	Device    string         `json:"device"`
	Backend   string         `json:"backend"`
	HangAfter float64        `json:"hang_after"`
	// Timeout is 0 for none.
	Timeout float64 `json:"timeout"`
	// Bare tells that the ranks have no ledger.
	Bare bool `json:"bare,omitempty"`
	// Expect names the run's expectations.
	Expect []string `json:"expect,omitempty"`
	// Job tells that a command started the ranks.
	Job bool `json:"job,omitempty"`
}

// IsPython reports whether the ranks run the user's own Python, and not a scenario.
func (s Setting) IsPython() bool { return s.Job || s.Sources.IsScript() }

// Trial is all that has been seen of one trial, or of one of the worlds that a job makes. Times are seconds since it began.
type Trial struct {
	Setting
	Now     float64
	Ranks   []*Rank
	Notices []string
	Kernel  string
	// Parted holds the calls at which the ranks of a training job ceased to do the same.
	Parted []calls.Part
	// Unmet holds the expectations that have failed, the first one first.
	Unmet []record.Outcome
	// StoreEnded is set when the process in which rankle serves the ranks' store has died.
	StoreEnded bool

	clock mainClock
}

// Rank is all that has been seen of one rank.
type Rank struct {
	Rank     int
	Spawn    record.Spawn
	Position record.Position
	// Progressed is when it last finished a statement, a call of the ledger or a phase.
	Progressed float64
	// Computed is when it last ceased to use a core, or to be paused or stopped.
	Computed    float64
	Output      Output
	Ledger      Ledger
	Memory      []record.MemorySample
	Growth      *Growth
	Fingerprint map[string]string
	Raised      *record.Exception
	Exit        *record.Exit
	Stacks      *record.Stacks
	// LastWords is what a job's command had printed when this rank ended.
	LastWords Output
	// Unseen marks a rank of a job that runs, but not where it can be watched.
	Unseen bool

	// handling is the exception that it has in hand, and handledAt its newest call as that began.
	handling  *record.Exception
	handledAt int64
}

// New gives the evidence of a trial in which nothing has happened yet.
func New(setting Setting) *Trial {
	trial := &Trial{Setting: setting, Ranks: make([]*Rank, setting.World)}
	for i := range trial.Ranks {
		trial.Ranks[i] = NewRank(i)
	}
	return trial
}

// NewRank gives a rank that has yet to start.
func NewRank(rank int) *Rank {
	return &Rank{Rank: rank, Position: record.Position{Phase: record.PhaseStart, State: record.Starting}}
}

// Add takes in one event. It holds a bounded amount, however many come.
func (t *Trial) Add(event record.Event) {
	if event.Rank < 0 || event.Rank >= len(t.Ranks) {
		return
	}
	t.Now = max(t.Now, event.T)
	rank := t.Ranks[event.Rank]
	switch event.Kind {
	case record.EventSpawn:
		rank.Spawn, rank.Progressed = *event.Spawn, event.T
	case record.EventPosition:
		was, now := rank.Position, *event.Position
		if now.Steps != was.Steps || now.Moves != was.Moves || now.Phase != was.Phase || (was.State == record.Paused && now.State != record.Paused) {
			rank.Progressed = event.T
		}
		t.clock.observe(was, now, event.T)
		if was.Busy || was.State == record.Paused || was.Stopped {
			rank.Computed = event.T
		}
		rank.Position = *event.Position
	case record.EventOutput:
		rank.Output.Add(event.Text)
	case record.EventOps:
		if rank.Ledger.Add(event.Ops) {
			rank.Progressed = event.T
		}
	case record.EventMemory:
		rank.Memory = thin(append(rank.Memory, event.Memory...))
	case record.EventFingerprint:
		rank.Fingerprint = event.Fingerprint
	case record.EventNotice:
		t.Notices = AddNotice(t.Notices, event.Text)
	case record.EventRaised:
		if rank.Raised == nil {
			rank.Raised, rank.Progressed = event.Raised, event.T
		}
	case record.EventHandling:
		rank.handling, rank.handledAt = event.Raised, rank.Ledger.highest
		if event.Raised != nil && event.Raised.Caught && rank.Raised == nil {
			rank.Raised, rank.Progressed = event.Raised, event.T
		}
	case record.EventExit:
		rank.Exit, rank.Progressed = event.Exit, event.T
	case record.EventStacks:
		rank.Stacks = event.Stacks
		if (t.IsPython() || t.Bare) && len(event.Stacks.Python) > 0 {
			rank.standAt(event.Stacks.Python[0])
		}
	case record.EventKernel:
		t.Kernel += event.Text
	}
}

// standAt corrects the rank's line by its stack. The last sample may be older than a call that never let another be taken.
func (r *Rank) standAt(stack []record.Frame) {
	for _, frame := range slices.Backward(stack) {
		if frame.Scenario {
			if frame.Location != r.Position.Location {
				r.Position.Location, r.Position.Via = frame.Location, nil
			}
			return
		}
	}
}

// Progressed is when any rank last made progress.
func (t *Trial) Progressed() float64 {
	latest := 0.0
	for _, rank := range t.Ranks {
		latest = max(latest, rank.Progressed)
	}
	return latest
}

// Handling gives the exception that the rank has in hand, or nil. A rank that makes many calls meanwhile has got over it.
func (r *Rank) Handling() *record.Exception {
	const cleanUpCalls = 8
	if r.Ledger.highest-r.handledAt > cleanUpCalls {
		return nil
	}
	return r.handling
}

// BeforeHandling gives the rank's ledger without the calls that it made with its exception in hand.
func (r *Rank) BeforeHandling() (before Ledger) {
	before.Add(slices.DeleteFunc(slices.Clone(r.Ledger.Ops), func(op record.Op) bool { return op.ID > r.handledAt || op.Waited }))
	return before
}

// Failed reports whether the rank has raised, or its process has ended badly.
func (r *Rank) Failed() bool {
	if r.Raised != nil {
		return true
	}
	return r.Exit != nil && (r.Exit.Code != 0 || r.Exit.Signal != "" || r.Exit.Unknown || r.Position.Phase == record.PhaseStart)
}
