package e2e

import (
	"slices"
	"strings"
	"testing"

	"rankle/engine/record"
	"rankle/engine/run/runner"
	"rankle/test/testenv"
)

func TestTrialsAndCellsSideBySideKeepTheirOrder(t *testing.T) {
	t.Parallel()
	testenv.Python(t)
	e := runner.New()
	defer e.Close()
	const text = "want = param('want', 2)\ndef main(rank, world):\n    x = torch.ones(1)\n    dist.all_reduce(x)\n    expect_eq(x.item(), want)\nscenario(main)\n"
	for _, c := range []struct {
		repeat int
		wants  []any
	}{{12, []any{int64(2)}}, {1, []any{int64(2), int64(3), int64(2), int64(4)}}} {
		request := trialsRequest("a.star", text)
		request.Jobs, request.Repeat, request.Axes = 2, c.repeat, []record.Axis{{Kind: record.AxisParam, Name: "want", Values: c.wants}}
		var order [][2]int
		seq := int64(0)
		run, err := e.Run(t.Context(), request, runner.Hooks{Quick: true, Emit: func(event record.Event) error {
			if seq++; event.Seq != seq {
				t.Errorf("event %d came as number %d", event.Seq, seq)
			}
			if event.Kind == record.EventTrial || event.Kind == record.EventSpawn || event.Kind == record.EventExit {
				order = append(order, [2]int{event.Cell, event.Trial})
			}
			return nil
		}})
		if err != nil {
			t.Fatal(err)
		}
		if !slices.IsSortedFunc(order, func(a, b [2]int) int { return slices.Compare(a[:], b[:]) }) {
			t.Errorf("the events come from %v", order)
		}
		for i, cell := range run.Cells {
			if (cell.Verdict == record.Pass) != (c.wants[i] == int64(2)) || cell.Trials != c.repeat || cell.SideBySide.Trials != max(1, c.repeat-1) {
				t.Errorf("cell %d: %s in %d trials, %d side by side", i, cell.Verdict, cell.Trials, cell.SideBySide.Trials)
			}
		}
	}
}

func TestBareRanksHoldNothingOfRanklesAndAreStillJudged(t *testing.T) {
	t.Parallel()
	testenv.Python(t)
	e := runner.New()
	defer e.Close()
	for name, c := range map[string]struct {
		text string
		want record.Verdict
		says string
	}{
		"nothing inside": {`def f():
    return 1
assert "_rankle" not in str(f.__code__.co_names) and len(sys._current_frames()) == 1
assert not hasattr(dist.ProcessGroup.allreduce, "__wrapped__")`, record.Pass, ""},
		"a wrong value": {"dist.all_reduce(x)\nassert x[0] == 3", record.WrongValue, "s.py:5"},
		"a hang":        {"if rank: time.sleep(99)\ndist.barrier()", record.Hang, "`dist.barrier()` at s.py:5"},
		"slow work":     {"for _ in range(7):\n    time.sleep(0.25)\n    dist.barrier()\n    time.sleep(0.25)", record.Pass, ""},
	} {
		request := trialsRequest("s.py", scriptHead+scriptInit+c.text+"\n")
		request.Bare, request.HangAfter = true, 2.5
		run, err := e.Run(t.Context(), request, runner.Hooks{Quick: true})
		if err != nil {
			t.Fatal(err)
		}
		if cell := run.Cells[0]; cell.Verdict != c.want || !strings.Contains(cell.Summary, c.says) || len(cell.Ranks[0].Ops) > 0 {
			t.Errorf("%s: %s: %s", name, cell.Verdict, cell.Summary)
		}
	}
}
