package shrink

import (
	"context"
	"errors"

	"rankle/engine/lang/python"
	"rankle/engine/run/runner"
)

// errGuessedWrong ends a reducer that was told of a refusal which did not come true.
var errGuessedWrong = errors.New("a candidate was not refused after all")

// lookahead tries candidates side by side. Most are refused, so the reducer is told that at once, and goes on to the
// next. Verdicts are taken in order. After a wrong guess the reducer starts again, and gets the known verdicts
// without a trial. It therefore takes the same way as on one lane.
type lookahead struct {
	lanes int
	// verdicts has nil for a candidate that was refused.
	verdicts map[string]*version
	// traces has all that each probed program has shown, and given how many of those the reducer has had since it started.
	traces  map[string][]python.Trial
	given   map[string]int
	pending []*attempt
	started int
}

// attempt is a candidate that is being tried on a lane, by a copy of the shrinker.
type attempt struct {
	candidate
	scaled bool
	beside shrinker
	cancel context.CancelFunc
	done   chan struct{}
	held   *version
	err    error
}

// reduce runs the reducer to its end.
func (s *shrinker) reduce(ctx context.Context) error {
	s.ahead = &lookahead{lanes: 1, verdicts: map[string]*version{}, traces: map[string][]python.Trial{}}
	// Most proposals hold, so they are tried one by one.
	if scenario, ok := s.setup.language.(*starlark); ok {
		if err := scenario.takeProposals(ctx, s); err != nil {
			return err
		}
	}
	s.ahead.lanes = s.countLanes(ctx, s.best().candidate, runner.Load{Ranks: s.ranks})
	s.inPairs = s.inPairs && s.ahead.lanes == 1
	defer s.abandon()
	for from := s.best(); ; {
		s.ahead.given = map[string]int{}
		err := s.setup.reduce(ctx, s, from)
		if err == nil {
			err = s.settle(ctx, 0)
		}
		if !errors.Is(err, errGuessedWrong) {
			return err
		}
	}
}

func (s *shrinker) countLanes(ctx context.Context, c candidate, load runner.Load) int {
	if s.Lanes == nil {
		return 1
	}
	lanes := s.Lanes(ctx, s.setup.request(s.setup.failing, c), load)
	if control := s.setup.control; control != nil {
		lanes = min(lanes, s.Lanes(ctx, s.setup.request(*control, c), load))
	}
	return lanes
}

// guess gives a candidate's verdict if that is known. Otherwise it starts to try the candidate, and guesses a refusal.
func (s *shrinker) guess(ctx context.Context, c candidate, scaled bool) (*version, error) {
	l := s.ahead
	if held, known := l.verdicts[c.key()]; known && held == nil {
		return nil, nil
	} else if known {
		return held, s.settle(ctx, 0)
	}
	if err := s.settle(ctx, l.lanes-1); err != nil {
		return nil, err
	}
	a := &attempt{candidate: c, scaled: scaled, beside: s.onLane(runner.Lane{Index: l.started % l.lanes, Of: l.lanes}), done: make(chan struct{})}
	l.pending, l.started = append(l.pending, a), l.started+1
	ctx, a.cancel = context.WithCancel(ctx)
	go func() {
		defer close(a.done)
		a.held, a.err = a.beside.try(ctx, c, scaled)
	}()
	return nil, nil
}

// traceOnce is trace, but for a reducer that has started again and gets what it got before.
func (s *shrinker) traceOnce(ctx context.Context, probed *python.Program) (python.Trial, error) {
	l, key := s.ahead, scriptOf(probed).key()
	if err := s.settle(ctx, 0); err != nil {
		return python.Trial{}, err
	}
	if l.given[key] == len(l.traces[key]) {
		traced, err := s.trace(ctx, probed)
		if err != nil || l.lanes == 1 {
			return traced, err
		}
		l.traces[key] = append(l.traces[key], traced)
	}
	l.given[key]++
	return l.traces[key][l.given[key]-1], nil
}

// settle takes verdicts until only so many candidates are still being tried.
func (s *shrinker) settle(ctx context.Context, left int) error {
	for l := s.ahead; len(l.pending) > left; {
		a := s.collect()
		// A flaky failure's refusal rests on many trials, of which load may have spoilt a few.
		again := a.err != nil || (a.beside.doubtful && (a.held != nil || !s.odds.flaky))
		if a.held == nil && !again {
			l.verdicts[a.key()] = nil
			continue
		}
		if s.abandon(); again {
			s.result.Candidates--
			if a.held, a.err = s.try(ctx, a.candidate, a.scaled); a.err != nil {
				return a.err
			}
		}
		if l.verdicts[a.key()] = a.held; a.held != nil {
			if err := s.adopt(ctx, a.held); err != nil {
				return err
			}
		}
		return errGuessedWrong
	}
	return nil
}

// collect waits for the oldest attempt, and counts its effort.
func (s *shrinker) collect() *attempt {
	a := s.ahead.pending[0]
	s.ahead.pending = s.ahead.pending[1:]
	<-a.done
	a.cancel()
	s.result.Candidates += a.beside.result.Candidates
	s.result.Dropped += a.beside.result.Dropped
	s.result.Trials += a.beside.result.Trials
	return a
}

func (s *shrinker) abandon() {
	for _, a := range s.ahead.pending {
		a.cancel()
	}
	for len(s.ahead.pending) > 0 {
		s.collect()
	}
}
