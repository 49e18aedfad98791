package hang

import (
	"rankle/engine/judge/evidence"
	"rankle/engine/record"
)

// scene builds the evidence of a trial whose ranks have stood still for ten seconds.
type scene struct {
	*evidence.Trial
	ids []int64
}

type change func(*record.Op)

const source = "dist.all_reduce(x)\nprint(x[0].item())\nif rank == 1: sleep(3600)\n"

func newScene(world int) *scene {
	sources := record.Sources{Main: "a.star", Files: map[string]string{"a.star": source}}
	s := &scene{evidence.New(evidence.Setting{Sources: sources, World: world, HangAfter: 5, Timeout: 600}), make([]int64, world)}
	s.Now = 10
	for _, rank := range s.Ranks {
		rank.Position = record.Position{Location: line(1), Phase: record.PhaseMain, State: record.Running, Steps: 1}
	}
	return s
}

func line(number int) record.Location { return record.Location{File: "a.star", Line: number} }

// call puts the rank inside the wait for its next call.
func (s *scene) call(rank int, name string, changes ...change) {
	s.ids[rank]++
	op := record.Op{
		ID: s.ids[rank], Name: name, Group: "default", Backend: "gloo", Elements: ptr(int64(4)), Timeout: 1800,
		State: record.OpIssued, Waited: true, Held: 2, Location: line(1),
	}
	for _, apply := range changes {
		apply(&op)
	}
	op.Seq = s.Ranks[rank].Ledger.Count(evidence.SequenceOf(&op)) + 1
	s.Ranks[rank].Ledger.Add([]record.Op{op})
}

func (s *scene) position(rank int) *record.Position { return &s.Ranks[rank].Position }

func (s *scene) sleep(rank int) {
	s.position(rank).State, s.position(rank).Location = record.Sleeping, line(3)
}

func (s *scene) spin(rank int) {
	at := s.position(rank)
	at.CPU, at.Busy, at.Location = 0.97, !at.Polling, line(2)
}

func (s *scene) exit(rank int, at float64) {
	s.position(rank).Phase = record.PhaseExit
	s.Ranks[rank].Exit, s.Ranks[rank].Progressed = &record.Exit{}, at
}

func (s *scene) explain() record.Outcome {
	var out record.Outcome
	for i := range s.Ranks {
		out.Ranks = append(out.Ranks, record.Rank{Rank: i})
	}
	Explain(s.Trial, &out)
	return out
}

func ptr[T any](value T) *T { return &value }

func peer(rank int) change { return func(op *record.Op) { op.Peer = &rank } }
func root(rank int) change { return func(op *record.Op) { op.Root = &rank } }

func in(group string, members ...int) change {
	return func(op *record.Op) { op.Group, op.Members = group, members }
}

// digitRanks reads ranks that are written as one digit each.
func digitRanks(digits string) (ranks []int) {
	for _, digit := range digits {
		ranks = append(ranks, int(digit-'0'))
	}
	return ranks
}

func finished(op *record.Op) { op.State, op.Waited, op.Held = record.OpFinished, false, 0 }
func posted(op *record.Op)   { op.Async, op.Waited, op.Held = true, false, 0 }
func brief(op *record.Op)    { op.Held = briefHold }

// running is a call that a device has begun, and unbegun one that it has not.
func running(op *record.Op) {
	op.Backend, op.Queued, op.Reached, op.Waited, op.Held = "nccl", true, true, false, 0
}
func unbegun(op *record.Op) { running(op); op.Reached = false }
func inside(op *record.Op)  { op.Waited, op.Issuing, op.Held = true, true, 2 }
