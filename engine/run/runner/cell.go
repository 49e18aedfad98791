package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"rankle/engine/judge/evidence"
	"rankle/engine/judge/matrix"
	"rankle/engine/record"
	"rankle/engine/record/problem"
	"rankle/stdlib"
	"rankle/stdlib/variables"
)

// cellRun is one cell in progress.
type cellRun struct {
	*running
	*plannedCell
	index  int
	fleet  *keptFleet
	shared bool
	// devices are those that its ranks may use, or nil for all.
	devices []int
	// ownRanks is set once a script has shown that it must run as a command.
	ownRanks bool
	notices  []string
	tally    tally
}

func (r *running) runCell(ctx context.Context, index int, planned *plannedCell) {
	began := time.Now()
	c := &cellRun{running: r, plannedCell: planned, index: index}
	c.tally, c.Cell.DeviceEvents = tally{mode: r.planner.request.Start}, r.planner.request.DeviceEvents
	if r.planner.request.Job != nil {
		c.tally.mode = record.StartCold
	}
	outcome := c.run(ctx)
	if c.fleet != nil {
		c.fleet.used = time.Now()
	}
	for _, notice := range slices.Concat(outcome.Notices, c.tally.notices(), matrix.NodesDiffer(c.Cell.Fingerprints)) {
		c.notice("%s", notice)
	}
	if len(outcome.Ranks) > 0 { // A job may have made other worlds too.
		c.Cell.World = len(outcome.Ranks)
	}
	if c.hooks.Lane.Of > 1 {
		c.Cell.SideBySide = record.Tally{Trials: c.Cell.Trials, Failed: c.Cell.Failed}
	}
	if outcome.Verdict == record.Pass {
		c.Cell.Caveat = caveat(ctx, c.Scenario, c.Cell.Device)
		outcome.Summary = c.Cell.WithCaveat(outcome.Summary)
	}
	outcome.Notices = append([]string{}, c.notices...)
	c.Cell.Outcome, c.Cell.Seconds = outcome, time.Since(began).Seconds()
	c.announce()
}

func (c *cellRun) run(ctx context.Context) record.Outcome {
	switch err := c.prepare(ctx); {
	case errors.Is(err, errNotForThisDevice):
		outcome := emptyOutcome(record.Skipped)
		outcome.Summary = fmt.Sprintf("the scenario requires %s, and this stack runs on %s", c.Scenario.Requires, c.Cell.Device)
		return outcome
	case err != nil:
		return notRun(ctx, err)
	}
	c.noteSettings()
	c.announce()
	return c.repeat(ctx)
}

var errNotForThisDevice = errors.New("the scenario requires another device")

// prepare starts the cell's agents, and gives each rank its place.
func (c *cellRun) prepare(ctx context.Context) (err error) {
	if err = ctx.Err(); err == nil {
		c.fleet, err = c.engine.bind(ctx, c.planner, c.plannedCell, c.hooks.Lane, c.status)
	}
	request := c.planner.request
	switch {
	case err != nil:
		return err
	case !stdlib.Satisfies(c.Cell.Device, c.Scenario.Requires):
		return errNotForThisDevice
	case request.Job != nil:
		c.shared = request.ShareGPU && c.Cell.Device != stdlib.CPU
		return nil
	case c.Cell.Device != stdlib.CPU:
		request.Devices = c.hooks.Lane.devices(request.Devices, c.fleet.Nodes[0].Count(c.Cell.Device), nodeGroups(c.Stack, len(c.fleet.Nodes)))
	}
	c.devices = request.Devices
	c.Cell.Placement, c.shared, err = place(request, c.Cell.World, c.Cell.Device, c.fleet.Nodes)
	return err
}

// repeat runs the trials, and gives the outcome that stands for them.
func (c *cellRun) repeat(ctx context.Context) record.Outcome {
	c.tally.planned = c.Cell.Planned
	lanes := 1
	if c.mayFanOut() {
		lanes = lanesOn(c.planner.request, c.Stack, c.fleet.Nodes, c.Cell.Device, Load{Ranks: c.Cell.World})
	}
	if lanes > 1 && c.tally.mode == record.StartAuto && c.Cell.Planned > lanes*fewWarm && c.Cell.Device == stdlib.CPU && c.confinement() == nil {
		c.warmLanes(ctx, lanes)
	}
	var last *record.Outcome
	for number := 0; last == nil; {
		start, more := c.tally.next()
		take := func(outcome record.Outcome, beside bool) bool {
			last, number = c.count(number, start, beside, outcome), number+1
			return last != nil
		}
		switch {
		case !more:
			return c.outcomeSoFar()
		case lanes > 1 && !c.ownRanks && c.tally.mayRunBeside(start) && c.isWorthLanes(start):
			c.runBeside(ctx, lanes, number, start, func(outcome record.Outcome) bool { return take(outcome, true) })
			if last == nil && c.fleet.Err() != nil {
				if err := c.prepare(ctx); err != nil {
					return c.cutShort(notRun(ctx, err))
				}
			}
		default:
			if err := c.checkHealth(ctx); err != nil {
				return c.cutShort(notRun(ctx, err))
			}
			outcome, held := c.runTrial(ctx, number, start)
			if !take(outcome, false) && held {
				return c.Cell.Outcome
			}
		}
	}
	return *last
}

