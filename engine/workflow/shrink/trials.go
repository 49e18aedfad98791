package shrink

import (
	"context"
	"fmt"
	"slices"

	"rankle/engine/record"
	"rankle/engine/record/problem"
	"rankle/engine/run/runner"
	"rankle/engine/workflow/shrink/reduce"
	"rankle/stdlib/calls"
)

// observation is one trial of a candidate.
type observation struct {
	record.Outcome
	site   site
	timing timing
	// passed also covers a trial that only showed a stray hang at exit.
	passed bool
	// hangAfter and timeout are the limits that it ran under.
	hangAfter, timeout float64
}

// site is where a failure showed.
type site struct {
	// raised has, for each culprit's exception, the program's lines from the outermost call.
	raised [][]record.Location
	// involved are the lines at which ranks stood, or whose calls were unfinished. callers led there.
	involved, callers []record.Location
	// lastCalls are set for a failure at exit. They are the lines of each rank's last call.
	lastCalls []record.Location
	atExit    bool
}

// observe runs one trial, which is not stored. hear, if it is not nil, gets the trial's events.
func (s *shrinker) observe(ctx context.Context, cell record.Request, c candidate, hear func(record.Event)) (observation, error) {
	request := s.setup.request(cell, c)
	request.Repeat, request.Start = 1, s.pace.start
	request.HangAfter, request.Timeout = s.pace.limits()
	var watch stopwatch
	frames := map[int][]record.Frame{}
	run, err := s.counted(s.run)(ctx, request, runner.Hooks{Quick: true, Lane: s.lane, Emit: func(event record.Event) error {
		if event.Kind == record.EventRaised {
			frames[event.Rank] = event.Raised.Frames
		}
		if hear != nil {
			hear(event)
		}
		return watch.hear(event)
	}})
	if problem.Code(err) == problem.ExitUsage {
		return observation{Outcome: record.Outcome{Verdict: record.CouldNotRun, Mistake: true, Summary: err.Error()}}, nil
	}
	if err != nil {
		return observation{}, err
	}
	first := &run.Cells[0]
	s.doubtful = s.doubtful || runner.NeedsConfirming(first.Outcome)
	return observation{first.Outcome, siteOf(&first.Outcome, frames, request.Sources), watch.timing, first.Passed(), request.HangAfter, request.Timeout}, nil
}

func siteOf(outcome *record.Outcome, frames map[int][]record.Frame, sources record.Sources) site {
	at := site{atExit: outcome.Phase == record.PhaseExit}
	own := func(stack []record.Frame) (lines []record.Location) {
		for _, frame := range stack {
			if _, ok := sources.Files[frame.File]; ok {
				lines = append(lines, frame.Location)
			}
		}
		return lines
	}
	for _, rank := range outcome.Ranks {
		if lines := own(frames[rank.Rank]); len(lines) > 0 && (rank.State == record.Raised || slices.Contains(outcome.Culprits, rank.Rank)) {
			at.raised = append(at.raised, lines)
		}
		for _, op := range slices.Backward(rank.Ops) {
			if at.atExit && op.Name != calls.DestroyGroup {
				at.lastCalls = append(at.lastCalls, op.Location)
				break
			}
		}
		if rank.State == record.Done || (rank.State == record.Victim && len(frames) > 0 && outcome.Verdict != record.Crash) {
			continue
		}
		at.involved, at.callers = append(at.involved, rank.Location), append(at.callers, own(frames[rank.Rank])...)
		if rank.Stacks != nil && len(rank.Stacks.Python) > 0 {
			at.callers = append(at.callers, own(rank.Stacks.Python[0])...)
		}
		for _, op := range rank.Ops {
			if op.State != record.OpFinished {
				at.involved = append(at.involved, op.Location)
			}
		}
	}
	if outcome.Memory != nil && outcome.Memory.At != nil {
		at.involved = append(at.involved, *outcome.Memory.At)
	}
	return at
}

