package runner

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"rankle/engine/node/agent"
	"rankle/engine/record"
)

func TestResultsAndEventsKeepTheirOrder(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 1))
		lanes, count, last := 1+random.IntN(5), random.IntN(60), random.IntN(80)
		pauses, ending := random.Perm(count), []Next{Drain, Abandon}[seed%2]
		var heard, want []string
		busy := make([]atomic.Bool, lanes)
		SideBySide(t.Context(), lanes, count, func(e record.Event) { heard = append(heard, e.Text) },
			func(_ context.Context, lane Lane, i int, emit func(record.Event)) int {
				if busy[lane.Index].Swap(true) {
					t.Errorf("lane %d has two tasks", lane.Index)
				}
				defer busy[lane.Index].Store(false)
				emit(record.Event{Text: fmt.Sprint("began ", i)})
				time.Sleep(time.Duration(pauses[i]) * 10 * time.Microsecond)
				emit(record.Event{Text: fmt.Sprint("ended ", i)})
				return i
			}, func(i, result int) Next {
				if heard = append(heard, fmt.Sprint("took ", i, result)); i == last {
					return ending
				}
				return GoOn
			})
		for i := range len(heard) / 3 {
			want = append(want, fmt.Sprint("began ", i), fmt.Sprint("ended ", i), fmt.Sprint("took ", i, i))
		}
		if taken, due := len(want)/3, min(count, last+1); !slices.Equal(heard, want) || taken < due || (ending == Abandon && taken > due) {
			t.Errorf("seed %d, with %d due: %q", seed, due, heard)
		}
	}
}

func TestLanesShareNoDeviceAndNoNode(t *testing.T) {
	node := agent.Node{Cores: 16, FreeMemory: 100 << 30, Devices: map[string]int{"cuda": 8}}
	small, poor := node, node
	small.Cores, poor.FreeMemory = 2, 5<<30
	script, hosts := record.Sources{Main: "a.py"}, record.Stack{SSH: []string{"a", "b"}}
	for want, c := range map[string]struct {
		request record.Request
		stack   record.Stack
		node    agent.Node
		device  string
		waits   bool
	}{
		"2 ":                            {node: small, device: "cpu", waits: true},
		"1 [4 5]":                       {request: record.Request{Devices: []int{4, 5}}, node: small, device: "cuda", waits: true},
		"12":                            {node: node, device: "cpu"},
		"1":                             {node: small, device: "cpu"},
		"2":                             {node: poor, device: "cpu"},
		"1 ":                            {request: record.Request{Sources: script}, node: node, device: "cpu"},
		"3":                             {request: record.Request{Sources: script, Jobs: 3}, node: small, device: "cpu"},
		"4 [0 1] [2 3] [4 5] [6 7]":     {node: node, device: "cuda"},
		"2 [7 6] [1 0]":                 {request: record.Request{Devices: []int{7, 6, 1, 0, 3}, Jobs: 9}, node: node, device: "cuda"},
		"1 [2 3]":                       {request: record.Request{Devices: []int{2, 3}}, node: node, device: "cuda"},
		"4 a[0 1] b[0 1] a[2 3] b[2 3]": {request: record.Request{Devices: []int{0, 1, 2, 3}, RanksPerNode: 2}, stack: hosts, node: node, device: "cuda"},
	} {
		lanes := lanesOn(c.request, c.stack, []agent.Node{c.node}, c.device, Load{Ranks: 2, Waits: c.waits})
		got := fmt.Sprint(lanes)
		for index := 0; index < lanes && c.device != "cpu"; index++ {
			lane := Lane{index, lanes}
			got += " " + strings.Join(lane.stack(c.stack, 1).SSH, "") + fmt.Sprint(lane.devices(c.request.Devices, 8, nodeGroups(c.stack, 1)))
		}
		if got != strings.TrimSpace(want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTrialsSideBySideAreCheckedAgainstThoseAlone(t *testing.T) {
	pass, late := record.Outcome{Verdict: record.Pass}, record.Outcome{Verdict: record.Timeout, Signature: "timeout"}
	wrong := record.Outcome{Verdict: record.WrongValue, Signature: "wrong"}
	for name, c := range map[string]struct {
		// fails tells which trials give the failure.
		failure         record.Outcome
		fails           func(number int, beside bool) bool
		failed, besides int
		notice          string
	}{
		"all pass":                      {pass, func(int, bool) bool { return true }, 0, 99, ""},
		"load causes one timeout":       {late, func(n int, beside bool) bool { return n == 50 }, 0, 50, "never alone"},
		"a timeout comes alone too":     {late, func(n int, _ bool) bool { return n%10 == 5 }, 10, 89, ""},
		"load causes every wrong value": {wrong, func(_ int, beside bool) bool { return beside }, 0, 2, "against 0 of 8 alone"},
		"a rare wrong value":            {wrong, func(n int, _ bool) bool { return n == 50 }, 1, 99, "came only in trials that ran side by side"},
	} {
		counts, cell := tally{mode: record.StartWarm, planned: 100}, record.Cell{}
		for number := 0; ; number++ {
			start, more := counts.next()
			if !more {
				break
			}
			outcome, beside := pass, counts.mayRunBeside(start)
			if c.fails(number, beside) {
				outcome = c.failure
			}
			counts.add(number, start, beside, outcome)
		}
		counts.describe(&cell)
		notices := strings.Join(counts.notices(), "; ")
		if cell.Trials != 100 || cell.Failed != c.failed || cell.SideBySide.Trials != c.besides || !strings.Contains(notices, c.notice) || (notices == "") != (c.notice == "") {
			t.Errorf("%s: %d of %d failed, %d side by side: %s", name, cell.Failed, cell.Trials, cell.SideBySide.Trials, notices)
		}
	}
}
