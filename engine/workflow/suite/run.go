package suite

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"rankle/engine/node/stack"
	"rankle/engine/record"
	"rankle/engine/record/problem"
	"rankle/engine/run/runner"
)

// Runner runs built-in scenarios with the user's flags.
type Runner struct {
	// Start runs and stores them on Engine.
	Engine *runner.Engine
	Start  runner.Start
	// Trying is told of each scenario before it runs.
	Trying func(number, of int, name string)
}

// Choose gives the bugs with these names, or all of them for none.
func Choose(names []string) ([]Entry, error) {
	if len(names) == 0 {
		return Bugs(), nil
	}
	var bugs []Entry
	for _, name := range names {
		entry, found := Find(name)
		if !found || entry.Symptoms == nil {
			return nil, problem.Usage("the library has no bug named %q", name).WithHint("`rankle suite --list` names them")
		}
		bugs = append(bugs, entry)
	}
	return bugs, nil
}

// Survey runs the bugs on each of the request's stacks, and compares their verdicts with the recorded ones.
func (r Runner) Survey(ctx context.Context, base record.Request, bugs []Entry, recorded Outcomes) ([]*Survey, error) {
	stacks, err := stacksOf(base)
	var surveys []*Survey
	for i := 0; i < len(stacks) && err == nil && (i == 0 || ctx.Err() == nil); i++ {
		base.Stacks = stacks[i : i+1]
		survey := &Survey{}
		err = r.survey(ctx, base, bugs, survey)
		survey.Compare(recorded)
		surveys = append(surveys, survey)
		r.Engine.Close() // Its warm processes would only take the next stack's memory.
	}
	return surveys, err
}

func stacksOf(request record.Request) ([]record.Stack, error) {
	if len(request.Stacks) > 0 {
		return request.Stacks, nil
	}
	only, err := stack.Default()
	return []record.Stack{only}, err
}

func (r Runner) survey(ctx context.Context, base record.Request, bugs []Entry, survey *Survey) error {
	const usualRanks = 2
	lanes := r.Engine.Lanes(ctx, base, runner.Load{Ranks: usualRanks})
	var tries []try
	var trying sync.Mutex
	runner.SideBySide(ctx, min(lanes, len(bugs)), len(bugs), nil, func(ctx context.Context, lane runner.Lane, i int, _ func(record.Event)) try {
		trying.Lock()
		r.Trying(i+1, len(bugs), bugs[i].Name)
		trying.Unlock()
		return r.try(ctx, base, bugs[i], lane)
	}, func(_ int, tried try) runner.Next {
		if tries = append(tries, tried); tried.err != nil || ctx.Err() != nil {
			return runner.Abandon
		}
		return runner.GoOn
	})
	var last *record.Run
	for i, tried := range tries {
		doubtful := func(cell record.Cell) bool { return runner.NeedsConfirming(cell.Outcome) }
		if tried.err == nil && min(lanes, len(bugs)) > 1 && ctx.Err() == nil && slices.ContainsFunc(tried.last.Cells, doubtful) {
			r.Trying(i+1, len(bugs), bugs[i].Name+", again and alone")
			tried = r.try(ctx, base, bugs[i], runner.Lane{})
		}
		if tried.err != nil {
			return tried.err
		}
		last, survey.Stack, survey.Platform = tried.last, tried.Stack, cmp.Or(survey.Platform, tried.Platform)
		survey.Results = append(survey.Results, tried.Results...)
	}
	if survey.Platform == "" && last != nil && last.Cells[0].Device != "" {
		if nodes, err := r.Engine.Probe(ctx, base.Stacks[0]); err == nil && nodes[0].Torch != "" {
			survey.Platform = Platform(last.Cells[0].Device, nodes[0].Torch, base.ShareGPU)
		}
	}
	return nil
}

// try is the survey of one bug, with the last of its runs.
type try struct {
	Survey
	last *record.Run
	err  error
}

func (r Runner) try(ctx context.Context, base record.Request, bug Entry, lane runner.Lane) (tried try) {
	tried.err = tried.Try(bug, func(entry Entry) (_ *record.Run, err error) {
		tried.last, err = r.run(ctx, base, entry, runner.Hooks{Lane: lane, Enough: func(cell *record.Cell) bool { return cell.Failed > 0 }})
		return tried.last, err
	})
	return tried
}

func (r Runner) run(ctx context.Context, request record.Request, entry Entry, hooks runner.Hooks) (_ *record.Run, err error) {
	request.Path = entry.Name
	if request.Sources, err = entry.Sources(); err != nil {
		return nil, err
	}
	return r.Start(ctx, request, hooks)
}
