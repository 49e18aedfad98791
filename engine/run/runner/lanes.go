package runner

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"rankle/engine/node/agent"
	"rankle/engine/node/stack"
	"rankle/engine/record"
	"rankle/stdlib"
)

// What the default number of lanes leaves to each trial on the CPU. A trial's ranks wait for each other much of the time.
const (
	fewestCores  = 4
	coresPerRank = 2.0 / 3
	bytesPerRank = 1 << 30
	mostLanes    = 32
	// lookAhead is how many results each lane may have waiting for one that is slow.
	lookAhead = 16
)

// Lane is one of several places in which trials run side by side. It has its own agents, and its own
// share of the stack's nodes and devices. The zero value is the whole machine.
type Lane struct{ Index, Of int }

// lane gives the engine that keeps a lane's agents.
func (e *Engine) lane(index int) *Engine {
	if index == 0 {
		return e
	}
	e.lanesMu.Lock()
	defer e.lanesMu.Unlock()
	for len(e.lanes) < index {
		e.lanes = append(e.lanes, &Engine{isLane: true})
	}
	return e.lanes[index-1]
}

// nodeGroups is how many trials of so many nodes fit on a stack. Under Slurm each would be a job of its own.
func nodeGroups(s record.Stack, nodes int) int {
	if s.Slurm != nil {
		return 1
	}
	return max(1, len(s.SSH)/nodes)
}

func (l Lane) stack(s record.Stack, nodes int) record.Stack {
	if groups := nodeGroups(s, nodes); groups > 1 {
		s.SSH = s.SSH[l.Index%groups*nodes:][:nodes]
	}
	return s
}

// devices gives the lane's share of those that a trial may use on each node. All is nil, as in a request.
func (l Lane) devices(chosen []int, visible, groups int) []int {
	sharers := (l.Of + groups - 1) / groups
	if len(chosen) == 0 && sharers > 1 {
		chosen = record.Numbers(visible)
	}
	if each := len(chosen) / max(sharers, 1); sharers > 1 && each > 0 {
		return chosen[l.Index/groups*each:][:each]
	}
	return chosen
}

// runsAlone reports whether only one trial may run at a time. A script may use a port or a file of its own choosing,
// and a job surely does.
func runsAlone(request record.Request, s record.Stack) bool {
	return request.Jobs == 1 || request.Job != nil || request.Hold || s.Slurm != nil || (request.Jobs == 0 && request.IsPython())
}

// Load is what one trial asks of a machine.
type Load struct {
	Ranks int
	// Waits says that the trials stand still for much of their time, as hangs do. Two then fit on any number of cores.
	Waits bool
}

// lanesOn gives how many trials may run at once on a stack that has started.
func lanesOn(request record.Request, s record.Stack, nodes []agent.Node, device string, load Load) int {
	if runsAlone(request, s) {
		return 1
	}
	node, perNode := nodes[0], cmp.Or(request.RanksPerNode, (load.Ranks+len(nodes)-1)/len(nodes))
	fit := 1
	if node.Cores >= fewestCores {
		fit = int(min(node.Cores, node.Cores/(coresPerRank*float64(perNode))))
	}
	if load.Waits {
		fit = max(fit, 2)
	}
	fit = min(fit, int(node.FreeMemory/(bytesPerRank*float64(perNode))))
	groups := nodeGroups(s, len(nodes))
	lanes := cmp.Or(request.Jobs, min(mostLanes, groups*max(1, fit)))
	if device != stdlib.CPU && (request.Jobs == 0 || !request.ShareGPU) {
		lanes = min(lanes, groups*max(1, cmp.Or(len(request.Devices), node.Count(device))/perNode))
	}
	return lanes
}

// Lanes gives how many runs like this one may be started side by side with Hooks.Lane.
func (e *Engine) Lanes(ctx context.Context, request record.Request, load Load) int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.countLanes(ctx, request, load)
}

func (e *Engine) countLanes(ctx context.Context, request record.Request, load Load) int {
	s, _ := stack.Default()
	if len(request.Stacks) > 0 {
		s = request.Stacks[0]
	}
	nodes, err := stack.Nodes(s, load.Ranks, request.RanksPerNode)
	if err != nil || runsAlone(request, s) {
		return 1
	}
	fleet, err := e.fleet(ctx, Lane{}.stack(s, nodes), nodes, request.Device, func(string) {})
	if err != nil {
		return 1
	}
	device, err := chooseDevice(ctx, fleet.Fleet, request.Device)
	if err != nil {
		return 1
	}
	return lanesOn(request, s, fleet.Nodes, device, load)
}

// NeedsConfirming reports whether other trials beside it could have brought an outcome about, by taking its time,
// its memory, a port or a driver. It then counts only if it is seen alone too.
func NeedsConfirming(outcome record.Outcome) bool {
	const shortStall = 5
	switch outcome.Verdict {
	case record.Timeout, record.OOM, record.DeviceLost, record.CouldNotRun:
		return true
	case record.Hang:
		return !outcome.Proved && slices.ContainsFunc(outcome.Ranks, func(r record.Rank) bool { return r.Still > 0 && r.Still < shortStall })
	}
	return slices.ContainsFunc(outcome.Ranks, func(r record.Rank) bool { return r.Signal == "SIGKILL" })
}

// Next is what becomes of the tasks that are left, after one's result has been taken.
type Next int

// The choices.
const (
	GoOn Next = iota
	// Drain starts no more, and still takes the results of those that have started.
	Drain
	// Abandon cancels those, and takes no more.
	Abandon
)

// SideBySide does count tasks on so many lanes, and gives their results to take in order. What a task emits reaches
// emit in the same order, as if each had waited for the one before. emit and take are never called at once.
func SideBySide[T any](ctx context.Context, lanes, count int, emit func(record.Event),
	task func(ctx context.Context, lane Lane, index int, emit func(record.Event)) T, take func(index int, result T) Next,
) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	free := make(chan int, lanes)
	for lane := range lanes {
		free <- lane
	}
	var started []*turn[T]
	var running sync.WaitGroup
	defer running.Wait()
	for index, next := 0, GoOn; len(started) > 0 || (next == GoOn && index < count); {
		var vacant <-chan int
		var first <-chan T
		if next == GoOn && index < count && len(started) < lanes*lookAhead {
			vacant = free
		}
		if len(started) > 0 {
			started[0].open(emit)
			first = started[0].result
		}
		select {
		case lane := <-vacant:
			t, number := &turn[T]{result: make(chan T, 1)}, index
			started, index = append(started, t), index+1
			running.Go(func() {
				t.result <- task(ctx, Lane{lane, lanes}, number, t.emit)
				free <- lane
			})
		case result := <-first:
			if next = max(next, take(index-len(started), result)); next == Abandon {
				cancel()
				return
			}
			started = started[1:]
		}
	}
}

// turn keeps a task's events until all before it have ended.
type turn[T any] struct {
	result chan T
	mu     sync.Mutex
	kept   []record.Event
	passOn func(record.Event)
}

func (t *turn[T]) emit(event record.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.passOn == nil {
		t.kept = append(t.kept, event)
	} else {
		t.passOn(event)
	}
}

func (t *turn[T]) open(passOn func(record.Event)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, event := range t.kept {
		passOn(event)
	}
	t.kept, t.passOn = nil, passOn
}
