package shrink

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"rankle/engine/record"
	"rankle/engine/record/problem"
	"rankle/engine/run/runner"
)

// begin chooses the cell of a failed run and its control, and measures the rate.
func (s *shrinker) begin(ctx context.Context, run *record.Run, heard *timing) error {
	failing := run.FirstFailing()
	cell := &run.Cells[failing]
	s.result.Run, s.result.Verdict, s.result.Signature = run.ID, cell.Verdict, cell.Signature
	s.target, s.ranks = target{verdict: cell.Verdict, signature: cell.Signature}, cell.World
	s.budget.trial = time.Duration(cell.Seconds / float64(max(cell.Trials, 1)) * float64(time.Second))

	setups, err := s.setupsFor(ctx, run, failing)
	if err != nil {
		return err
	}
	s.announce("measuring how often it fails")
	for _, start := range startsFor(run.Request, cell) {
		for _, s.setup = range setups {
			s.pace = pace{start: start, original: &cell.Outcome, timing: heard}
			first, found, err := s.setup.prepare(ctx, s)
			if found {
				found, err = s.measure(ctx, first, cell, s.seenEarlier(failing, first))
			}
			if found || err != nil {
				return err
			}
		}
	}
	if s.otherwise != "" && setups[0].failing.Confined != nil {
		return problem.CouldNotRun("the failure (%s) came in run %s, but not in a scratch folder, where it gave: %s", cell.Signature, run.ID, s.otherwise).
			WithHint("if the failure needs files that the program writes elsewhere, name their folder with --writable")
	}
	return problem.CouldNotRun("the failure (%s) came in run %s, and then too rarely to shrink", cell.Signature, run.ID).
		WithHint("make it likelier first, such as with a loop around the part that fails")
}

func (s *shrinker) setupsFor(ctx context.Context, run *record.Run, failing int) ([]setup, error) {
	cells := cellsOf(run, failing, chooseControl(run, failing))
	if run.Request.IsPython() {
		return s.scriptSetups(ctx, run, failing, cells)
	}
	return scenarioSetups(run, failing, cells, cmp.Or(s.Path, "small.star"))
}

func startsFor(request record.Request, cell *record.Cell) []record.Start {
	switch {
	case request.Start != record.StartAuto:
		return []record.Start{request.Start}
	case cell.Cold.Failed == 0:
		return []record.Start{record.StartWarm}
	}
	return []record.Start{record.StartWarm, record.StartCold}
}

// reproduce gives a run with a failing cell. One pass does not prove that there is no flaky failure.
func (s *shrinker) reproduce(ctx context.Context, request record.Request, watch *stopwatch) (*record.Run, error) {
	// After this many stray hangs at exit and no other failure, they are the failure to shrink.
	const strays = 3
	request.Hold = false
	lacking := strays
	found := func(cell *record.Cell) bool { return !cell.Passed() || cell.Failed >= lacking }
	hooks := runner.Hooks{Emit: watch.hear, Enough: found}
	run, err := s.store(ctx, request, hooks)
	s.firstRuns = []*record.Run{run}
	if err == nil && request.Repeat == 0 && passedSoFar(run, strays) {
		s.announce("it passed, so trying again in case it is flaky")
		first, retries, patience := run, 20, 5*time.Second
		// A scenario that asks for repeats is known to be flaky.
		asked := max(retries, run.Cells[0].Planned)
		if planned := run.Cells[0].Planned; planned > 1 {
			retries, patience = min(max(retries, 4*planned), record.MaxRepeat), 4*patience
		}
		if len(run.Cells) == 1 {
			lacking -= run.Cells[0].Failed
		}
		again := request
		if again.Repeat = retries; again.Start == record.StartAuto {
			again.Start = record.StartWarm
		}
		var began time.Time
		hooks.Enough = func(cell *record.Cell) bool {
			if cell.Trials == 1 {
				began = time.Now()
			}
			// Strays will do once another failure has had a second chance.
			onlyStrays := cell.Trials >= asked && (cell.Failed > 0 || lacking < strays)
			return found(cell) || onlyStrays || time.Since(began) > patience
		}
		run, err = s.store(ctx, again, hooks)
		if s.firstRuns = append(s.firstRuns, run); err == nil && run.FirstFailing() < 0 && first.FirstFailing() >= 0 {
			run = first
		}
	}
	if err != nil {
		return nil, err
	}
	if run.FirstFailing() >= 0 {
		run.Request.Repeat, run.Request.Start, run.Request.Trust = request.Repeat, request.Start, request.Trust
		run.Request.Jobs = request.Jobs
		return run, nil
	}
	name := cmp.Or(request.Sources.Main, "the job")
	for i := range run.Cells {
		if cell := &run.Cells[i]; cell.Verdict != record.Pass && (cell.Verdict == run.Verdict || cell.Mistake) {
			return nil, &problem.Error{
				Code: run.ExitCode(), Err: fmt.Errorf("nothing to shrink: %s did not run: %s", name, cell.Summary),
				Hint: fmt.Sprintf("`rankle show %s` has the details", run.ID),
			}
		}
	}
	return nil, problem.Usage("nothing to shrink: %s passes (%d trials, none failed)", name, s.result.Trials).
		WithHint("name the stack or setting that fails, or give a rare failure more chances with --repeat 200")
}

// passedSoFar reports whether a run passed, but for fewer than so many strays.
func passedSoFar(run *record.Run, strays int) bool {
	if failing := run.FirstFailing(); failing >= 0 {
		return run.Cells[failing].Passed() && run.Cells[failing].Failed < strays
	}
	return run.Verdict == record.Pass
}

// chooseControl gives the passing cell that is most like the failing one, or -1.
func chooseControl(run *record.Run, failing int) int {
	control, nearest := -1, 0
	for i := range run.Cells {
		cell := &run.Cells[i]
		passes := cell.Verdict == record.Pass || (cell.Passed() && !run.Cells[failing].Passed())
		distance := len(differences(runner.Narrow(run, failing), runner.Narrow(run, i)))
		if passes && distance > 0 && (control < 0 || distance < nearest) {
			control, nearest = i, distance
		}
	}
	return control
}