// offer makes a candidate the best version if it shows the bug, and otherwise gives nil.
func (s *shrinker) offer(ctx context.Context, c candidate, step reduce.Step) (*version, error) {
	if _, known := s.ahead.verdicts[c.key()]; !known {
		s.announce(string(step))
	}
	if s.ahead.lanes > 1 {
		return s.guess(ctx, c, step == reduce.StepAllSizes)
	}
	held, err := s.try(ctx, c, step == reduce.StepAllSizes)
	if held == nil {
		return nil, err
	}
	return held, s.adopt(ctx, held)
}

func (s *shrinker) adopt(ctx context.Context, held *version) error {
	s.history, s.pace.timing = append(s.history, *held), &held.timing
	s.announce(s.step)
	if s.odds.mayHaveRisen(held.tally) {
		return s.measureAgain(ctx)
	}
	return nil
}

// measureAgain raises the bar to the best version's rate. The likelier a failure, the fewer trials show that it has gone.
func (s *shrinker) measureAgain(ctx context.Context) error {
	const enough = 6
	var tally record.Tally
	best := s.best()
	for trial, err := range s.series(ctx, best.candidate) {
		if err != nil {
			return err
		}
		if tally.Trials++; s.target.shownBy(symptomOf(trial, best.candidate), best.symptom, false) {
			tally.Failed++
		}
		if tally.Failed >= enough || float64(tally.Trials) >= enough/s.odds.rate() {
			break
		}
	}
	s.odds.raise(tally)
	return nil
}

// try gives the candidate as a version if it shows the bug, and otherwise nil. It changes only the counts of effort.
func (s *shrinker) try(ctx context.Context, c candidate, scaled bool) (*version, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s.result.Candidates++
	if s.takenBack[c.key()] || !s.setup.admits(ctx, c) {
		s.result.Dropped++
		return nil, ctx.Err()
	}
	held, err := s.repeat(ctx, c, s.best().symptom, scaled, false)
	if held != nil && s.setup.control != nil {
		if passes, err := s.passesOnControl(ctx, c); !passes {
			return nil, err
		}
	}
	return held, err
}

// repeat runs trials until the odds are clear.
func (s *shrinker) repeat(ctx context.Context, c candidate, like symptom, scaled, closer bool) (*version, error) {
	shown := version{candidate: c}
	var last observation
	for trial, err := range s.series(ctx, c) {
		if last = trial; err != nil {
			return nil, err
		} else if !trial.Verdict.Counts() {
			break
		}
		symptom := symptomOf(trial, c)
		if shown.tally.Trials++; s.target.shownBy(symptom, like, scaled) {
			shown.tally.Failed++
			shown.site, shown.symptom = trial.site, symptom
			shown.timing.add(trial.timing)
		}
		held, decided := s.odds.decide(shown.tally.Failed, shown.tally.Trials, closer)
		if shown.tally.Failed > 0 && shown.timing.sleep < s.best().timing.sleep/4 && !s.odds.flaky && !closer {
			held, decided = decideRace(shown.tally)
		}
		if held {
			return &shown, nil
		} else if decided {
			return nil, nil
		}
	}
	return nil, s.troubleIn(ctx, last)
}

// troubleIn tells a candidate that cannot run from a machine that cannot, on which every
// candidate would seem to have lost the bug.
func (s *shrinker) troubleIn(ctx context.Context, trial observation) error {
	if trial.Mistake || trial.Verdict == record.Skipped || trial.Phase == record.PhaseMain {
		return nil
	}
	again, err := s.observe(ctx, s.setup.failing, s.best().candidate, nil)
	if err == nil && !again.Verdict.Counts() {
		return fmt.Errorf("trials can no longer run: %s", again.Summary)
	}
	return err
}

func (s *shrinker) passesOnControl(ctx context.Context, c candidate) (bool, error) {
	trial, err := s.observe(ctx, *s.setup.control, c, nil)
	return trial.passed && err == nil, err
}
