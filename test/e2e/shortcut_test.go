package e2e

import (
	"encoding/json"
	"testing"

	"rankle/engine/record"
	"rankle/engine/run/runner"
	"rankle/test/testenv"
)

// Each line makes calls that differ in one fact. While an exception is handled, no call takes the ledger's shortcut.
const shortcutScript = `import sys
import torch
import torch.distributed as dist

dist.init_process_group("gloo")
other = dist.new_group()

def calls(size=2, dtype=torch.float32, op=dist.ReduceOp.SUM, group=None, async_op=False, stride=1):
    part, whole = torch.ones(size, dtype=dtype), torch.ones(2 * size, dtype=dtype)
    works = [dist.all_reduce(part.clone(), op, group, async_op)]
    works += [dist.all_gather_into_tensor(whole.clone(), part, group, async_op)]
    works += [dist.reduce_scatter_tensor(torch.ones(size * stride, dtype=dtype)[::stride], whole, op, group, async_op)]
    for work in works if async_op else ():
        work.wait()

def loop():
    for change in {}, {}, {"size": 3}, {"dtype": torch.int32}, {"op": dist.ReduceOp.MAX}, {"group": other}, {"async_op": True}, {"stride": 2}, {}:
        calls(**change)

try:
    1 / int(sys.argv[1])
except ZeroDivisionError:
    loop()
else:
    loop()
`

func TestTheLedgersShortcutRecordsWhatItsGeneralPathDoes(t *testing.T) {
	t.Parallel()
	testenv.Python(t)
	e := runner.New()
	defer e.Close()
	recorded := func(argument string) map[int64]string {
		request, ops := trialsRequest("s.py", shortcutScript), map[int64]string{}
		request.Args = []string{argument}
		run, err := e.Run(t.Context(), request, runner.Hooks{Quick: true, Emit: func(event record.Event) error {
			for _, op := range event.Ops {
				if op.Start, op.End = 0, 0; event.Rank == 0 {
					text, _ := json.Marshal(op)
					ops[op.ID] = string(text)
				}
			}
			return nil
		}})
		if err != nil || run.Verdict != record.Pass {
			t.Fatalf("%v, %+v", err, run)
		}
		return ops
	}
	general, quick := recorded("0"), recorded("1")
	if len(general) != len(quick) || len(general) < 9*3 {
		t.Fatalf("%d calls, and %d with the shortcut", len(general), len(quick))
	}
	for i := range general {
		if general[i] != quick[i] {
			t.Errorf("the shortcut gave\n%s\nfor\n%s", quick[i], general[i])
		}
	}
}
