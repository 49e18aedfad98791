package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"rankle/engine/node/stack"
	"rankle/engine/record"
	"rankle/engine/run/runner"
	"rankle/test/testenv"
)

// Each rank forks a helper, and prints the pids of its family: for rank 0 that has the keeper too.
// GNU's OpenMP keeps no file, so the rank and its helper make sure of having one.
const leftoversScript = `import os, sys, time
import torch
import torch.distributed as dist

dist.init_process_group("gloo")
helper = os.fork()
if helper == 0:
    time.sleep(600)
for pid in (os.getpid(), helper):
    open(f"/dev/shm/__KMP_REGISTERED_LIB_{pid}_{os.getuid()}", "a").close()
print("family", os.getpid(), os.getppid(), open(f"/proc/self/task/{os.getpid()}/children").read(), flush=True)
dist.barrier()
if sys.argv[1] == "hang":
    dist.recv(torch.ones(1), 1 - dist.get_rank())
if sys.argv[1] == "wait":
    print("waiting", flush=True)
    time.sleep(600)
`

func TestNoProcessLeavesItsOpenMPFile(t *testing.T) {
	t.Parallel()
	testenv.Python(t)
	e := runner.New()
	defer e.Close()
	var pids []int
	for _, test := range []struct {
		ending string
		want   record.Verdict
	}{{"pass", record.Pass}, {"hang", record.Hang}, {"wait", record.CouldNotRun}} {
		request := trialsRequest("family.py", leftoversScript)
		request.Args = []string{test.ending}
		printed, rank := "", 0
		run, err := e.Run(context.Background(), request, runner.Hooks{Quick: true, Emit: func(event record.Event) error {
			switch event.Kind {
			case record.EventSpawn:
				rank = event.Spawn.PID
			case record.EventOutput:
				printed += event.Text
				if parent := trialsParent(rank); parent != 0 && strings.Count(printed, "waiting") == 2 && strings.Contains(event.Text, "waiting") {
					return syscall.Kill(parent, syscall.SIGKILL)
				}
			}
			return nil
		}})
		if err != nil || run.Verdict != test.want {
			t.Fatalf("%s: %v, %+v", test.ending, err, run)
		}
		for _, family := range regexp.MustCompile(`family[ \d]+`).FindAllString(printed, -1) {
			for _, number := range regexp.MustCompile(`\d+`).FindAllString(family, -1) {
				pid, _ := strconv.Atoi(number)
				pids = append(pids, pid)
			}
		}
	}
	e.Close()
	if len(pids) < 3*6 {
		t.Fatalf("only the processes %v were seen", pids)
	}
	for _, pid := range pids {
		if _, err := os.Stat(fmt.Sprintf("/dev/shm/__KMP_REGISTERED_LIB_%d_%d", pid, os.Getuid())); err == nil {
			t.Errorf("process %d of %v left its file", pid, pids)
		}
	}
}

func TestOnlyAnAbandonedEmptyOpenMPFileIsRemoved(t *testing.T) {
	t.Parallel()
	const beyondAnyPid = 1 << 23
	files := []struct {
		text string
		age  time.Duration
		kept bool
	}{{"", time.Hour, false}, {"", -time.Hour, true}, {"registered", time.Hour, true}}
	path := func(i int) string {
		return fmt.Sprintf("/dev/shm/__KMP_REGISTERED_LIB_%d_%d", (i+1)*beyondAnyPid+os.Getpid(), os.Getuid())
	}
	for i, file := range files {
		defer os.Remove(path(i))
		if err := errors.Join(os.WriteFile(path(i), []byte(file.text), 0o600), os.Chtimes(path(i), time.Time{}, time.Now().Add(-file.age))); err != nil {
			t.Fatal(err)
		}
	}
	e := runner.New()
	defer e.Close()
	if lanes := e.Lanes(t.Context(), record.Request{Device: "cpu", Jobs: 2, Stacks: []record.Stack{stack.ForPython(testenv.Python(t))}}, runner.Load{Ranks: 2}); lanes != 2 {
		t.Fatal("no agent has started")
	}
	for i, file := range files {
		if _, err := os.Stat(path(i)); (err == nil) != file.kept {
			t.Errorf("%+v: %v", file, err)
		}
	}
}

// Rank 0's only child is the keeper of the store.
const keeperlessScript = `import os, signal, sys
import torch.distributed as dist

dist.init_process_group("gloo")
dist.barrier()
for child in open(f"/proc/self/task/{os.getpid()}/children").read().split():
    os.kill(int(child), signal.SIGKILL)
    os.waitid(os.P_PID, int(child), os.WEXITED | os.WNOWAIT)
dist.barrier()
exec(sys.argv[1])
`

func TestAStoreThatHasDiedIsNotTheLibrarysFault(t *testing.T) {
	t.Parallel()
	testenv.Python(t)
	e := runner.New()
	defer e.Close()
	for ending, want := range map[string]record.Verdict{"dist.new_group()": record.CouldNotRun, "if dist.get_rank() == 0: raise RuntimeError": record.Error, "pass": record.Pass} {
		request := trialsRequest("s.py", keeperlessScript)
		request.Args = []string{ending}
		run, err := e.Run(t.Context(), request, runner.Hooks{Quick: true})
		if err != nil {
			t.Fatal(err)
		}
		if cell := run.Cells[0]; cell.Verdict != want || (want == record.CouldNotRun) != strings.Contains(cell.Summary, "store has ended") {
			t.Errorf("%s gave %s: %s", ending, cell.Verdict, cell.Summary)
		}
	}
}
