package runner

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"rankle/engine/node/agent"
	"rankle/engine/record"
	"rankle/stdlib"
)

// onLane gives the run as one lane sees it.
func (r *running) onLane(lane Lane, emit func(record.Event)) *running {
	own, planner := *r, *r.planner
	planner.known = maps.Clone(planner.known)
	own.engine, own.planner, own.hooks.Lane = r.engine.lane(lane.Index), &planner, lane
	own.hooks.Emit = func(event record.Event) error {
		emit(event)
		return nil
	}
	return &own
}

// mayFanOut is false in a lane, under the debugger, and while the ranks are recorded.
func (r *running) mayFanOut() bool {
	return r.hooks.Lane.Of <= 1 && r.hooks.Commands == nil && r.hooks.Recorded == nil
}

// runCells runs the cells side by side where each has too few trials to fill the lanes, and else one after another.
func (r *running) runCells(ctx context.Context, cells []*plannedCell) {
	lanes := 1
	if len(cells) > 1 && r.mayFanOut() && r.hooks.Enough == nil {
		lanes = r.lanesForCells(ctx, cells)
	}
	for next := 0; next < len(cells); {
		if lanes == 1 {
			r.runCell(ctx, next, cells[next])
			next++
			continue
		}
		rest, first, base := cells[next:], next, *r
		SideBySide(ctx, lanes, len(rest), r.emit, func(ctx context.Context, lane Lane, i int, emit func(record.Event)) *plannedCell {
			own := *rest[i]
			base.onLane(lane, emit).runCell(ctx, first+i, &own)
			return &own
		}, func(i int, ran *plannedCell) Next {
			if NeedsConfirming(ran.Cell.Outcome) && !ran.Cell.Mistake && ctx.Err() == nil {
				return Abandon
			}
			cells[next], next = ran, next+1
			return GoOn
		})
		lanes = 1 // What is left begins with a cell that must be seen alone.
	}
}

func (r *running) lanesForCells(ctx context.Context, cells []*plannedCell) int {
	first, ranks := *cells[0], 0
	for _, planned := range cells {
		if ranks = max(ranks, planned.Cell.World); planned.Stack.Slurm != nil || (planned.Stack.Name != first.Stack.Name && !isLocal(planned.Stack)) {
			return 1
		}
	}
	request := r.planner.request
	request.Stacks = []record.Stack{first.Stack}
	lanes := r.engine.countLanes(ctx, request, Load{Ranks: ranks})
	if first.Cell.Planned >= lanes {
		return 1
	}
	return min(lanes, len(cells))
}

// judgedTrial is a trial that ran on a lane.
type judgedTrial struct {
	record.Outcome
	notices []string
}

// cellOn gives a cell as one lane sees it.
func (r *running) cellOn(lane Lane, planned plannedCell, index int, start record.Start, emit func(record.Event)) *cellRun {
	own := &cellRun{running: r.onLane(lane, emit), plannedCell: &planned, index: index, tally: tally{mode: start}}
	if planned.Cell.Device == stdlib.CPU { // Otherwise each lane would import torch to look for a GPU.
		own.planner.request.Device = stdlib.CPU
	}
	return own
}

// warmLanes has each lane import torch while the first, cold trial does. A lane that cannot start says so when it is used.
func (c *cellRun) warmLanes(ctx context.Context, lanes int) {
	var starting sync.WaitGroup
	defer starting.Wait()
	for index := range lanes {
		own := c.cellOn(Lane{index, lanes}, *c.plannedCell, c.index, record.StartWarm, func(record.Event) {})
		starting.Go(func() {
			if own.prepare(ctx) == nil {
				own.fleet.Send("warm", agent.Fields{"device": stdlib.CPU, "env": own.Env, "bare": own.planner.request.Bare})
			}
		})
	}
}

// runBeside runs the cell's next trials side by side, for as long as the tally allows that. take is as in repeat.
func (c *cellRun) runBeside(ctx context.Context, lanes, first int, start record.Start, take func(record.Outcome) (ended bool)) {
	count := c.tally.left()
	lanes = min(lanes, count)
	base, planned, prepared := *c.running, *c.plannedCell, make([]*cellRun, lanes)
	SideBySide(ctx, lanes, count, c.emit, func(ctx context.Context, lane Lane, i int, emit func(record.Event)) judgedTrial {
		own := prepared[lane.Index]
		if own == nil {
			own = base.cellOn(lane, planned, c.index, start, emit)
			if err := own.prepare(ctx); err != nil {
				return judgedTrial{Outcome: notRun(ctx, err)}
			}
			prepared[lane.Index] = own
		}
		own.hooks.Emit = func(event record.Event) error {
			emit(event)
			return nil
		}
		if err := own.checkHealth(ctx); err != nil {
			return judgedTrial{Outcome: notRun(ctx, err)}
		}
		outcome, _ := own.runTrial(ctx, first+i, start)
		own.fleet.used = time.Now()
		return judgedTrial{outcome, slices.Clone(own.notices)}
	}, func(_ int, trial judgedTrial) Next {
		trial.Notices = append(trial.Notices, trial.notices...)
		switch {
		case take(trial.Outcome):
			return Abandon
		case !c.tally.mayRunBeside(start):
			return Drain
		}
		return GoOn
	})
}
