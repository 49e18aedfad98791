package inspect

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"rankle/engine/record"
	"rankle/engine/record/problem"
	"rankle/engine/workflow/inspect/flight"
)

// dumpOf makes a dump in the recorder's JSON. A call is "GROUP SEQ STATE ELEMENTS NAME", where the
// state is done, open or retired. Group 0 has all ranks, and group 1 has ranks 1 and 2.
func dumpOf(backend string, world int, calls ...string) []byte {
	entries := []map[string]any{}
	for i, call := range calls {
		words := strings.SplitN(call, " ", 5)
		seq, _ := strconv.Atoi(words[1])
		elements, _ := strconv.Atoi(words[3])
		state := map[bool]string{true: "completed", false: "scheduled"}[words[2] == "done"]
		entries = append(entries, map[string]any{
			"record_id": i, "process_group": []string{words[0], ""}, "collective_seq_id": seq, "p2p_seq_id": seq,
			"profiling_name": backend + ":" + words[4], "state": state, "retired": words[2] != "open",
			"input_sizes": [][]int{{elements}}, "input_dtypes": []string{"Float"},
			"frames": []map[string]any{{"filename": "/env/site-packages/torch/x.py", "line": 1}, {"filename": "/job/train.py", "line": 10 + i}},
		})
	}
	all, _ := json.Marshal(slices.Collect(func(yield func(int) bool) {
		for rank := 0; rank < world && yield(rank); rank++ {
		}
	}))
	config := map[string]any{"0": map[string]any{"ranks": string(all)}, "1": map[string]any{"ranks": "[1, 2]"}}
	if backend == "gloo" {
		config = map[string]any{"": config["0"]}
	}
	data, _ := json.Marshal(map[string]any{"version": "2.10", "entries": entries, "pg_config": config})
	return data
}

func write(t *testing.T, dir, name string, data []byte) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestDumps(t *testing.T) {
	const first, second = "0 1 done 4 all_reduce", "0 2 open 4 all_reduce"
	for _, test := range []struct {
		name, backend string
		// ranks has each rank's calls, and nil for a rank without a dump.
		ranks    [][]string
		culprits []int
		want     string
	}{
		{"one is behind", "nccl", [][]string{{first, second}, {first}, {first, second}}, []int{1},
			"hang: rank 1 never joined all_reduce #2 (default group)"},
		{"one never began", "nccl", [][]string{{"0 1 open 4 broadcast"}, {"0 1 open 4 broadcast"}, {}}, []int{2}, "rank 2 never joined broadcast #1"},
		{"the host runs ahead", "nccl", [][]string{{first, second, "0 3 open 4 all_reduce"}, {first, second}, {first}}, []int{2}, "all_reduce #2"},
		{"a chain through a subgroup", "nccl", [][]string{{first, second}, {first, "1 1 open 4 all_gather"}, {first}}, []int{2}, "rank 2 never joined"},
		{"another call", "nccl", [][]string{{first, second}, {first, "0 2 open 1 all_reduce_barrier"}, {first, second}}, []int{1},
			"ranks 0, 2 called all_reduce at train.py:11; rank 1 called barrier"},
		{"another size, with no majority", "gloo", [][]string{{second}, {"0 2 open 8 all_reduce"}}, []int{0, 1}, "rank 1 passed 8 elements"},
		{"uneven all_to_all is no mismatch", "nccl", [][]string{{"0 1 open 4 all_to_all"}, {"0 1 open 9 all_to_all"}, {"0 1 open 4 all_to_all"}}, nil,
			"every member has issued it"},
		{"a missing dump", "nccl", [][]string{{first, second}, {first, second}, nil}, []int{2}, "rank 2 left no dump"},
		{"most dumps missing", "nccl", [][]string{{first, second}, nil, nil, nil}, nil, "may be among ranks 1-3"},
		{"a receive in place of a collective", "nccl", [][]string{{first, second}, {first, second}, {first, "0 1 open 4 recv 2<-0"}}, []int{0, 2}, "rank 2 never joined"},
		{"a cycle of receives", "nccl", [][]string{{"0 1 open 4 recv 0<-1"}, {"1 1 open 4 recv 0<-1"}, {"1 1 open 4 recv 1<-0"}}, []int{1, 2}, "each other's messages"},
		{"a finished batch", "nccl", [][]string{{"0 1 open 4 send 0->1", "0 1 done 0 coalesced"}, {"0 1 open 4 recv 1<-0", "0 1 done 0 coalesced"}, {first}}, nil,
			"could_not_run: the dumps show no call"},
		{"xccl retires at once", "xccl", [][]string{{"0 1 retired 4 all_reduce", "0 2 retired 4 all_reduce"}, {"0 1 retired 4 all_reduce"},
			{"0 1 retired 4 all_reduce", "0 2 retired 4 all_reduce"}}, []int{1}, "rank 1 never joined all_reduce #2"},
		{"xccl, as many calls but other ones", "xccl", [][]string{{"0 1 retired 4 all_reduce", "0 2 retired 4 all_reduce"},
			{"0 1 retired 4 broadcast", "0 2 retired 4 all_reduce"}, {"0 1 retired 4 all_reduce", "0 2 retired 4 all_reduce"}}, []int{1},
			"hang: the ranks make different calls as collective #1 (default group): ranks 0, 2 called all_reduce at train.py:10; rank 1 called broadcast"},
		{"xccl, another size in a subgroup", "xccl", [][]string{{"0 1 retired 4 all_reduce"}, {"1 1 retired 4 all_reduce", "0 1 retired 4 all_reduce"},
			{"1 1 retired 8 all_reduce", "0 1 retired 4 all_reduce"}}, []int{1, 2}, "rank 2 passed 8 elements"},
		{"xccl, both receive", "xccl", [][]string{{"0 1 retired 4 recv 0<-1"}, {"0 1 retired 4 recv 1<-0"}}, []int{0, 1}, "each other's messages"},
		{"xccl, all matched", "xccl", [][]string{{"0 1 retired 4 all_reduce", "0 1 retired 4 send 0->1"}, {"0 1 retired 4 all_reduce", "0 1 retired 4 recv 1<-0"}}, nil,
			"could_not_run: the dumps show no call"},
		{"gloo retires late", "gloo", [][]string{{"0 1 retired 4 all_reduce", second}, {"0 1 open 4 all_reduce"}, {"0 1 retired 4 all_reduce", second}}, []int{1},
			"rank 1 never joined all_reduce #2"},
		{"gloo after its timeout", "gloo", [][]string{{"0 1 retired 4 all_reduce", "0 2 retired 4 all_reduce"}, {"0 1 retired 4 all_reduce"}}, []int{1}, "never joined"},
		{"a healthy job, dumped at different moments", "nccl", [][]string{{first, second}, {first}, {first, "0 2 done 4 all_reduce", "0 3 done 4 all_reduce"}}, nil,
			"could_not_run: the dumps are of different moments"},
		{"all done", "nccl", [][]string{{first}, {first}, {first}}, nil, "could_not_run: the dumps show no call"},
		{"the recorder was off", "nccl", [][]string{{}, {}, {}}, nil, "TORCH_FR_BUFFER_SIZE"},
	} {
		dir := t.TempDir()
		for rank, calls := range test.ranks {
			if calls != nil {
				write(t, dir, fmt.Sprint("trace_", rank), dumpOf(test.backend, len(test.ranks), calls...))
			}
		}
		run, err := Dumps(t.Context(), "id", []string{dir})
		if err != nil {
			t.Fatal(test.name, err)
		}
		cell := run.Cells[0]
		got := fmt.Sprintf("%s: %s", cell.Verdict, cell.Summary)
		if !strings.Contains(got, test.want) || !slices.Equal(cell.Culprits, test.culprits) || cell.Proved {
			t.Errorf("%s: got %q and %v, want %q and %v", test.name, got, cell.Culprits, test.want, test.culprits)
		}
	}
}