// So few warm trials end before a new lane has imported torch.
const fewWarm = 16

func (c *cellRun) isWorthLanes(start record.Start) bool {
	return c.tally.left() > fewWarm || (c.tally.left() > 1 && (start == record.StartCold || c.planner.request.Jobs > 1 || c.Cell.Failed > 0))
}

// count takes a trial's outcome into the cell. It gives the cell's own outcome if that ends it, and else nil.
func (c *cellRun) count(number int, start record.Start, beside bool, outcome record.Outcome) *record.Outcome {
	for _, notice := range outcome.Notices {
		c.notice("%s", notice)
	}
	if !outcome.Verdict.Counts() {
		if outcome.Verdict == record.CouldNotRun && (c.tally.giveUpBeside(beside, outcome.Summary) || (c.fleet.Err() == nil && c.tally.giveUpWarm(start, outcome.Summary))) {
			return nil
		}
		c.Cell.Shown = number
		return new(c.cutShort(outcome))
	}
	if outcome.Verdict.Failed() && c.Cell.Planned > 1 && c.tally.isNew(outcome) && (!beside || !NeedsConfirming(outcome)) {
		c.emitForRun(record.Event{Kind: record.EventFailure, Cell: c.index, Trial: number, Outcome: &outcome})
	}
	c.tally.add(number, start, beside, outcome)
	if c.tally.describe(&c.Cell); c.hooks.Enough != nil && c.hooks.Enough(&c.Cell) {
		return new(c.Cell.Outcome)
	}
	return nil
}

func (c *cellRun) outcomeSoFar() record.Outcome {
	c.tally.describe(&c.Cell)
	return c.Cell.Outcome
}

// cutShort gives the cell's outcome when a trial said nothing. A failure seen before it still stands.
func (c *cellRun) cutShort(last record.Outcome) record.Outcome {
	if c.Cell.Failed == 0 {
		return last
	}
	c.Cell.Interrupted = last.Verdict == record.Interrupted
	c.notice("stopped after %d of %d trials: %s", c.Cell.Trials, c.Cell.Planned, last.Summary)
	return c.outcomeSoFar()
}

// notRun turns an error of rankle or of the machine into an outcome that says nothing of the bug.
func notRun(ctx context.Context, err error) record.Outcome {
	if ctx.Err() != nil {
		outcome := emptyOutcome(record.Interrupted)
		outcome.Summary = "the run was stopped before this cell had finished"
		return outcome
	}
	outcome := emptyOutcome(record.CouldNotRun)
	outcome.Summary, outcome.Mistake = err.Error(), problem.Code(err) == problem.ExitUsage
	if hint := problem.Hint(err); hint != "" {
		outcome.Details = []string{hint}
	}
	return outcome
}

func (c *cellRun) noteSettings() {
	notices := slices.Concat(c.Cell.Program.Notices, c.missed)
	if c.hooks.ReplayOf != "" {
		notices = append(notices, c.carrying...)
	}
	for _, notice := range notices {
		c.notice("%s", notice)
	}
	torch := c.fleet.Nodes[0].Torch
	set := maps.Clone(c.Cell.Env)
	for name, value := range c.Cell.FromShell() {
		// A shell holds settings for other devices as a matter of course.
		if variables.NoEffect(name, &value, c.Cell.Device, "") == "" {
			set[name] = &value
		}
	}
	for _, name := range slices.Sorted(maps.Keys(set)) {
		value := set[name]
		if why := variables.NoEffect(name, value, c.Cell.Device, torch); why != "" {
			c.Cell.Inert = append(c.Cell.Inert, name)
			if value != nil {
				c.notice("%s has no effect here: %s", name, why)
			}
		}
	}
	if gpu := passedOver(c.fleet.Nodes); gpu != "" && c.Cell.Device == stdlib.CPU && c.planner.request.Device == "" {
		c.notice("%s", gpu)
	}
	if c.shared {
		c.notice("ranks share a GPU, which changes the transport between them")
	}
	if c.planner.request.Bare {
		c.notice("--bare was on: the ranks were judged from outside, with no record of their calls or their memory")
	}
	if c.planner.request.Debug {
		c.notice("--debug was on: the logs of %s may change timing", c.Cell.Backend)
	}
}

func (c *cellRun) notice(format string, args ...any) {
	c.notices = evidence.AddNotice(c.notices, fmt.Sprintf(format, args...))
}

func (c *cellRun) status(text string) {
	c.emitForRun(record.Event{Kind: record.EventStatus, Cell: c.index, Text: text})
}

func (c *cellRun) announce() {
	snapshot := c.Cell
	c.emitForRun(record.Event{Kind: record.EventCell, Cell: c.index, CellState: &snapshot})
}
