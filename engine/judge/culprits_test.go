package judge

import (
	"fmt"
	"testing"

	"rankle/engine/record"
)

func TestCulpritsOfFailures(t *testing.T) {
	three := func() story { return begin(3, "cpu", "a.star", "f()\ng()") }
	sized := func(elements int64, state record.OpState) record.Op {
		return record.Op{Name: "all_reduce", Elements: &elements, State: state, Waited: state == record.OpIssued}
	}
	oddSize := func(state record.OpState) story {
		return three().calls(0, 1, sized(8, state)).calls(1, 1, sized(16, state)).calls(2, 1, sized(8, state))
	}
	stuck, sends := sized(8, record.OpIssued), record.Op{Name: "send", Peer: new(0), State: record.OpIssued, Waited: true}
	lost := func(s story, ranks ...int) story {
		for _, rank := range ranks {
			s.raises(rank, "RuntimeError", peerClosed)
		}
		return s
	}
	for name, c := range map[string]struct {
		story story
		want  string
	}{
		"the backend aborts a rank over another's size": {lost(oddSize(record.OpIssued).dies(0, "SIGABRT"), 1, 2), "crash [1] victim raised victim"},
		"another's size gives a wrong value": {
			oddSize(record.OpFinished).raises(0, "AssertionError", "wrong value: got 1, want 2"), "wrong_value [1] raised running running"},
		"an error of its own after another's size": {oddSize(record.OpFinished).raises(0, "RuntimeError", "bad"), "error [0 1] raised running running"},
		"a rank returns early, and another is held up by that": {
			lost(three().leaves(0).exits(0, 0).calls(1, 1, stuck).calls(2, 1, sends), 1, 2), "error [0] done victim victim"},
		"a rank calls after the others have returned": {
			lost(three().leaves(0).exits(0, 0).leaves(2).exits(2, 0).calls(1, 1, stuck), 1), "error [1] done raised done"},
	} {
		got := Outcome(c.story.Trial)
		if text := fmt.Sprint(got.Verdict, " ", got.Culprits, " ", states(got)); text != c.want || got.Fault != record.ProgramsFault {
			t.Errorf("%s: got %s, %q's fault: %s", name, text, got.Fault, got.Summary)
		}
	}
}

// NCCL may refuse a later call over a mismatch. The launcher then ends the other ranks, whose devices never came to their last calls.
func TestCallsQueuedBehindAMismatchBlameNobody(t *testing.T) {
	queued := func(name string, reached bool) record.Op {
		return record.Op{Name: name, State: record.OpIssued, Queued: true, Reached: reached}
	}
	for world, want := range map[int]string{2: "[0] raised victim", 3: "[0] raised victim victim"} {
		s := begin(world, "cuda", "a.py", "if step == 2 and rank == 0:\n    dist.all_reduce(loss)\nloss.backward()")
		s.Job = true
		refused := queued("reduce_scatter_tensor", false)
		refused.Raised = true
		s.calls(0, 2, queued("all_reduce", true)).calls(0, 3, refused).at(0, 3, record.Running)
		s.raises(0, "DistBackendError", "NCCL error: invalid usage").exits(0, 1).wait(1)
		for rank := 1; rank < world; rank++ {
			s.calls(rank, 3, queued([]string{"all_gather", "broadcast"}[rank-1], true)).calls(rank, 3, queued("reduce_scatter_tensor", false)).dies(rank, "SIGTERM")
		}
		if got := Outcome(s.Trial); fmt.Sprint(got.Culprits, " ", states(got)) != want {
			t.Errorf("%d ranks: the culprits are %v, with %s", world, got.Culprits, states(got))
		}
	}
}
