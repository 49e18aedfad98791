package shrink

import (
	"context"
	"iter"
	"math"
	"sync"

	"rankle/engine/record"
	"rankle/engine/run/runner"
)

// fitsInPairs reports whether two trials of a candidate may run at once. Those of a hang leave the cores idle while they stand still.
func (s *shrinker) fitsInPairs(ctx context.Context, c candidate) bool {
	return s.target.verdict == record.Hang && s.pace.start == record.StartWarm &&
		s.countLanes(ctx, c, runner.Load{Ranks: s.ranks, Waits: true}) > 1
}

// series gives trial after trial of a candidate in the failing cell, in the order in which they started. It has no end.
func (s *shrinker) series(ctx context.Context, c candidate) iter.Seq2[observation, error] {
	return func(yield func(observation, error) bool) {
		for more := !s.inPairs || s.pairs(ctx, c, yield); more; {
			more = yield(s.observe(ctx, s.setup.failing, c, nil))
		}
	}
}

// pairs is series on two lanes. It gives up for good, and reports that more trials are wanted, at a
// failure other than a hang which load could have caused.
func (s *shrinker) pairs(ctx context.Context, c candidate, yield func(observation, error) bool) (more bool) {
	type result struct {
		observation
		err error
	}
	var mu sync.Mutex // The lanes copy the shrinker while yield changes it.
	runner.SideBySide(ctx, 2, math.MaxInt, nil, func(ctx context.Context, lane runner.Lane, _ int, _ func(record.Event)) result {
		mu.Lock()
		beside := s.onLane(lane)
		mu.Unlock()
		trial, err := beside.observe(ctx, beside.setup.failing, c, nil)
		mu.Lock()
		defer mu.Unlock()
		s.result.Trials += beside.result.Trials
		return result{trial, err}
	}, func(_ int, trial result) runner.Next {
		mu.Lock()
		defer mu.Unlock()
		if trial.Verdict != record.Hang && !trial.Mistake && runner.NeedsConfirming(trial.Outcome) {
			s.inPairs, more = false, true
		} else if yield(trial.observation, trial.err) {
			return runner.GoOn
		}
		return runner.Abandon
	})
	return more
}
