package trial

import (
	"slices"

	"rankle/engine/judge/evidence"
	"rankle/engine/judge/expect"
	"rankle/engine/judge/ledger"
	"rankle/engine/node/agent"
	"rankle/engine/record"
)

// world is the ranks of one default group. A scenario or a script has one, and a job any number.
type world struct {
	*evidence.Trial
	expectations
	ledger *ledger.World
	// told is where each rank stands by its agent's word.
	told []record.Position
	// meeting tells it from other worlds of its size, and met is when its ranks were first known to be all there.
	meeting string
	met     float64
}

func (t *Trial) addWorld(setting evidence.Setting) *world {
	w := &world{
		Trial: evidence.New(setting), ledger: ledger.NewWorld(setting.World, t.Lines.place),
		told: make([]record.Position, setting.World),
	}
	w.checks = expect.New(w.Trial, t.Lines.place)
	t.worlds, t.Evidence = append(t.worlds, w), w.Trial
	return w
}

// position adds what only the ledger knows: that the rank is inside a call.
func (w *world) position(rank int) record.Position {
	at := w.told[rank]
	if (at.State == record.Running || at.State == record.Sleeping) && w.Ranks[rank].Ledger.Waiting() {
		at.State = record.Blocked
	}
	return at
}

// takeOfRank adds what an agent has said of one rank.
func (t *Trial) takeOfRank(message agent.Message, w *world, rank int) error {
	switch message.Kind {
	case checksKind:
		return w.checks.Add(rank, message.Value, w.ledger.Decoder(rank).Described)
	case growthKind:
		return t.takeGrowth(message, w.Ranks[rank])
	case "store_ended":
		w.StoreEnded = true
		return nil
	}
	event, ok, err := t.decode(message, w, rank)
	switch {
	case !ok || err != nil:
		return err
	case event.Raised != nil && event.Raised.OwnRanks:
		return ErrOwnRanks
	}
	t.add(w, event)
	return nil
}

func (t *Trial) add(w *world, event record.Event) {
	event.Cell, event.Trial = t.Cell, t.Number
	w.Add(event)
	t.Emit(event)
	rank := w.Ranks[event.Rank]
	if event.Kind != record.EventOps || rank.Exit != nil || w.told[event.Rank].State == "" {
		return
	}
	if at := w.position(event.Rank); at.State != rank.Position.State {
		t.add(w, record.Event{Kind: record.EventPosition, T: event.T, Rank: event.Rank, Position: &at})
	}
}

// refresh brings what takes all ranks to know up to date, ahead of the judge.
func (t *Trial) refresh() {
	now := t.now()
	for _, w := range t.worlds {
		inferred := w.ledger.Infer()
		for rank := range w.Ranks {
			if ops := inferred[rank]; len(ops) > 0 && !w.Ranks[rank].Unseen {
				t.add(w, record.Event{Kind: record.EventOps, T: now, Rank: rank, Ops: ops})
			}
		}
		w.Now, w.Parted = now, w.ledger.Parted()
		t.check(w, expect.Running)
		if !slices.ContainsFunc(w.Ranks, func(r *evidence.Rank) bool { return r.Position.Phase == record.PhaseStart }) {
			t.LongestStill = max(t.LongestStill, now-w.Progressed())
		}
	}
	if t.job != nil {
		t.refreshJob(now)
	}
}
