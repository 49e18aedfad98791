package shrink

import (
	"context"
	"fmt"
	"time"

	"rankle/engine/record"
	"rankle/engine/workflow/standalone"
)

// sample is the trials of the original so far.
type sample struct {
	// earlier are the warm trials of the first runs.
	earlier record.Tally
	began   time.Time
	// seen has the symptoms of those among the later trials that showed the failure.
	seen           []symptom
	trials, passed int
}

func (m *sample) all() record.Tally {
	return record.Tally{Trials: m.earlier.Trials + m.trials, Failed: m.earlier.Failed + len(m.seen)}
}

// seenEarlier starts a sample with the first runs' trials, if they show a flaky failure and no other.
// Python is left out, since its candidates run in another folder than those did.
func (s *shrinker) seenEarlier(failing int, c candidate) *sample {
	m := &sample{began: time.Now()}
	var warm record.Tally
	for _, run := range s.firstRuns {
		cell := &run.Cells[failing]
		if len(cell.Signatures) > 1 || (cell.Failed > 0 && cell.Signature != s.target.signature) {
			return m
		}
		warm.Trials, warm.Failed = warm.Trials+cell.Warm.Trials, warm.Failed+cell.Warm.Failed
	}
	if c.script == nil && s.pace.start == record.StartWarm && 0 < warm.Failed && warm.Failed < warm.Trials {
		m.earlier, m.began = warm, s.budget.began
	}
	return m
}

// isEnough reports whether more trials of the original would not be worth their time.
func (s *shrinker) isEnough(m *sample, original *record.Cell) bool {
	const (
		sure, enough = 5, 8
		most         = 300
		givenUp      = 30 * time.Second
		longEnough   = 10 * time.Second
	)
	all, spent := m.all(), time.Since(m.began)
	switch {
	case m.trials >= most:
		return true
	case len(m.seen) == 0:
		// After a failure that came at once, fewer passes show that this way of starting hides it.
		hidden := original.Trials == 1 && m.trials >= most/5
		overdue := spent > givenUp && m.trials*m.earlier.Failed >= sure*m.earlier.Trials
		return hidden || (m.trials >= sure && (m.passed == 0 || overdue))
	case all.Failed == all.Trials:
		return all.Trials >= sure || (all.Trials >= 2 && spent > s.budget.share(longEnough))
	}
	return all.Failed >= enough || (all.Failed >= 2 && spent > s.budget.share(givenUp))
}

// measure finds the rate of the failure under the present setup and pace, and what is the same
// each time that it comes. It reports whether the failure came often enough to work with.
func (s *shrinker) measure(ctx context.Context, c candidate, original *record.Cell, m *sample) (bool, error) {
	first := version{candidate: c}
	s.inPairs = s.fitsInPairs(ctx, c)
	for trial, err := range s.series(ctx, c) {
		if err != nil {
			return false, err
		}
		switch m.trials++; {
		case trial.Signature == s.target.signature:
			s.takeFailure(m, &first, trial)
		case s.pace.slowDownFor(trial):
			m.trials--
		case trial.passed:
			m.passed++
		default:
			if s.otherwise = trial.Summary; !trial.Verdict.Counts() {
				return false, nil
			}
		}
		if s.isEnough(m, original) {
			break
		}
	}
	all := m.all()
	if len(m.seen) == 0 || all.Failed < 2 {
		return false, nil
	}
	if len(m.seen) == 1 { // One symptom cannot show what varies.
		m.seen = append(m.seen, symptomOf(observation{Outcome: original.Outcome}, c))
	}
	s.result.Original = standalone.Rate{Run: s.result.Run, Trials: all.Trials, Same: all.Failed}
	s.odds = newOdds(all.Failed, all.Trials)
	if s.pace.start == record.StartCold && s.setup.failing.Start != record.StartCold && s.setup.failing.Job == nil {
		s.notice("warm trials did not show the failure, so every candidate started cold")
	}
	if err := s.checkControl(ctx, c); err != nil {
		return false, err
	}
	s.target.learn(m.seen, s.setup.control != nil)
	s.result.Before, s.history = s.setup.statements(c), []version{first}
	s.result.Notices = append(s.result.Notices, s.setup.notices...)
	s.announce(fmt.Sprintf("it fails in %d of %d trials", all.Failed, all.Trials))
	return true, nil
}

func (s *shrinker) takeFailure(m *sample, first *version, trial observation) {
	if m.seen = append(m.seen, symptomOf(trial, first.candidate)); len(m.seen) == 1 {
		first.site, first.symptom = trial.site, m.seen[0]
	}
	// The first trial also pays for what a warm parent has yet to import.
	if len(m.seen) == 2 {
		first.timing = timing{}
	}
	first.timing.add(trial.timing)
	s.pace.timing = new(first.timing)
	if all := m.all(); all.Failed < all.Trials {
		s.announce(fmt.Sprintf("measuring how often it fails: %d of %d trials so far", all.Failed, all.Trials))
	}
}

// checkControl drops a control that does not pass again.
func (s *shrinker) checkControl(ctx context.Context, c candidate) error {
	if s.setup.control == nil {
		return nil
	}
	passes, err := s.passesOnControl(ctx, c)
	if passes {
		s.result.Control = s.setup.controlName
	} else if err == nil {
		s.notice(s.setup.controlName + " passed at first but not again, so it was no control")
		s.setup.control = nil
	}
	return err
}
