package shrink

import (
	"context"

	"rankle/engine/run/runner"
	"rankle/engine/workflow/standalone"
)

// scrutiny is a closer look at a version than the search gave it.
type scrutiny func(context.Context, version) (stands bool, err error)

// confirm runs the best version more often, then cold with the scenario's own limits, and then
// its export. It gives the scrutiny that the version failed, unless there is no going back.
func (s *shrinker) confirm(ctx context.Context, final bool) (scrutiny, error) {
	final = final || len(s.history) == 1
	if !final {
		s.announce("making sure of the rate")
		looking, stop := s.budget.until(ctx, s.confirmingTime())
		defer stop()
		if stands, err := s.failsOften(looking, s.best()); (!stands || err != nil) && (looking.Err() == nil || ctx.Err() != nil) {
			return s.failsOften, err
		}
	}
	s.announce("confirming the result cold")
	cold, run, err := standalone.Cold(ctx, s.store, s.setup.withControl(s.finished()), runner.Hooks{}, s.target.signature, s.odds.rate())
	if err != nil {
		return nil, err
	}
	if cold.Same == 0 && cold.Trials > 0 && !final {
		// A candidate that was only slow may have seemed to hang.
		s.pace.slowdowns++
		return s.failsCold, nil
	}
	if s.result.Cold = &cold; cold.Same == 0 || s.NoExport {
		return nil, nil
	}
	// A command's files have no export.
	if run.Request.Job != nil {
		return nil, nil
	}
	s.announce("confirming its export")
	// The cell may lead with another failure that came by chance.
	confirmed := *run
	confirmed.Request.Jobs = 1
	confirmed.Cells = append(confirmed.Cells[:0:0], run.Cells...)
	confirmed.Cells[0].Signature = s.target.signature
	script, err := standalone.Script(ctx, &confirmed, 0)
	if err != nil {
		return nil, err
	}
	exported, _, err := standalone.Confirm(ctx, s.store, &confirmed, 0, script, s.odds.rate())
	if err == nil {
		s.result.Export = &exported
	}
	return nil, err
}

// failsOften holds a version to the original's rate. A bar that the search has raised may be too high by chance,
// so the confirming runs go by what is seen here.
func (s *shrinker) failsOften(ctx context.Context, v version) (bool, error) {
	s.odds.lower(s.result.Original.Same, s.result.Original.Trials)
	held, err := s.repeat(ctx, v.candidate, v.symptom, false, true)
	if held != nil {
		s.odds.raise(held.tally)
	}
	return held != nil, err
}

func (s *shrinker) failsCold(ctx context.Context, v version) (bool, error) {
	request := s.setup.request(s.setup.failing, v.candidate)
	request.Repeat, request.Jobs = 0, 1
	cold, _, err := standalone.Cold(ctx, s.counted(s.run), request, runner.Hooks{Quick: true}, s.target.signature, s.odds.rate())
	return cold.Same > 0, err
}

// goBack finds, by halves, the latest version that stands. The original is taken to.
func (s *shrinker) goBack(ctx context.Context, stands scrutiny) error {
	good, bad := 0, len(s.history)-1
	defer func() {
		s.takenBack[s.history[bad].key()] = true
		s.history = s.history[:good+1]
		s.pace.timing = new(s.best().timing)
	}()
	for bad-good > 1 {
		middle := (good + bad) / 2
		ok, err := stands(ctx, s.history[middle])
		if err != nil {
			return err
		}
		if ok {
			good = middle
		} else {
			bad = middle
		}
	}
	return nil
}
