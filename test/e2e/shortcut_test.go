package e2e

import (
	"encoding/json"
	"testing"

	"rankle/engine/record"
	"rankle/engine/run/runner"
	"rankle/test/testenv"
)

// The same lines make calls that differ in one fact. While an exception is handled, no call takes a shortcut.
const shortcutScript = `import _thread, sys
import torch
import torch.distributed as dist
from torch.distributed.fsdp import fully_shard

def reduce(size=2, dtype=torch.float32, op=dist.ReduceOp.SUM, group=None, async_op=False, stride=1):
    work = dist.all_reduce(torch.ones(size * stride, dtype=dtype)[::stride], op, group, async_op)
    if async_op:
        work.wait()

def reductions():
    other = dist.new_group()
    for change in {}, {}, {"size": 3}, {"dtype": torch.int32}, {"op": dist.ReduceOp.MAX}, {"group": other}, {"async_op": True}, {"stride": 2}, {}:
        reduce(**change)

exec("def run(begun, work, done, n):\n begun.acquire()\n try: 1 / n\n except Exception: work()\n else: work()\n done.release()")

def on_native_thread(loss):
    """Leaves no frame of this file on the thread, as a device's backward pass does."""
    begun, done = _thread.allocate_lock(), _thread.allocate_lock()
    begun.acquire(), done.acquire()
    _thread.start_new_thread(run, (begun, loss.backward, done, int(sys.argv[1])))
    return begun, done

def training():
    model = torch.nn.Sequential(*(torch.nn.Linear(4, 4) for _ in range(3)))
    for part in (*model, model):
        fully_shard(part)
    optimizer, x = torch.optim.SGD(model.parameters()), torch.ones(4)
    for step in range(8):
        if step == 2:
            loss = model(x).sum()
        else:
            loss = model(x).mean()
        if step < 3:
            loss.backward()
        elif step == 5:
            begun, done = on_native_thread(loss); begun.release(); done.acquire()
        else:
            begun, done = on_native_thread(loss); begun.release(); done.acquire()
        if step == 6:
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()

dist.init_process_group("gloo")
try:
    1 / int(sys.argv[1])
except ZeroDivisionError:
    reductions(), training()
else:
    reductions(), training()
`

func TestTheLedgersShortcutsRecordWhatItsGeneralPathDoes(t *testing.T) {
	t.Parallel()
	testenv.Python(t)
	e := runner.New()
	defer e.Close()
	recorded := func(argument string) map[int64]string {
		request, ops := trialsRequest("s.py", shortcutScript), map[int64]string{}
		request.Args = []string{argument}
		run, err := e.Run(t.Context(), request, runner.Hooks{Quick: true, Emit: func(event record.Event) error {
			for _, op := range event.Ops {
				if op.Start, op.End, op.WaitAt = 0, 0, nil; event.Rank == 0 {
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
	if len(general) != len(quick) || len(general) < 9+8*6 {
		t.Fatalf("%d calls, and %d with the shortcuts", len(general), len(quick))
	}
	for id := range general {
		if general[id] != quick[id] {
			t.Errorf("a shortcut gave\n%s\nfor\n%s", quick[id], general[id])
		}
	}
}