func TestWhatCouldNotBeReadIsNamed(t *testing.T) {
	dir := t.TempDir()
	if _, err := Dumps(t.Context(), "id", []string{dir}); problem.Code(err) != problem.ExitUsage {
		t.Errorf("an empty folder: %v", err)
	}
	dump := dumpOf("nccl", 3, "0 1 open 4 all_reduce")
	write(t, dir, "trace_0.json", dump)
	write(t, dir, "trace_1.json", dump)
	write(t, dir, "trace_2", []byte("\x80\x02cbuiltins\nprint\n)R."))
	write(t, dir, "stdout_1.log", []byte("step 1\n"))
	if err := syscall.Mkfifo(filepath.Join(dir, "trigger_0.pipe"), 0o600); err != nil {
		t.Fatal(err)
	}
	run, err := Dumps(t.Context(), "id", []string{dir})
	if err != nil {
		t.Fatal(err)
	}
	notices := strings.Join(run.Cells[0].Notices, "\n")
	for _, want := range []string{"no dump of rank 2", "runs no code", "not a Flight Recorder dump", "not a regular file"} {
		if !strings.Contains(notices, want) {
			t.Errorf("no %q in:\n%s", want, notices)
		}
	}
	if state := run.Cells[0].Ranks[2].State; state != record.Unseen {
		t.Errorf("the rank without a dump is %s", state)
	}
	write(t, dir, "other_job_1", dump)
	if _, err := Dumps(t.Context(), "id", []string{dir}); err == nil || !strings.Contains(err.Error(), "both dumps of rank 1") {
		t.Errorf("two jobs in one folder: %v", err)
	}
}

func FuzzDumps(f *testing.F) {
	f.Add(dumpOf("nccl", 3, "0 1 done 4 all_reduce", "1 1 open 4 recv 0<-1"), dumpOf("gloo", 3, "0 1 open 4 barrier"))
	f.Add([]byte("\x80\x02}(X\x07\x00\x00\x00versionK\x01X\x07\x00\x00\x00entries]q\x00h\x00au."), dumpOf("xccl", 2, "0 1 retired 4 coalesced"))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		dumps := map[int]*flight.Dump{}
		for rank, data := range [][]byte{first, second} {
			if dump, err := flight.Parse(data); err == nil {
				dumps[rank] = dump
			}
		}
		if len(dumps) == 0 {
			return
		}
		outcome := diagnoseDumps("", dumps).outcome
		if outcome.Summary == "" || slices.ContainsFunc(outcome.Culprits, func(rank int) bool { return rank >= len(outcome.Ranks) }) {
			t.Errorf("%q blames %v of %d ranks", outcome.Summary, outcome.Culprits, len(outcome.Ranks))
		}
	})
}
